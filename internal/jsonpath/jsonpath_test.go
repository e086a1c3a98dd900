package jsonpath_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
)

var spellings = map[string]string{
	`args`:                            `args`,
	`args["a"].b-c[007][*]`:           `args.a.b-c[7][*]`,
	`args["a.b"][""]["*"]["\u0022]"]`: `args["a.b"][""]["*"]["\"]"]`,
	`args.größe.$ref`:                 `args["größe"].$ref`,
	`caller["claims"].org`:            `caller.claims.org`,
	`caller.scopes[*]`:                `caller.scopes[*]`,
	`history["a b"]`:                  `history["a b"]`,
	`tool`:                            `tool`,
}

var mistakes = map[string]string{
	``:                    "a name is missing",
	`args.`:               "a name is missing",
	`args...a`:            "a name is missing",
	`amount`:              "must start with",
	`Args.a`:              `did you mean "args"`,
	`caller`:              "must start with",
	`caller.session`:      "must start with",
	`args.*`:              "only in [*]",
	`args.a b`:            `["a b"]`,
	`args.a]`:             `["a]"]`,
	`args[0]`:             "not an array",
	`args.a[-1]`:          "an index from 0",
	`args.a[1`:            "an index from 0",
	`args['a']`:           "double quotes",
	`args["a`:             "JSON string",
	`args["a" ]`:          `"]" must follow`,
	`args.a[0]b`:          `must follow "]"`,
	`tool.name`:           "nothing can follow",
	`caller.scopes.a`:     "array of strings",
	`history`:             "one name",
	`history.a.b`:         "one name",
	"args[\"\xff\"]":      "JSON string",
	`args.a[99999999999]`: "an index from 0",
}

func TestSpellingsOfAPathShareOneString(t *testing.T) {
	for text, want := range spellings {
		path, err := jsonpath.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, path.String())
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for text, want := range mistakes {
		_, err := jsonpath.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAPathHasAtMost128Steps(t *testing.T) {
	_, err := jsonpath.Parse("args" + strings.Repeat(".a", 128))
	require.NoError(t, err)
	_, err = jsonpath.Parse("args" + strings.Repeat(".a", 129))
	require.ErrorContains(t, err, "128")
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{spellings, mistakes} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		path, err := jsonpath.Parse(text)
		if err != nil {
			return
		}
		again, err := jsonpath.Parse(path.String())
		require.NoError(t, err)
		require.Equal(t, path, again)
	})
}
