package lexicon

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func bases(tokens []Token) []string {
	var words []string
	for _, t := range tokens {
		if t.Mark == NoMark {
			words = append(words, t.Base)
		}
	}
	return words
}

func TestCutting(t *testing.T) {
	assert.Equal(t, []string{"get", "http", "url", "v2"}, bases(Name("getHTTPUrl.v2")))
	assert.Equal(t, []string{"send", "transaction"}, bases(Name("sendtransaction")))
	assert.Equal(t, []string{"payload", "setting"}, bases(Name("payload_settings")))
	assert.Equal(t, []string{"merge", "pull_request"}, bases(Name("merge-pull-requests")))
	assert.Equal(t, []string{"costs_gas", "cost", "little"}, bases(Prose("Costs gas, costs little")))
	assert.Equal(t, []string{"look_up", "delete_file", "loschen"}, bases(Prose("Looks up delete_file: LÖSCHEN")))
	assert.Equal(t, []string{"取消关注", "", "取消"}, bases(Prose("取消关注他取消")))
}

// A rule whose verb is no verb, or whose class is misspelt, would never apply.
func TestEveryPairCanApply(t *testing.T) {
	l := vocabulary()
	classes := map[Class]bool{}
	for _, word := range l.words {
		for _, class := range word.classes {
			classes[class] = true
		}
	}
	for _, p := range l.pairs {
		for _, verb := range p.verbs.words {
			assert.NotEqual(t, NoVerb, l.words[verb].Rank, "%q is no verb", verb)
		}
		for _, class := range append(p.objects.classes, p.context.classes...) {
			assert.True(t, classes[class], "no word is in @%s", class)
		}
	}
}

func TestFaultyVocabulary(t *testing.T) {
	for name, text := range map[string]string{
		"words/verbs.txt":   "[read verb]\nzap\n[write verb]\nzap\n",
		"words/pairs.rules": "finacial: zap + it\n",
	} {
		_, err := load(fstest.MapFS{name: {Data: []byte(text)}})
		require.ErrorContains(t, err, "zap")
	}
}
