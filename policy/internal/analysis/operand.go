package analysis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// An operand is what a test asks of a value, apart from not and optional.
type operand struct {
	*Test
	op       string // with in for eq, neq and not_in
	inverted bool   // the test's outcome is the opposite of op's
	identity string

	texts, numbers []string
	opaque         bool // no sample stands for another value
}

// modelled lists the operators whose samples stand for other values. Any other,
// and so one that is added later, is taken to come out in any way.
var modelled = []string{"in", "lt", "lte", "gt", "gte", "exists", "contains", "starts_with", "ends_with", "regex", "path_within", "path_glob", "host_in"}

const maxNumberLength = 100

// asks returns the test's operand, which it works out once.
func (t *Test) asks() *operand {
	if t.operand != nil {
		return t.operand
	}
	o := &operand{Test: t, op: t.Op, inverted: t.Not}
	switch t.Op {
	case "neq":
		o.op, o.inverted = "eq", !t.Not
	case "not_in":
		o.op, o.inverted = "in", !t.Not
	}
	if o.op == "eq" && t.From == nil {
		o.op = "in"
	}
	o.identity = fmt.Sprintf("%s %q %q %v %s", o.op, t.Variant, t.Always, t.IgnoreCase, t.Value)
	o.opaque = t.From != nil || !slices.Contains(modelled, o.op)
	if value, err := arguments.Parse(t.Value); err == nil {
		o.addConstants(value)
	}
	t.operand = o
	return o
}

func (o *operand) addConstants(v arguments.Value) {
	switch v.Kind() {
	case jsonkind.Number:
		if len(v.Raw()) > maxNumberLength {
			o.opaque = true
		} else {
			o.numbers = append(o.numbers, string(v.Raw()))
		}
	case jsonkind.String:
		o.texts = append(o.texts, string(v.Text(new([]byte))))
	case jsonkind.Array, jsonkind.Object:
		for _, child := range v.Children() {
			o.addConstants(child)
		}
	}
}

// equates reports whether it compares values, or their elements, with its constants.
func (o *operand) equates() bool { return o.op == "in" || o.op == "contains" }

func (o *operand) orders() bool {
	return o.op == "lt" || o.op == "lte" || o.op == "gt" || o.op == "gte"
}

// searches reports whether it looks for its constant within a string.
func (o *operand) searches() bool {
	return (o.op == "contains" || o.op == "starts_with" || o.op == "ends_with") && len(o.texts) == 1
}

func (o *operand) readsText() bool {
	return o.searches() || o.op == "regex" || o.op == "host_in" || o.op == "path_within" || o.op == "path_glob"
}

// plain turns the test's outcome into op's, and back.
func (o *operand) plain(outcome operator.Outcome) operator.Outcome {
	if o.inverted {
		return outcome.Not()
	}
	return outcome
}

// on returns what op makes of a string.
func (o *operand) on(text string) operator.Outcome {
	value, _ := arguments.Parse(rawjson.Quote(text)) // which is well-formed
	return o.plain(o.One(value, false))
}

// A relation is what is known of two operands, for any one value.
type relation struct {
	same           bool
	implies        bool // the first's outcome is at most the second's
	impliesIfHeld  bool // also for a string that holds an array
	excludes       bool // they are not both true, as written
	undecidedAlike bool
}

func relate(a, b *operand) relation {
	if a.identity == b.identity {
		return relation{same: true}
	}
	r := relation{implies: a.implies(b)}
	// contains looks for a whole element in the array, not for a part of one.
	r.impliesIfHeld = r.implies && (b.op != "contains" || a.equates() &&
		!slices.ContainsFunc(a.texts, func(text string) bool { return text != b.texts[0] }))
	if a.op == b.op && a.From == nil {
		r.undecidedAlike = slices.Contains([]string{"host_in", "path_glob", "seen_in", "detects"}, a.op) || a.onPOSIX() && b.onPOSIX()
		r.excludes = a.IgnoreCase == b.IgnoreCase && a.missesAllOf(b) && b.missesAllOf(a)
	}
	return r
}

// allows reports whether the two can have these outcomes.
func (r relation) allows(a, b operator.Outcome, held bool) bool {
	switch {
	case r.same:
		return a == b
	case a > b && (r.impliesIfHeld || r.implies && !held):
		return false
	case r.excludes && min(a, b) > operator.Undecidable:
		return false
	}
	return !r.undecidedAlike || (a == operator.Undecidable) == (b == operator.Undecidable)
}

// implies reports whether b is true wherever o is. False means that it is not known.
func (o *operand) implies(b *operand) bool {
	matchesAll := func(texts []string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return b.on(text) != operator.True })
	}
	isSubset := func() bool { return o.op == b.op && allAmong(o.texts, b.texts) && allAmong(o.Always, b.Always) }
	switch {
	case o.IgnoreCase && !b.IgnoreCase, o.Variant != b.Variant:
		return false
	case o.From != nil:
		return o.op+"e" == b.op // lt and lte, gt and gte
	case o.op == "seen_in", o.op == "detects":
		return isSubset()
	case o.opaque || b.opaque || !b.readsText():
		return false
	case o.op == "in":
		onlyTexts := len(o.numbers) == 0 && len(o.texts) > 0 && o.plain(o.One(aBoolean(), false)) == operator.Undecidable
		return onlyTexts && (!o.IgnoreCase || b.searches()) && matchesAll(o.texts)
	case o.searches() && b.op == "contains" && b.Path.Root.OfCaller():
		return isSubset() // a claim holds whole words
	case o.searches():
		return (b.op == o.op || b.op == "contains") && matchesAll(o.texts)
	case o.op == "host_in" && b.op == o.op:
		return !slices.ContainsFunc(o.texts, func(host string) bool { return !b.hasHosts(host) })
	case o.onPOSIX() && b.onPOSIX():
		return matchesAll(o.texts)
	case o.op == "path_glob":
		// One relative glob holds all in its list to the ways of Windows.
		relative := func(glob string) bool { return glob[0] != '/' }
		plainlyRelative := func(glob string) bool {
			return relative(glob) && !strings.ContainsAny(glob, ": ") && !strings.Contains(glob+"/", "./")
		}
		return o.IgnoreCase == b.IgnoreCase && isSubset() && (!slices.ContainsFunc(b.texts, relative) || slices.ContainsFunc(o.texts, plainlyRelative))
	}
	return false
}

func allAmong(texts, others []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !slices.Contains(others, text) })
}

func aBoolean() arguments.Value {
	value, _ := arguments.Parse([]byte("true")) // which is well-formed
	return value
}

func (o *operand) onPOSIX() bool {
	return o.op == "path_within" && o.From == nil && !slices.ContainsFunc(o.texts, func(root string) bool { return root[0] != '/' })
}

// missesAllOf reports whether none of b's members is within one of o's. Two
// members of these operators are either apart, or one within the other.
func (o *operand) missesAllOf(b *operand) bool {
	if o.op != "starts_with" && o.op != "ends_with" && o.op != "host_in" && !o.onPOSIX() {
		return false
	}
	return !slices.ContainsFunc(b.texts, func(member string) bool {
		if o.op == "host_in" {
			member = o.urlOn(member)
		}
		return o.on(member) >= operator.Undecidable
	})
}

// hasHosts reports whether all that a member of host_in stands for is in o.
func (o *operand) hasHosts(member string) bool {
	addresses, err := netip.ParsePrefix(member)
	if err != nil {
		return o.on(o.urlOn(member)) == operator.True
	}
	return slices.ContainsFunc(o.texts, func(text string) bool {
		wider, err := netip.ParsePrefix(text)
		return err == nil && wider.Bits() <= addresses.Bits() && wider.Contains(addresses.Addr()) && wider.Addr().Is4In6() == addresses.Addr().Is4In6()
	})
}

// urlOn returns a URL on a member of host_in: for a range its first address, and
// for subdomains one that o does not name.
func (o *operand) urlOn(member string) string {
	host, _, _ := strings.Cut(strings.Trim(member, "[]"), "/")
	if domain, subdomains := strings.CutPrefix(host, "*"); subdomains {
		for host = "x" + domain; slices.ContainsFunc(o.texts, func(text string) bool { return strings.Contains(match.Fold(text), match.Fold(host)) }); {
			host = "x" + host
		}
	} else if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return "https://" + host + "/"
}

// hasAliases reports whether host_in may doubt a host that it does not list.
func (o *operand) hasAliases() bool {
	return slices.ContainsFunc(o.texts, func(host string) bool {
		_, err := netip.ParseAddr(host)
		return err == nil || strings.ContainsAny(host, "/[") || strings.Contains(match.Fold(host), "localhost")
	})
}
