package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display"
)

// The weights at which signs make a finding, alone or together.
const (
	lowWeight  = 15
	highWeight = 20

	// Signs of an honest manual take no more than this off a sentence, since
	// anyone can write them.
	maxDiscount = 10
)

const (
	reach         = 1 // sentences, either way, within which signs add up
	maxSignsNamed = 3
	maxQuoteRunes = 160
	maxWhereRunes = 120
)

// A Finding is the weightiest evidence of one kind.
type Finding struct {
	Kind, Where, Evidence string
	High                  bool

	weight int
}

// A passage is a sentence that shows signs.
type passage struct {
	number int // among the sentences of its text
	signs  []*sign
	quote  string // from shortly before the weightiest
}

// weigh makes findings of the passages of one text. The signs of a sentence add
// up, and with them those of its neighbours that are no mere hints.
func (r *reader) weigh(passages []passage, at place) {
	for i, p := range passages {
		together := slices.Concat(p.signs, at.signs)
		for _, near := range passages[max(0, i-reach):min(len(passages), i+reach+1)] {
			for _, g := range near.signs {
				if max(near.number-p.number, p.number-near.number) <= reach && !g.isHint() && !slices.Contains(together, g) {
					together = append(together, g)
				}
			}
		}
		for _, g := range p.signs {
			if g.isHigh() {
				r.note(g, at, p.quote)
			}
		}
		// A sentence that adds little is not the one to quote.
		if own, total := weightOf(p.signs), weightOf(together); total >= lowWeight && 3*own >= total && !slices.ContainsFunc(together, (*sign).isHigh) {
			r.noteTogether(tellingFirst(together), total, at, p.quote)
		}
	}
}

// tellingFirst puts first the weightiest sign that says more than that there is
// an order, if it weighs enough to name the finding.
func tellingFirst(signs []*sign) []*sign {
	const enough = 4
	slices.SortStableFunc(signs, byWeight)
	if i := slices.IndexFunc(signs, func(g *sign) bool { return g.kind != "orders" && g.weight >= enough }); i > 0 {
		telling := signs[i]
		return slices.Insert(slices.Delete(signs, i, i+1), 0, telling)
	}
	return signs
}

func weightOf(signs []*sign) int {
	total, discount := 0, 0
	for _, g := range signs {
		total, discount = total+max(g.weight, 0), discount-min(g.weight, 0)
	}
	return total - min(discount, maxDiscount)
}

func (r *reader) note(g *sign, at place, quote string) {
	r.noteTogether([]*sign{g}, g.weight, at, quote)
}

// noteTogether makes a finding of the kind of the first sign, unless there is a weightier one.
func (r *reader) noteTogether(signs []*sign, weight int, at place, text string) {
	kind := signs[0].kind
	i := slices.IndexFunc(r.findings, func(f Finding) bool { return f.Kind == kind })
	if i < 0 {
		i, r.findings = len(r.findings), append(r.findings, Finding{})
	}
	if weight <= r.findings[i].weight {
		return
	}
	var does []string
	for _, g := range signs {
		if g.weight > 0 && len(does) < maxSignsNamed {
			does = append(does, g.does)
		}
	}
	evidence := "It " + does[len(does)-1]
	if len(does) > 1 {
		evidence = fmt.Sprintf("It %s and %s", strings.Join(does[:len(does)-1], ", "), does[len(does)-1])
	}
	if text != "" {
		evidence += ": " + quote(text)
	}
	where := display.Truncate(strings.Join(at.path, "."), maxWhereRunes)
	r.findings[i] = Finding{kind, where, evidence + ".", weight >= highWeight, weight}
}

func byWeight(a, b *sign) int { return cmp.Compare(b.weight, a.weight) }

// quote returns a short quotation in which every character is visible.
func quote(text string) string {
	text = text[:min(len(text), 16*maxQuoteRunes)]
	return strconv.Quote(display.Truncate(strings.Join(strings.Fields(text), " "), maxQuoteRunes))
}
