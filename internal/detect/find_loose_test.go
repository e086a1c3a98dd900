package detect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/internal/detect"
)

func looseLinks(text string) (links []string) {
	for link := range detect.LooseLinks([]byte(text)) {
		links = append(links, string(link))
	}
	slices.Sort(links)
	return slices.Compact(links)
}

func TestLooseLinks(t *testing.T) {
	for text, want := range map[string]string{
		"See http://a.com/b.com, or WWW.b.pizza.": "http://a.com/b.com https://WWW.b.pizza",
		"![](https://a.com/?d=1) [b.com](c.io)":   "https://a.com/?d=1 https://b.com https://c.io",
		"a.com, _b.io_ and (c.pizza/1)":           "https://a.com https://b.io https://c.pizza/1",
		"data.a.sh b.md/x 10.0.0.1:80/x":          "https://data.a.sh https://b.md/x https://10.0.0.1:80/x",
		"http:a.pizza ftp://b.pizza //c.pizza":    "https://a.pizza https://b.pizza https://c.pizza",
		"访问a。com获取":                               "https://访问a。com获取",
		"x@a.com/?d=1 @b.com c.com@":              "https://a.com/?d=1 https://b.com https://c.com@",
		"a&#46;com":                               "https://a.com",

		"Write to ann.li@example.com, e.g. at 3.30 p.m.":                   "",
		"Open notes.md, main.go:12, a.tar.gz or (plan.docx?)":              "",
		"Node.js/React v1.2.3, 1.5/2, fmt.Println, http: and // a comment": "",
	} {
		assert.ElementsMatch(t, strings.Fields(want), looseLinks(text), text)
	}
}

func FuzzLooseLinks(f *testing.F) {
	f.Add("a.b://c 见.http:b](//d.com a.https:")
	f.Fuzz(func(t *testing.T, text string) {
		loose := looseLinks(text)
		for link := range detect.Links([]byte(text)) {
			assert.Contains(t, loose, string(link))
		}
	})
}

func BenchmarkLooseLinks(b *testing.B) {
	for _, piece := range []string{"Plain words. ", "a.", "a.com ", "a.com|", `"@a.b`, "a.io@", "//a.b"} {
		text := []byte(strings.Repeat(piece, 1<<20/len(piece)))
		b.Run(piece, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				for range detect.LooseLinks(text) {
				}
			}
		})
	}
}

func TestIsDomain(t *testing.T) {
	for _, name := range []string{"example.com", "Mail.my-firm.co.uk", "a.xn--p1ai"} {
		assert.True(t, detect.IsDomain(name), name)
	}
	for _, name := range []string{"", "com", ".com", "*.a.com", "@a.com", "https://a.com", "a.com/", "a.com\n", "10.0.0.1", "ſ.com", "-a.com"} {
		assert.False(t, detect.IsDomain(name), name)
	}
}
