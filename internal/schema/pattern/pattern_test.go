package pattern

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

func unlimited() *Matcher { return &Matcher{Spend: func(int) bool { return true }} }

// mixtures returns texts made of up to most pieces each.
func mixtures(seed uint64, count, most int, pieces []string) (texts []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		var text strings.Builder
		for range 1 + random.IntN(most) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		texts = append(texts, text.String())
	}
	return texts
}

func agreeWithNode(t *testing.T, patterns, texts []string) (compared int) {
	t.Helper()
	question, err := json.Marshal(map[string][]string{"patterns": patterns, "texts": texts})
	require.NoError(t, err)
	node := testenv.Node(t, "regexp.mjs")
	node.Stdin = bytes.NewReader(question)
	answer, err := node.Output()
	require.NoError(t, err)
	var verdicts [][]bool
	require.NoError(t, json.Unmarshal(answer, &verdicts))
	require.Len(t, verdicts, len(patterns))

	m := unlimited()
	for i, source := range patterns {
		_, met := parse(source, false)
		if met.foreign || met.withFlag && met.withoutFlag {
			continue // read as another dialect does
		}
		p, err := Compile(source)
		if verdicts[i] == nil {
			_, notRE2 := CompileRE2(source)
			mixed := met.err == nil && met.withoutFlag && strings.Contains(source, "😀-") // such a range needs the flag
			assert.Equal(t, notRE2 != nil && !mixed, err != nil, "%s is no pattern to Node", source)
			continue
		}
		if err != nil {
			assert.ErrorContains(t, err, "backreference", source)
			continue
		}
		compared++
		for j, text := range texts {
			require.Equal(t, verdicts[i][j], m.Match(p, []byte(text)), "%s on %q", source, text)
		}
	}
	return compared
}

func TestRandomPatternsAgreeWithNode(t *testing.T) {
	pieces := strings.Fields(`a a b b c 1 - _ é 😀 . . ^ $ | | * + ? *? {2} {1,3} {2,} {0} { } ( (?: (?= (?! (?<= (?<! ) ) ) ) [ [^ ] ]
		(a|b) (?:ab)* (a*)* (?=a) (?!b.) (?<=a|😀) (?<!^.) (?=.*(?<!a)b$) [a-c] [^a] [\w-.] [\s\d] [^\S\n] [😀-😎] [] [^] [\b] [\c1] [^\P{L}a]
		\d \D \w \W \s \S \b \B \n \r \- \. \_ \0 \1 \12 \8 \cJ \c \k \x61 \u00e9 \u{1F600} \ud83d\ude00 \p{L} \P{Ll} \p{Script=Latin}`)
	letters := []string{"a", "a", "b", "b", "c", "1", "-", "_", ".", " ", "\n", "\r", "\u00a0", "\u2028", "\ufeff", "é", "É", "😀", "😎", "\x00", "\b", "{", "]", `\`}
	compared := agreeWithNode(t, mixtures(1, 4000, 7, pieces), append(mixtures(2, 60, 5, letters), ""))
	assert.Greater(t, compared, 1000)
}

func TestWrittenPatternsAgreeWithNode(t *testing.T) {
	patterns := []string{
		`^(?!^[-+.]*$)[+-]?0*\d*\.?\d*$`,
		`^(?!^[-+.]*$)[+-]?0*(?:\d{0,3}|(?=[\d.]{1,6}0*$)\d{0,3}\.\d{0,2}0*$)`,
		`^[\u4e00-\u9fa5]+$`, `^.{1,2048}$`, `^\S{2049,65535}$`, `^(?:ab){1025}$`, `^\s$`, `^.$`, `a$`, `^(?<year>\d{2})\.`,
		`^(?=.*[A-Z])(?=.*\d).{4,}$`, `^(?:(?!\.\.).)*$`, `^\_?..$`, `^\_?[\ud83c-\udbff][\udc00-\udfff]$`, `(?<=\_?\ud83d)\ude00`,
	}
	for _, name := range strings.Fields(`L Letter Lu gc=Nd General_Category=Mark sc=Han Script=Greek Any ASCII Assigned Alphabetic Lowercase
		Uppercase Math White_Space Hex_Digit Emoji Emoji_Component Emoji_Modifier Emoji_Presentation Extended_Pictographic Regional_Indicator`) {
		patterns = append(patterns, `^\p{`+name+`}+$`, `^[^\P{`+name+`}]`)
	}
	texts := []string{
		"", "+", "-.", "12.50", "123.456", "1234.5", "中文", "αβ", "Ⅷ", "ª", "\u0301", "\u0378", "٣", "\u00a0", "\u0085", "\v", "a\n", "\r", "😀", "👍🏽", "🇫🇷",
		"Passw0rd", "a/../b", strings.Repeat("ab", 1024), strings.Repeat("ab", 1025),
	}
	assert.Equal(t, len(patterns), agreeWithNode(t, patterns, texts))
}

func TestRE2AgreesWithGo(t *testing.T) {
	pieces := strings.Fields(`a b K . ^ $ | * + ? {2} {1,3} {2,} ( ) (?i) (?m) (?s) (a|b) (a*)* [^a] [[:upper:]] \pL \s \b \B \A \z \Q.\E [^\x00-\x{10FFFF}]`)
	texts, m := append(mixtures(3, 40, 4, []string{"a", "b", "A", "k", "\u212a", ".", " ", "\n", "\r", "é"}), ""), unlimited()
	for _, source := range mixtures(4, 2000, 6, pieces) {
		want, wantErr := regexp.Compile(source)
		p, err := CompileRE2(source)
		require.Equal(t, wantErr, err, source)
		for i := 0; err == nil && i < len(texts); i++ {
			require.Equal(t, want.MatchString(texts[i]), m.Match(p, []byte(texts[i])), "%s on %q", source, texts[i])
		}
	}
}

func TestOtherDialectsKeepTheirMeaning(t *testing.T) {
	for source, texts := range map[string][2]string{ // one that matches, and one that does not
		`(?i)^abc$`: {"ABC", "ABD"}, `\Aa\z`: {"a", "Aaz"}, `^(?!b)\w\Z`: {"a", "aZ"}, `^[[:alpha:]]+$`: {"xy", ":]"}, `^\pL$`: {"é", "pL"}, `^[^]]$`: {"a", "a]"},
		`^[\p{Han}\_]+$`: {"中_", "p"}, `^(?P<n>a)$`: {"a", "b"}, `^\x{41}$`: {"A", "x"}, `^\U0001F600$`: {"😀", "U0001F600"}, `^\Q.\E$`: {".", "QaE"}, `^[\ud83d][\ude00]$`: {"😀", "😎"},
	} {
		p, err := Compile(source)
		require.NoError(t, err, source)
		assert.True(t, unlimited().Match(p, []byte(texts[0])), source)
		assert.False(t, unlimited().Match(p, []byte(texts[1])), source)
	}
}

func TestCompileSaysWhatItCannotRun(t *testing.T) {
	for source, want := range map[string]string{
		`(a)\1`: "backreference", `\k<n>(?<n>a)`: "backreference", `(a)(b)(c)(d)(e)(f)(g)(h)(i)(j)\10`: "backreference",
		`\p{Nothing}`: "Nothing is not known", `(?i)(?=a)`: "flags", `(?>a)`: "unknown kind",
		`(?:a{1000}){1000}`: "too long", `(?:){99999999999999999999}`: "too long", `(a`: "not closed", `a)`: "closes no group", `[a`: "not closed",
		`a\`: "backslash", `[b-a]`: "out of order", `a{2,1}`: "out of order", `\u{110000}`: "out of range",
		strings.Repeat("(?=", 201): "too deeply", strings.Repeat("a", maxLength+1): "bytes long",
	} {
		_, err := Compile(source)
		assert.ErrorContains(t, err, want, "%.40s", source)
	}
}

func TestStepsGrowWithTheTextAndCanBeStopped(t *testing.T) {
	text := []byte(strings.Repeat("a", 50_000) + "!")
	steps := func(source string, allowed int) (taken int) {
		p, err := Compile(source)
		require.NoError(t, err)
		m := Matcher{Spend: func(n int) bool { taken += n; return taken <= allowed }}
		m.Match(p, text)
		return taken
	}
	for _, source := range []string{`^(a+)+$`, `(a|aa)*b`, `^(?=.*!)(?:(?!b).)*$`} {
		assert.Less(t, steps(source, 1<<30), 20*len(text), source)
	}
	for _, source := range []string{`(?=.*b)`, `a{9000}b`, `(?<=(?=.*b).*)`} {
		assert.InDelta(t, 1_000_000, steps(source, 1_000_000), 2*stepsBetweenPayments, source)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`^(?<!\_[^\d-x])(?:\u{61}|\ud83d){1,3}\b`, "a😀")
	f.Add(`(?i)[[:alpha:]]\p{L}\z`, "Aé")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := Compile(source)
		if err != nil {
			return
		}
		steps := 0
		m := Matcher{Spend: func(n int) bool { steps += n; return steps < 2_000_000 }}
		m.Match(p, []byte(strings.ToValidUTF8(text, "")))
		assert.LessOrEqual(t, len(m.instructions), p.size+1)
	})
}
