package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const witnessTime = "2006-01-02 15:04"

// aMonday is when a witness is, as far as its scene does not say.
var aMonday = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

func jsonOf(value any) json.RawMessage {
	raw, _ := marshal(value) // All that is given has been read as JSON.
	return raw
}

// witnessOf returns the call in a scene, without its result.
func (t *terms) witnessOf(scene analysis.Scene) *Witness {
	w := &Witness{Kind: t.kind, Tool: t.nameIn(scene), Arguments: emptyObject}
	if t.definition == nil {
		w.Category = t.category
	}
	if args, isObject := scene.At(jsonpath.Args).(map[string]any); isObject && t.kind != KindResource {
		w.Arguments = jsonOf(args)
	}
	w.Caller.Grant, _ = scene.At(jsonpath.Grant).(string)
	w.Caller.Claims, _ = scene.At(jsonpath.Claims).(map[string]any)
	scopes, _ := scene.At(jsonpath.Scopes).([]any)
	for _, scope := range scopes {
		text, _ := scope.(string)
		w.Caller.Scopes = append(w.Caller.Scopes, text)
	}
	w.History = membersAt(scene, jsonpath.History, wholeNumberIn)
	w.Facts = membersAt(scene, jsonpath.Facts, jsonOf)
	for _, setting := range scene {
		for _, name := range setting.SeenIn {
			if w.Remembered == nil {
				w.Remembered = map[string][]string{}
			}
			for _, value := range setting.Values {
				w.Remembered[name] = append(w.Remembered[name], fmt.Sprint(analysis.Decode(value)))
			}
		}
		if setting.Path.Root.OfTime() {
			w.Time = timeIn(scene).Format(witnessTime)
		}
	}
	return w
}

func membersAt[T any](scene analysis.Scene, root jsonpath.Root, convert func(any) T) (converted map[string]T) {
	members, _ := scene.At(root).(map[string]any)
	for name, value := range members {
		if converted == nil {
			converted = map[string]T{}
		}
		converted[name] = convert(value)
	}
	return converted
}

func wholeNumberIn(value any) int64 {
	number, _ := value.(json.Number)
	n, _ := number.Int64() // Anything else is 0.
	return max(n, 0)
}

func timeIn(scene analysis.Scene) time.Time {
	at := func(root jsonpath.Root) int { return int(wholeNumberIn(scene.At(root))) }
	day := aMonday.AddDate(0, 0, max(at(jsonpath.Weekday), 1)-1)
	date, _ := scene.At(jsonpath.Date).(string)
	if given, err := time.Parse(time.DateOnly, date); err == nil {
		day = given
	}
	return day.Add(time.Duration(at(jsonpath.Hour))*time.Hour + time.Duration(at(jsonpath.Minute))*time.Minute)
}

// nameIn returns a name of the class that is as near as it can be to the scene's.
func (s *subject) nameIn(scene analysis.Scene) string {
	wanted, given := scene.At(jsonpath.Tool).(string)
	if args, _ := scene.At(jsonpath.Args).(map[string]any); !given && s.kind == KindResource {
		wanted, given = args["uri"].(string)
	}
	if !given || s.Exact {
		return s.Name
	}
	for _, name := range [...]string{wanted, s.Name + wanted, wanted + s.Name} {
		if !slices.ContainsFunc(s.Patterns, func(pattern string) bool { return !match.CompileGlob(pattern).Match(name) }) && match.ValidName(name) {
			return name
		}
	}
	return s.Name
}

func resultOf(scene analysis.Scene) json.RawMessage {
	const mostBytes = 16 << 20
	text, _ := scene.At(jsonpath.ResultText).(string)
	result := map[string]any{"content": []any{map[string]any{"type": "text", "text": text}}}
	if data := scene.At(jsonpath.ResultData); data != nil {
		result["structuredContent"] = data
	}
	if scene.At(jsonpath.ResultIsError) == true {
		result["isError"] = true
	}
	raw := jsonOf(result)
	if lacking := int(wholeNumberIn(scene.At(jsonpath.ResultBytes))) - len(raw); lacking > 0 && lacking < mostBytes {
		block := rawjson.Object(rawjson.Field{Name: "type", Value: rawjson.Quote("text")}, rawjson.Field{Name: "text", Value: rawjson.Quote(text + strings.Repeat(".", lacking))})
		return rawjson.Edit(raw, rawjson.Field{Name: "content", Value: rawjson.Array([]json.RawMessage{block})})
	}
	return raw
}

func (w *Witness) call() Call {
	return Call{Kind: w.Kind, Tool: w.Tool, Arguments: w.Arguments, Caller: Caller{Grant: w.Caller.Grant, Scopes: w.Caller.Scopes, Claims: w.Caller.Claims}}
}

// factsOf returns what a host would tell the policy around a witness.
func (e *edition) factsOf(w *Witness) Facts {
	facts := Facts{Reserves: true, Detectors: e.detectors, History: map[string]int64{}, Host: map[FactKey]any{}}
	for name := range e.histories {
		facts.History[name] = w.History[name]
	}
	for _, name := range e.factNames {
		facts.Host[FactKey{Name: name}] = analysis.Decode(string(w.Facts[name]))
	}
	// Only the name of the zone is checked, and only the clock on the wall is read.
	facts.Time, _ = time.ParseInLocation(witnessTime, cmp.Or(w.Time, aMonday.Format(witnessTime)), time.FixedZone(e.timezone, 0))
	tool := e.analyst.tools[w.Tool]
	facts.Definitions = map[string]*Definition{w.Tool: cmp.Or(w.Definition, tool.Definition)}
	facts.Categories = map[string]Category{w.Tool: cmp.Or(w.Category, tool.Category)}
	return facts
}

// decide returns what the policy makes of a witness, as a guard with empty
// counters would, and of its result. The code is Unavailable if the witness lacks something.
func (e *edition) decide(w *Witness) (ofCall, ofResult Code) {
	call, facts := w.call(), e.factsOf(w)
	d := e.withAnswers(w, &facts, func() Decision { return e.Evaluate(call, facts) })
	if slices.ContainsFunc(d.Charges, func(c Charge) bool { return c.exceeded() != nil }) {
		return RateLimited, ""
	}
	if w.Result != nil && freedom(d.Code) > 0 {
		judge := func() Decision { return d.JudgeResult(call, facts, Response{Result: w.Result}).Decision }
		return d.Code, e.withAnswers(w, &facts, judge).Code
	}
	return d.Code, ""
}

// withAnswers decides again until nothing in the decision is a guess.
func (e *edition) withAnswers(w *Witness, facts *Facts, decide func() Decision) Decision {
	const mostRounds = 32
	facts.Seen = map[ratelimit.Key]map[ratelimit.Hash]ratelimit.Presence{}
	for name, texts := range w.Remembered {
		if set, err := e.ValueSet(name, "", w.call().Caller, texts...); err == nil {
			facts.Seen[set.Key] = map[ratelimit.Hash]ratelimit.Presence{}
			for _, value := range set.Keep {
				facts.Seen[set.Key][value] = ratelimit.Present
			}
		}
	}
	for range mostRounds {
		d, learnt := decide(), false
		for _, name := range d.MissingTools {
			if tool, known := e.analyst.tools[name]; known && facts.Definitions[name] == nil {
				facts.Definitions[name], facts.Categories[name], learnt = tool.Definition, tool.Category, true
			}
		}
		for _, set := range d.Values {
			for _, lookup := range set.Lookups {
				if facts.Seen[set.Key] == nil {
					facts.Seen[set.Key] = map[ratelimit.Hash]ratelimit.Presence{}
				}
				if facts.Seen[set.Key][lookup.Value] == 0 {
					facts.Seen[set.Key][lookup.Value], learnt = ratelimit.Absent, true
				}
			}
		}
		if !learnt {
			return d
		}
	}
	return Decision{Code: Unavailable}
}

// freedom orders what can become of a call.
func freedom(code Code) int {
	switch code {
	case "":
		return 2
	case ApprovalRequired, Withheld:
		return 1
	default:
		return 0
	}
}

// isLooser evaluates a witness under both policies, and notes their answers in it.
func (q *inquiry) isLooser(w *Witness) bool {
	before, beforeResult := q.tight.decide(w)
	after, afterResult := q.loose.decide(w)
	if w.Result != nil && freedom(before) >= freedom(after) && freedom(after) > 0 {
		before, after = beforeResult, afterResult
	} else {
		w.Result = nil
	}
	w.Before, w.After = before, after
	return freedom(after) > freedom(before) && before != Unavailable && before != RateLimited && !q.differsInZone()
}

// isAdmitted reports whether the looser policy lets a call through, if only to an approver.
func (q *inquiry) isAdmitted(w *Witness) bool {
	code, _ := q.loose.decide(w)
	return freedom(code) > 0
}

// differsInZone reports whether one time on the wall is two for the rules in
// force. The offsets of zones are the host's to know.
func (q *inquiry) differsInZone() bool {
	readsTime := func(r *rule) bool {
		return r.forwards != nil || slices.ContainsFunc(r.entries(), func(en entry) bool {
			return slices.ContainsFunc(en.conditions, func(c *condition) bool { return c.path.Root.OfTime() || c.from != nil && c.from.Root.OfTime() })
		})
	}
	tight, loose := q.tight, q.loose
	return tight.timezone != loose.timezone && tight.readsTime && loose.readsTime && tight.firstRule(readsTime) != nil && loose.firstRule(readsTime) != nil
}
