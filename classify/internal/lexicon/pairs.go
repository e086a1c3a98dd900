package lexicon

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/policy"
)

// A pair gives the category of some verbs when they have certain objects.
type pair struct {
	category                policy.Category
	verbs, objects, context wordSet
}

type wordSet struct {
	words   []string
	classes []Class
	all     bool
}

func (s wordSet) has(t Token) bool {
	return s.all || t.Is(s.classes...) || slices.Contains(s.words, t.Base)
}

// Pair returns what verb means with the given object, which may be empty, in a
// definition made of the context's words. It also returns the word that decided.
func Pair(verb Token, object, context []Token) (policy.Category, Token, bool) {
	for _, p := range vocabulary().pairs {
		if !p.verbs.has(verb) {
			continue
		}
		decisive, ok := p.findObject(object)
		if !ok {
			continue
		}
		if p.context.all {
			return p.category, decisive, true
		}
		if i := slices.IndexFunc(context, p.context.has); i >= 0 {
			if p.objects.all {
				decisive = context[i]
			}
			return p.category, decisive, true
		}
	}
	return "", Token{}, false
}

// findObject reads the phrase from its head, which is its last word, and gives
// up at paperwork: a "payment reminder" is no payment. A rule for a read gives up
// at a word for a change or an artifact too: to request a "data export" is not to
// request data, and a "summary video" is no summary.
func (p pair) findObject(phrase []Token) (Token, bool) {
	if p.objects.all {
		return Token{}, true
	}
	for i, t := range slices.Backward(phrase) {
		if t.Form == Ing && i+1 < len(phrase) && p.category != policy.Read {
			continue // "running jobs" are no runs
		}
		if p.objects.has(t) {
			return t, true
		}
		if t.Is(Paperwork) || p.category == policy.Read && (t.Is(artifact) || t.Rank != NoVerb && t.Category != policy.Read) {
			break
		}
	}
	return Token{}, false
}

func parsePairs(text string) ([]pair, error) {
	var pairs []pair
	for line := range strings.Lines(strings.ReplaceAll(text, "\n ", " ")) {
		line, _, _ = strings.Cut(line, "#")
		if strings.TrimSpace(line) == "" {
			continue
		}
		category, rest, _ := strings.Cut(line, ":")
		verbs, rest, ok := strings.Cut(rest, " + ")
		if !ok || !isCategory(category) {
			return nil, fmt.Errorf("%q is not a rule", line)
		}
		objects, context, ok := strings.Cut(rest, " with ")
		if !ok {
			context = "*"
		}
		pairs = append(pairs, pair{policy.Category(category), parseSet(verbs), parseSet(objects), parseSet(context)})
	}
	return pairs, nil
}

func parseSet(text string) wordSet {
	var set wordSet
	for field := range strings.FieldsSeq(text) {
		if class, ok := strings.CutPrefix(field, "@"); ok {
			set.classes = append(set.classes, Class(class))
		} else if field == "*" {
			set.all = true
		} else {
			set.words = append(set.words, fold(field))
		}
	}
	return set
}
