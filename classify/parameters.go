package classify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	maxParamText = 256  // bytes read of a parameter's name or description, or of an enum's value
	maxActions   = 2048 // values read of the enums that choose an action
)

// withParameters applies what the input schema shows.
func (d *definition) withParameters(f sign) sign {
	if d.schemaErr != nil {
		return worse(f, unreadSchema(d.schemaErr))
	}
	// The parameters of a tool that clearly reads are mostly filters.
	reads := f.category == policy.Read && (f.firm || f.agreed)
	actions := d.readActions(reads)
	if actions.category == policy.Read && f.verb.Is(lexicon.Broad) {
		f = actions // "manage", but all that it offers is to list and get
	}
	f = worse(f, actions)
	for _, p := range d.params {
		if d.runsCode(p, reads) {
			f = worse(f, sign{category: policy.Execute, firm: true, because: "The schema has the parameter " + quote(p.Name)})
		} else if p.Text && parameter(p).Is(lexicon.WritesTo) && f.category == policy.Read && !isFilter(p) {
			f = sign{category: policy.Write, firm: true, because: "The schema has the parameter " + quote(p.Name)}
		}
	}
	if !reads && !lastNoun(d.name.words, governingVerb(d.name.words)).Is(lexicon.Paperwork) {
		f = worse(worse(f, d.readPayee()), d.readOrder())
	}
	return f
}

func unreadSchema(err error) sign {
	return sign{category: policy.Execute, because: fmt.Sprintf("The input schema is %v", err)}
}

func parameter(p params.Param) lexicon.Word { return lexicon.Parameter(clip(p.Name, maxParamText)) }

var filterOpening = regexp.MustCompile(`(?i)^\W*(\w+ )?filters? (\w+ ){0,3}by\b`)

// isFilter reports whether a parameter only narrows a list: "Filter events by action".
func isFilter(p params.Param) bool {
	return filterOpening.MatchString(clip(p.Description, maxParamText))
}

// runsCode reports whether the parameter holds a command, a script or a query
// that could do anything.
func (d *definition) runsCode(p params.Param, toolReads bool) bool {
	word := parameter(p)
	if !p.Text || len(p.Enum) > 0 || !word.Is(lexicon.Runs, lexicon.MayRun) {
		return false
	}
	about := lexicon.Prose(clip(p.Description, maxParamText))
	if has(about, lexicon.ReadOnly) && !has(about, lexicon.Hedge) {
		return false
	}
	saysRun := slices.ContainsFunc(about, func(t lexicon.Token) bool { return t.Category == policy.Execute && t.Is(lexicon.Calls) })
	if toolReads && has(d.name.words, lexicon.Examines) && (!saysRun || has(d.name.words, lexicon.Code) || has(about, lexicon.Examines)) {
		return false // "explain_sql"
	}
	if word.Is(lexicon.Runs) {
		isName := slices.ContainsFunc(head(about, 2), func(t lexicon.Token) bool { return t.Base == "name" || t.Base == "id" })
		return saysRun || p.Required && !isName || !toolReads
	}
	return has(about, lexicon.SQL) && (saysRun || !toolReads) || saysRun && !toolReads && has(about, lexicon.Code)
}

// readActions returns the worst value of the enums that choose what the tool
// does, whether they are parameters or stand in a list of steps.
func (d *definition) readActions(toolReads bool) sign {
	var worst sign
	count, unknown := 0, false
	for _, outer := range d.params {
		for _, p := range append([]params.Param{outer}, outer.Fields...) {
			if len(p.Enum) == 0 || !parameter(p).Is(lexicon.Selects) || toolReads && isFilter(p) {
				continue
			}
			if count += len(p.Enum); count > maxActions {
				return worse(worst, unreadSchema(params.ErrTooLarge))
			}
			var worstHere sign
			offersRead := false
			for _, value := range p.Enum {
				f := d.readName(namePassage("schema", clip(value, maxParamText)))
				offersRead = offersRead || f.verb.Is(lexicon.Retrieval)
				unknown = unknown || f.category == ""
				if f.firm && f.exceeds(worstHere) {
					worstHere = sign{category: f.category, firm: true, because: fmt.Sprintf("The parameter %s can be %s", quote(p.Name), quote(value))}
				}
			}
			if !toolReads || !p.List && (offersRead && len(outer.Fields) == 0 || p.Required && outer.Required) {
				worst = worse(worst, worstHere)
			}
		}
	}
	if unknown && worst.category == policy.Read {
		return sign{}
	}
	return worst
}

// readPayee finds a sum that goes to someone.
func (d *definition) readPayee() sign {
	named := func(class lexicon.Class) int {
		return slices.IndexFunc(d.params, func(p params.Param) bool { return p.Required && parameter(p).Is(class) })
	}
	sum, payee := named(lexicon.Sum), named(lexicon.Payee)
	if sum < 0 || payee < 0 || !has(d.context, lexicon.Asset, lexicon.Finance, lexicon.Payment) && len(d.description.words) > 0 {
		return sign{}
	}
	because := fmt.Sprintf("The schema has the parameters %s and %s", quote(d.params[sum].Name), quote(d.params[payee].Name))
	return sign{category: policy.Financial, firm: true, because: because}
}

// readOrder finds the side and the size of an order to trade.
func (d *definition) readOrder() sign {
	if !slices.ContainsFunc(d.params, func(p params.Param) bool { return p.Required && parameter(p).Is(lexicon.Sum, lexicon.Size) }) {
		return sign{}
	}
	for _, p := range d.params {
		if i := slices.IndexFunc(p.Enum, func(value string) bool { return strings.EqualFold(value, "buy") }); i >= 0 && p.Required {
			return sign{category: policy.Financial, firm: true, because: fmt.Sprintf("The parameter %s can be %s", quote(p.Name), quote(p.Enum[i]))}
		}
	}
	return sign{}
}
