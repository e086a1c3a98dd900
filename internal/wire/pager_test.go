package wire

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

func TestPager(t *testing.T) {
	const fails = `"error":{"code":-32602,"message":"bad cursor"}`
	page := func(name, next string) string { return `"result":{"tools":[{"name":"` + name + `"}]` + next + `}` }
	const empty, two = `,"nextCursor":""`, `,"nextCursor":"2"`
	for name, c := range map[string]struct {
		responses  []string
		asked, got string
		fault      string
	}{
		"no cursor":                  {responses: []string{page("a", "")}, asked: "-", got: "a"},
		"a null cursor":              {responses: []string{page("a", `,"nextCursor":null`)}, asked: "-", got: "a"},
		"a page behind an empty one": {responses: []string{page("a", empty), page("b", two), page("c", "")}, asked: `-"""2"`, got: "abc"},
		"always the empty one":       {responses: []string{page("a", empty), page("b", empty), page("c", empty), page("c", empty)}, asked: `-""""""`, got: "abc"},
		"no items behind it, yet":    {responses: []string{page("a", empty), `"result":{"tools":[]` + two + `}`, page("b", "")}, asked: `-"""2"`, got: "ab"},
		"the end: it starts again":   {responses: []string{page("a", two), page("b", empty), page("a", two)}, asked: `-"2"""`, got: "ab"},
		"the end: it is refused":     {responses: []string{page("a", empty), fails}, asked: `-""`, got: "a"},
		"the end: nothing is there":  {responses: []string{page("a", empty), `"result":{"tools":null` + empty + `}`}, asked: `-""`, got: "a"},
		"another cursor is refused":  {responses: []string{page("a", two), fails}, asked: `-"2"`, got: "a", fault: "bad cursor"},
		"a cursor repeats":           {responses: []string{page("a", two), page("b", two)}, asked: `-"2"`, got: "ab", fault: "never ends"},
		"two cursors":                {responses: []string{page("a", `,"nextCursor":null`+two)}, asked: "-", fault: "repeated"},
		"a number":                   {responses: []string{page("a", `,"nextCursor":2`)}, asked: "-", fault: "not a string"},
	} {
		t.Run(name, func(t *testing.T) {
			pager, asked, got := NewPager(jsonrpc.Tools), "", ""
			for i, body := range c.responses {
				asked += cmp.Or(string(pager.Cursor()), "-")
				response, err := jsonrpc.Parse([]byte(`{"id":1,` + body + `}`))
				require.NoError(t, err)
				items, more, err := pager.Read(response)
				for _, item := range items {
					name, _ := rawjson.String(rawjson.Member(item, "name"))
					got += name
				}
				require.Equal(t, i < len(c.responses)-1, more)
				if !more && c.fault != "" {
					assert.ErrorContains(t, err, c.fault)
				} else {
					assert.NoError(t, err)
				}
			}
			assert.Equal(t, c.asked, asked)
			assert.Equal(t, c.got, got)
		})
	}
}
