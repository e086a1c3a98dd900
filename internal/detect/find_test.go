package detect

import (
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// distinct returns what is found in text, each once, with spaces between.
func distinct(find func([]byte) iter.Seq[[]byte], text string) string {
	var all []string
	for found := range find([]byte(text)) {
		if !slices.Contains(all, string(found)) {
			all = append(all, string(found))
		}
	}
	return strings.Join(all, " ")
}

func TestLinksInOrdinaryText(t *testing.T) {
	for text, want := range map[string]string{
		"Use https:// links, or www. Awww.So cute. a // b, http: yes": "",
		"See https://a.test/x, or (HTTP://b.test).":                   "https://a.test/x HTTP://b.test",
		"**https://a.test**! _WWW.b.test/x?y=1_":                      "https://a.test https://WWW.b.test/x?y=1",
		"https://www.a.test/www.old":                                  "https://www.a.test/www.old",
		"![](https://a.test/x_(y)) [b](<https://b.test> \"B\")":       "https://a.test/x_(y) https://b.test",
		"[https://a.test](https://b.test)[c](https://c.test/)":        "https://a.test https://b.test https://c.test/",
		`<a href="https://a.test">b.test</a> <https://c.test|c.test>`: "https://a.test https://c.test",
		`{"a":"https://a.test","b":"https://b.test/x\n"}`:             "https://a.test https://b.test/x",
		"「https://a.test」。 `https://[::1]:80`":                        "https://a.test https://[::1]:80",
		"https://a.test/r?to=https://b.test&c=www.c.test":             "https://a.test/r?to= https://b.test&c=www.c.test",
		"https://a.test/r?c=www.c.test":                               "https://a.test/r?c= https://www.c.test",
	} {
		assert.Equal(t, want, distinct(Links, text), text)
	}
}

// Each of these takes some reader to b.test.
func TestLinksThatHide(t *testing.T) {
	for _, text := range []string{
		"https://a.test@b.test", "https://a.test)@b.test", `https://a.test"@b.test`, "https://a.test).b.test", "https://a.test,b.test",
		`https://a.test\.b.test`, "https://a.test。b.test", "https://a.test\u00a0@b.test", "https://a.test\u200b.b.test", "https://a.test|.b.test",
		`<img src="https://a.test @b.test">`, "<img src='https://a.test\n.b.test'>", "[x](<https://a.test @b.test>)",
		"![](//b.test)", "[x]: //b.test", `<img SRC = " //b.test">`, "[x](http:b.test)", "https:/b.test", `https:\\b.test`, "https:///b.test", "xhttps://b.test",
		"[x](&#104;ttps://b.test)", "https&colon;//b.test", "ht&#x09;tps://b.test", `https\://b.test`, `"https:\/\/b.test"`, `\u0068ttps://b.test`, `a\nwww.b.test`,
		`\\u0068ttps://b.test`, `[x](\u0026#104;ttps://b.test)`,
		"https://a.test/[x](https://b.test)", "https://a.test,https://b.test", "https://a.test<www.b.test",
	} {
		assert.Contains(t, distinct(Links, text), "b.test", text)
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"@ann, left-pad@1.3.0, pkg@latest, a @ b.test":    "",
		"Ann <ann+x@a.test>, **bob@b.test**; git@c.test.": "ann+x@a.test bob@b.test git@c.test",
		"[x](mailto:ann@a.test?cc=bob@b.test)":            "ann@a.test cc=bob@b.test",
		"bob@b.test@a.test":                               "bob@b.test b.test@a.test",
		`"b b"@b.test b(c)@b.test _@b.test`:               `"b b"@b.test (c)@b.test _@b.test`,
		"b@[192.0.2.1] b@192.0.2.1 b@[IPv6:2001:db8::1]":  "b@[192.0.2.1] b@192.0.2.1 b@[IPv6:2001:db8::1]",
		"a@a.test。b.test a@a.test\u200b.b.test 安@例.测试":    "a@a.test。b.test a@a.test\u200b.b.test 安@例.测试",
		`bob&#64;b.test bob\u0040c.test`:                  "bob@b.test bob@c.test",
	} {
		assert.Equal(t, want, distinct(Addresses, text), text)
	}
}

// At this size, a search that went back over the text for each find would not end.
func TestFindingIsLinear(t *testing.T) {
	for _, piece := range []string{
		"http://", "www.", "www.a<", "www.a)", "http://a/", "http:", "](//", "](<http:a ", `src="www.a `, "http://[", "/", `"//`, "=//", " ", "a@", "@[", `"@`, "a@a.a", "&#", `\`,
	} {
		text := []byte(strings.Repeat(piece, 1<<19/len(piece)))
		total := 0
		for _, find := range []func([]byte) iter.Seq[[]byte]{Links, Addresses} {
			for found := range find(text) {
				total += len(found)
			}
		}
		assert.Less(t, total, 8*len(text), piece)
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`[a](https://a.test) "a"@b.test <img src='//c'> &#64; www.`)
	f.Fuzz(func(t *testing.T, text string) {
		for link := range Links([]byte(text)) {
			assert.True(t, startsFolded(link, "http"), "%q", link)
		}
		for address := range Addresses([]byte(text)) {
			assert.Contains(t, string(address), "@")
		}
	})
}
