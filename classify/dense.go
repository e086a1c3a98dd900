package classify

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// readDense reads Chinese, Japanese or Korean, one phrase at a time.
func (d *definition) readDense(words []lexicon.Token) sign {
	verbLast := slices.ContainsFunc(words, func(t lexicon.Token) bool {
		return strings.ContainsFunc(t.Text, func(r rune) bool { return unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Hangul) })
	})
	var f sign
	for _, phrase := range split(words, lexicon.Comma) {
		if has(phrase, lexicon.Negation) {
			continue
		}
		p := passage{d.description.label, d.description.text, phrase}
		var next sign
		if verbLast {
			next = d.readVerbLast(p)
		} else {
			next = d.readName(p)
		}
		if next.category == policy.Read && f.verb.Is(lexicon.Broad) {
			continue // "Manages reminders, and can show them"
		}
		// Later phrases mostly list what is returned, unless they open with a verb.
		if f.category == "" || next.firm && (!f.firm || next.exceeds(f) && next.verb.Rank == lexicon.Verb && next.verb.Start == phrase[0].Start) {
			f = next
		}
	}
	return f
}

// readVerbLast reads a phrase whose verb ends it, or is followed only by "and
// returns the result".
func (d *definition) readVerbLast(p passage) sign {
	var f sign
	for i, t := range slices.Backward(p.words) {
		if t.Rank == lexicon.NoVerb || !t.Dense {
			continue
		}
		rest := p.text[t.End():]
		chained := strings.HasPrefix(rest, "して") || strings.HasPrefix(rest, "し、") || strings.HasPrefix(rest, "하고")
		if f.category == "" || chained && !strings.HasPrefix(rest, "してい") {
			next := d.act(p, t, p.words[max(0, i-maxObjectWords):i])
			if next.firm = true; next.exceeds(f) {
				f = next
			}
		}
	}
	if f.category == "" {
		return readNouns(p, p.words)
	}
	return f
}
