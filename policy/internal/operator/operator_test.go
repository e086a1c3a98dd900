package operator

import (
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// Package policy tests each operator's edges. These tests hold the fast and
// allocation-free code to plain versions built on the standard library.

// apply tests a string, as it is written, against a string operand that compiles.
func apply(t require.TestingT, name, operand, text string, o Options) (outcome Outcome, compiled bool) {
	if !utf8.ValidString(operand) || !utf8.ValidString(text) {
		return Undecidable, false
	}
	quotedOperand, _ := json.Marshal(operand)
	op, err := Compile(name, quotedOperand, o)
	if err != nil {
		return Undecidable, false
	}
	quoted, _ := json.Marshal(text)
	value, err := arguments.Parse(quoted)
	require.NoError(t, err)
	return op.Test(value, new(Scratch)).AsWritten(), true
}

func checkRegex(t require.TestingT, pattern, text string) {
	if outcome, compiled := apply(t, "regex", pattern, text, Options{}); compiled {
		require.Equal(t, Of(regexp.MustCompile(pattern).MatchString(text)), outcome, "%q on %q", pattern, text)
	}
}

func TestRegexAnswersAsPackageRegexpDoes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"k", "S", "ks", "ſ", "É", "σ", " ", "(?i)", "(?i)", "(?-i)", "|", "^", "$", `\b`, ".", "[kK]", "[^s]", "k*", "s+", "(ks)?", "(k|sé)",
		"(?:sk){0,2}", "(s|){2}", "(?i:sk)", `\x{FFFD}`, `\x{D800}`,
	})
	texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("kK\u212asSſéÉσςΣ \n\ufffd")), 0, 12, -1), 10, 10)
	rapid.Check(t, func(t *rapid.T) {
		for _, pattern := range rapid.SliceOfN(rapid.SliceOfN(pieces, 1, 5), 10, 10).Draw(t, "patterns") {
			for _, text := range texts.Draw(t, "texts") {
				checkRegex(t, strings.Join(pattern, ""), text)
			}
		}
	})
}

func FuzzRegex(f *testing.F) {
	f.Add(`(?i)task`, "a TAſ\u212a")
	f.Add(`(?i)\b(drop|delete)\s+(?-i:TABLE){1,2}`, "Drop TABLE")
	f.Add(`[Kk]|ß+`, "\u212a")
	f.Fuzz(func(t *testing.T, pattern, text string) { checkRegex(t, pattern, text) })
}

func FuzzPathWithin(f *testing.F) {
	f.Add("/data/pub", "/data/x/../pub//a/.")
	f.Add("/data/pub/", "/data/pub-old")
	f.Add("/", "/../..")
	f.Add(`C:\Data`, `c:/DATA\x\..\..\y`)
	f.Fuzz(func(t *testing.T, root, text string) {
		outcome, compiled := apply(t, "path_within", root, text, Options{})
		if !compiled {
			return
		}
		equal := func(a, b string) bool { return a == b }
		if path.IsAbs(root) {
			require.Equal(t, !path.IsAbs(text) || strings.ContainsAny(text, "\\\x00"), outcome == Undecidable)
		} else if outcome != Undecidable {
			equal = strings.EqualFold
			toPOSIX := func(p string) string { return "/" + p[:1] + path.Clean(strings.ReplaceAll(p[2:], `\`, "/")) }
			root, text = toPOSIX(root), toPOSIX(text)
		}
		if outcome == Undecidable {
			return
		}
		directory := path.Clean(text)
		for directory != "/" && !equal(directory, path.Clean(root)) {
			directory = path.Dir(directory)
		}
		require.Equal(t, Of(equal(directory, path.Clean(root))), outcome)
	})
}

func checkPathGlob(t require.TestingT, pattern, text string) {
	outcome, compiled := apply(t, "path_glob", pattern, text, Options{})
	if !compiled {
		return
	}
	cleaned := path.Clean(strings.TrimLeft(text, "/"))
	if strings.HasPrefix(cleaned+"/", "../") || strings.ContainsAny(text, "\\\x00") {
		require.Equal(t, Undecidable, outcome)
		return
	}
	expression := "^"
	for name := range strings.SplitSeq(path.Clean("/"+pattern), "/") {
		if name == "**" {
			expression += "(/[^/]+)*"
		} else if name != "" {
			expression += "/" + strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, "[^/]*")
		}
	}
	matches := regexp.MustCompile(expression + "$").MatchString(strings.TrimSuffix(path.Clean("/"+cleaned), "/"))
	require.Equal(t, Of(matches && (path.IsAbs(text) || !path.IsAbs(pattern))), outcome, "%q on %q", pattern, text)
}

func TestPathGlobMatchesAsItsRegexpDoes(t *testing.T) {
	paths := func(names ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(names), 1, 6), func(names []string) string { return strings.Join(names, "/") })
	}
	rapid.Check(t, func(t *rapid.T) {
		pattern := paths("**", "a", "b", "*", "a*", "").Draw(t, "glob")
		for _, text := range rapid.SliceOfN(paths("a", "b", "ab", ".", "..", ""), 20, 20).Draw(t, "paths") {
			checkPathGlob(t, pattern, text)
		}
	})
}

func TestOrdinaryPathsAreJudgedAsAllOthersAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(starts, names []string) string {
		parts := make([]string, 1+random.IntN(4))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return starts[random.IntN(len(starts))] + strings.Join(parts, "/")
	}
	names := []string{"a", "a", "a", "b", "b", "A", "ab", "a.b", ".a", "a b", "mnt", "c", "k", "[1]", "*"}
	oddNames := append([]string{"", ".", "..", "a.", "a ", " a", "a:b", "%61", "A~1", "$A", "~", "'a'", `a\b`, "é"}, names...)
	globNames := append([]string{"**", "**", "*", "a*", "*.b", "*a*", "%61", "é", "\u212a", "."}, names...)
	outcomes := map[Outcome]int{}
	for range 7000 {
		o, s := Options{IgnoreCase: random.IntN(2) == 0}, new(Scratch)
		texts := []string{draw([]string{"", "/", "**/", "~/", "C:/", "C:a/", "*:/", "file:///"}, globNames), draw([]string{"/", "**/"}, globNames)}[:1+random.IntN(2)]
		globs, err := newPathGlobs(texts, o)
		require.NoError(t, err)
		root, _ := new(buffers).place([]byte(draw([]string{"/", "/", "C:/"}, names)), o.IgnoreCase)
		within := func(search rootSearch) Outcome {
			search.try(root, s)
			return search.result(s, func() []pathGlob { return []pathGlob{root.glob()} })
		}
		for i := range 20 {
			text := []byte(draw([]string{"", "/"}, [][]string{names, oddNames}[i%2]))
			if !isOrdinaryPath(text) {
				continue
			}
			want := globs.testEveryReading(text, s)
			outcomes[want]++
			require.Equal(t, want, globs.test(text, s), "%q on %q", texts, text)

			p, valid := s.value.place(text, o.IgnoreCase)
			want = within(rootSearch{text: text, place: p, valid: valid, outcome: False})
			require.Equal(t, want, within(searchFor(text, o, s)), "%q within %q", text, root.path)
		}
	}
	for _, outcome := range []Outcome{False, FalseAsWritten, TrueAsWritten, True} {
		assert.Greater(t, outcomes[outcome], 100, "too few paths are %d", outcome)
	}
}

func TestPathGlobDoesNotBacktrackExponentially(t *testing.T) {
	outcome, _ := apply(t, "path_glob", strings.Repeat("**/a/", 50)+"b", strings.Repeat("a/", 50_000), Options{})
	assert.Equal(t, False, outcome)
}

func FuzzPathGlob(f *testing.F) {
	f.Add("**/.env", "/srv/app/../.env")
	f.Add("/a/**/b*c/**", "/a/b/bc/x")
	f.Add("a/*", "a/../../b")
	f.Fuzz(func(t *testing.T, pattern, text string) { checkPathGlob(t, pattern, text) })
}

func FuzzHostIn(f *testing.F) {
	f.Add("*.example.com", "HTTPS://a.Example.com.:8443/x?y#z")
	f.Add("example.com", "https://example.com@other.test/")
	f.Add("192.0.2.1", "http://[::ffff:192.0.2.1]")
	f.Add("[2001:db8::1]", "http://[2001:DB8::1]:80")
	f.Fuzz(func(t *testing.T, listed, text string) {
		outcome, _ := apply(t, "host_in", listed, text, Options{})
		if outcome == Undecidable || strings.Contains(listed, "/") {
			return
		}
		parsed, err := url.Parse(strings.ReplaceAll(text, "%", "%25")) // a bad escape in the path changes no host
		require.NoError(t, err)
		require.Nil(t, parsed.User)
		require.Contains(t, []string{"http", "https"}, parsed.Scheme)
		normal := func(host string) string {
			host = strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
			if address, err := netip.ParseAddr(host); err == nil {
				return address.Unmap().String()
			}
			return host
		}
		host := normal(parsed.Hostname())
		suffix, wild := strings.CutPrefix(normal(listed), "*")
		require.Equal(t, Of(host == suffix || wild && strings.HasSuffix(host, suffix)), outcome)
	})
}

func TestOutcomesJoinAlikeForEveryReading(t *testing.T) {
	for a := False; a <= True; a++ {
		for b := False; b <= True; b++ {
			assert.Equal(t, min(a.AsWritten(), b.AsWritten()), min(a, b).AsWritten())
			assert.Equal(t, max(a.Certain(), b.Certain()), max(a, b).Certain())
		}
		assert.Equal(t, a.AsWritten(), a.Doubted().AsWritten())
		assert.Equal(t, Undecidable, a.Doubted().Certain())
	}
}
