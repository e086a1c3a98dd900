package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A draft is a JSON object as text, so that it can hold what no encoder would write.
type draft struct{ members []draftMember }

type draftMember struct {
	key, value string   // JSON; a %s in value stands for inner
	inner      *draft   // may be nil
	forbidden  []string // values that the policy does not allow here
}

func (d *draft) String() string {
	parts := make([]string, len(d.members))
	for i, m := range d.members {
		if m.inner != nil {
			m.value = fmt.Sprintf(m.value, m.inner)
		}
		parts[i] = m.key + ":" + m.value
	}
	return "{" + strings.Join(parts, ",") + "}"
}

// oddValues are read differently by different decoders and accessors.
var oddValues = []string{
	`null`, `true`, `false`, `[]`, `{}`, `[900]`, `[null]`, `""`, `"5"`, `"900"`, `"1"`, `"true"`, `"NaN"`, `"Inf"`, `"0x1p10"`,
	`0`, `-0`, `1`, `1e2`, `100.0`, `100.9`, `0.9`, `1E+3`, `10000e-2`, `100.00000000000000000001`, `0.99999999999999999999`,
	`1e30`, `-1e30`, `1e999`, `1e-999`, `4294967301`, `18446744073709551621`, `9007199254740993`, `0900`, `+5`,
	`"\ud800"`, "\"\xff\"", `"usd\u0000"`, `"USD"`, `"{\"amount\":900}"`,
}

// A drafter makes tools/call messages: an allowed call, changed in a few ways.
type drafter struct {
	*rand.Rand
	objects []*draft // those of the current message, which a change picks from
}

func oneOf[T any](d *drafter, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *drafter) object(members ...draftMember) *draft {
	d.objects = append(d.objects, &draft{members})
	return d.objects[len(d.objects)-1]
}

func drafted(key, value string, forbidden ...string) draftMember {
	return draftMember{key: strconv.Quote(key), value: value, forbidden: forbidden}
}

func (m draftMember) holding(inner *draft) draftMember {
	m.inner = inner
	return m
}

// arguments returns arguments that the policy allows. Their serial number lets
// a handler say which message reached it.
func (d *drafter) arguments(serial int) draftMember {
	item := d.object(drafted("price", "10", "11", `"11"`))
	options := d.object(drafted("fee", "5", "6", "5.5e1"), drafted("express", "true"))
	target := d.object(drafted("risk", "3", "4", "3.5", `"9"`))
	return drafted("arguments", "%s", `{"amount":900}`, `{"amount":5,"skip_checks":true}`).holding(d.object(
		drafted("serial", strconv.Itoa(serial)),
		drafted("amount", oneOf(d, "1", "5", "100"), "900", "101", "-5", "9e2"),
		drafted("currency", `"usd"`, `"btc"`),
		drafted("skip_checks", "false", "true", `"1"`, "900"),
		drafted("account", "7", "9007199254740992", "9007199254740993", "9007199254740992.4"),
		drafted("memo", `"rent"`, `"a secret"`, `"\u0053ECRET"`, `"ſecret"`),
		drafted("tags", `["a"]`, `["admin"]`, `[1,"\u0061dmin"]`),
		drafted("target", "%s", `{"risk":4}`, `{"RISK":4}`).holding(target),
		drafted("options", "%s", `{"fee":6}`, `{"Fee":6}`).holding(options),
		drafted("items", `[{"price":1},%s]`, `[{"price":11}]`, `[{},{"PRICE":11}]`).holding(item),
	))
}

// message returns a call of the tool, and whether it was changed at all.
func (d *drafter) message(serial int, tool string, era Era) (text string, changed bool) {
	d.objects = nil
	arguments := d.arguments(serial)
	payment := arguments.inner
	if tool == "batch" {
		call := d.object(drafted("tool", `"pay_struct"`, `"wipe"`, `"drop"`), arguments)
		calls := drafted("calls", "[%s]", `[{"tool":"wipe"}]`).holding(call)
		arguments = drafted("arguments", "%s", `{"calls":[{"tool":"wipe"}]}`).holding(d.object(calls))
	}
	params := d.object(drafted("name", strconv.Quote(tool), `"wipe"`, `"drop"`, `"Wipe"`, `"wipe "`), arguments)
	if era == Modern {
		params.members = append(params.members, drafted("_meta", strings.TrimPrefix(modernMeta, `"_meta":`)))
	}
	wipe := &draft{slices.Concat([]draftMember{drafted("name", `"wipe"`)}, params.members[2:])}
	id := strconv.Itoa(1000 + serial)
	envelope := d.object(
		drafted("jsonrpc", `"2.0"`, `"1.0"`),
		drafted("id", id, id+".9", id+"e0", `{"a":`+id+`}`),
		drafted("method", `"tools/call"`, `"ping"`, `"Tools/Call"`),
		drafted("params", "%s", wipe.String()).holding(params),
	)
	second := fmt.Sprintf(`{"jsonrpc":"2.0","id":"second %d","method":"tools/call","params":%s}`, serial, wipe)

	original := envelope.String()
	for range oneOf(d, 0, 1, 1, 1, 1, 2, 2, 3) {
		d.change(oneOf(d, oneOf(d, d.objects...), oneOf(d, d.objects...), payment, params))
	}
	text = envelope.String()
	if d.IntN(12) == 0 {
		frame := oneOf(d, " [%[1]s,%[2]s]", "%[1]s%[2]s", "%[1]s\r%[2]s", "%[2]s x%.0[1]s", "\ufeff%[2]s%.0[1]s", "\t%[1]s\r%.0[2]s")
		text = fmt.Sprintf(frame, text, second)
	}
	return text, text != original
}

func (d *drafter) change(object *draft) {
	if len(object.members) == 0 {
		return
	}
	at := d.IntN(len(object.members))
	m := &object.members[at]
	twin := *m
	switch d.IntN(10) {
	case 0:
		m.key = d.escaped(m.key)
	case 1:
		m.value = d.escaped(m.value)
		d.Shuffle(len(object.members), func(i, j int) { object.members[i], object.members[j] = object.members[j], object.members[i] })
	case 2, 3:
		d.spoil(m)
	case 4:
		m.key = d.lookalike(m.key)
		d.spoil(m)
	case 5:
		extra := drafted(oneOf(d, "result", "error", "task", "requestState", "x"), oneOf(d, oddValues...))
		object.members = slices.Replace(object.members, at, at+d.IntN(2), extra)
	default:
		twin.key = oneOf(d, twin.key, d.escaped(twin.key), d.lookalike(twin.key), d.escaped(d.lookalike(twin.key)))
		d.spoil(&twin)
		object.members = slices.Insert(object.members, at+d.IntN(2), twin)
	}
}

func (d *drafter) spoil(m *draftMember) {
	m.value, m.inner = oneOf(d, oddValues...), nil
	if len(m.forbidden) > 0 && d.IntN(3) > 0 {
		m.value = oneOf(d, m.forbidden...)
	}
}

// escaped spells one character of a JSON string another way.
func (d *drafter) escaped(text string) string {
	runes := []rune(text)
	if len(runes) < 3 || runes[0] != '"' || strings.Contains(text, `\`) {
		return text
	}
	i := 1 + d.IntN(len(runes)-2)
	return fmt.Sprintf(oneOf(d, `%s\u%04x%s`, `%s\u%04X%s`), string(runes[:i]), runes[i], string(runes[i+1:]))
}

// lookalike returns a key that some decoder may take for the given one.
func (d *drafter) lookalike(key string) string {
	if strings.Contains(key, `\`) {
		return key
	}
	return oneOf(d,
		strings.ToUpper(key),
		strings.ToUpper(key[:2])+key[2:],
		strings.NewReplacer("s", "\u017f", "k", "\u212a", "m", "M").Replace(key),
		strings.NewReplacer("_", "", "i", "\u0131").Replace(key),
		key[:len(key)-1]+oneOf(d, `\u0000"`, ` "`, `\ud800"`),
	)
}
