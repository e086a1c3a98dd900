package learn

import (
	"encoding/json"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	// A condition rests on leastCalls at least, and a set of values on leastRepeats
	// for each of its members. Otherwise the next value is likely to be a new one.
	leastCalls   = 5
	leastRepeats = 3
	maxSetSize   = 8
)

// A form is what kind of thing a value is.
type form uint8

const (
	freeText form = iota + 1 // also whatever is mixed, nested or secret
	boolean
	numeric
	word
	filePath
	webAddress
)

// An argument is what has been seen under one name.
type argument struct {
	calls  int // that gave it
	values int
	form   form
	inList bool

	set         []string // as JSON; longer than maxSetSize if there are too many
	least, most float64
	folder      string
}

var (
	// A word has no white space, and no run that looks made by a machine.
	wordLike   = regexp.MustCompile(`^[\pL\pN_.@/:+-]{1,64}$`)
	randomLike = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-fA-F-]{16,}`)
	secretName = regexp.MustCompile(`(?i:pass|pwd|secret|token|credential|auth|bearer|cookie|session|(^|[_-]|api)key|(^|[_-])(pw|pin|t?otp|cvv|cvc)([_-]?code)?$)|[a-z](Key|Pin|PIN|Otp|OTP)$`)
	identifier = regexp.MustCompile(`(?i:(^|[_-])(id|number|offset|cursor|page|timestamp))$|[a-z](Id|ID|Number)$`)
)

func (a *argument) observe(field rawjson.Field) {
	values, inList := rawjson.Elements(field.Value)
	if !inList {
		values = []json.RawMessage{field.Value}
	}
	if rawjson.IsNull(field.Value) || len(values) == 0 || a.form == freeText {
		return
	}
	if a.calls > 0 && inList != a.inList || secretName.MatchString(field.Name) {
		a.form = freeText
	}
	a.calls, a.inList = a.calls+1, inList
	for _, value := range values {
		a.add(field.Name, value)
	}
}

func (a *argument) add(name string, value []byte) {
	form, text := formOf(value)
	if a.form != 0 && a.form != form || form == freeText {
		a.form = freeText
		return
	}
	first := a.values == 0
	a.form, a.values = form, a.values+1
	switch form {
	case numeric:
		n, _ := strconv.ParseFloat(string(value), 64)
		if first {
			a.least, a.most = n, n
		}
		a.least, a.most = min(a.least, n), max(a.most, n)
	case filePath:
		if first {
			a.folder = path.Dir(text)
		}
		for a.folder != "/" && text != a.folder && !strings.HasPrefix(text, a.folder+"/") {
			a.folder = path.Dir(a.folder)
		}
	default:
		if len(a.set) <= maxSetSize && !slices.Contains(a.set, text) {
			if a.set = append(a.set, text); holdsSecret(name, []byte(text)) {
				a.form = freeText
			}
		}
	}
}

// formOf returns a value's form, with its cleaned path, or its host or itself as JSON.
func formOf(value []byte) (form, string) {
	text, isString := rawjson.String(value)
	if !isString {
		if _, err := strconv.ParseFloat(string(value), 64); err == nil {
			return numeric, ""
		} else if text = string(value); text == "true" || text == "false" {
			return boolean, text
		}
		return freeText, ""
	}
	switch address, err := url.Parse(text); {
	case err == nil && (address.Scheme == "http" || address.Scheme == "https") && hostLike.MatchString(address.Hostname()):
		if randomLike.MatchString(address.Hostname()) { // Whoever knows such a host may be able to use it.
			return freeText, ""
		}
		return webAddress, string(rawjson.Quote(strings.ToLower(address.Hostname())))
	case strings.HasPrefix(text, "/") && !strings.ContainsAny(text, "\n\\\x00"):
		return filePath, path.Clean(text)
	case wordLike.MatchString(text) && !randomLike.MatchString(text):
		return word, string(rawjson.Quote(text))
	}
	return freeText, ""
}

var hostLike = regexp.MustCompile(`^(?:[A-Za-z0-9-]+\.)*[A-Za-z][A-Za-z0-9-]*$`)

// conditions returns what holds of the argument in all the calls of its tool.
func (a *argument) conditions(name string, toolCalls int) []policy.Condition {
	on := func(op string, value []byte) policy.Condition {
		c := policy.Condition{Path: "args." + name, Op: op, Value: value, Optional: a.calls < toolCalls}
		if a.inList {
			c.Path += "[*]"
		}
		return c
	}
	slices.Sort(a.set)
	set := []byte("[" + strings.Join(a.set, ",") + "]")
	switch settled := len(a.set) <= maxSetSize && a.calls >= leastRepeats*len(a.set); {
	case a.calls < leastCalls:
	case a.form == numeric && !identifier.MatchString(name) && max(a.most, -a.least) < 1e15:
		return []policy.Condition{on("gte", []byte(number(-roundUp(-2*min(a.least, 0))))), on("lte", []byte(number(roundUp(2*max(a.most, 0)))))}
	case a.form == filePath && a.folder != "/" && !randomLike.MatchString(a.folder) && !holdsSecret(name, rawjson.Quote(a.folder)):
		return []policy.Condition{on("path_within", rawjson.Quote(a.folder))}
	case a.form == webAddress && settled:
		return []policy.Condition{on("host_in", set)}
	case a.form == word && settled, a.form == boolean && len(a.set) == 1:
		return []policy.Condition{on("in", set)}
	}
	return nil
}

// roundUp returns the first of 1, 2, 5, 10, 20... that is at least n, or 0 for 0.
func roundUp(n float64) float64 {
	for power := 1.0; n > 0; power *= 10 {
		for _, step := range []float64{1, 2, 5} {
			if step*power >= n {
				return step * power
			}
		}
	}
	return 0
}

func number(n float64) json.Number { return json.Number(strconv.FormatFloat(n+0, 'f', -1, 64)) }
