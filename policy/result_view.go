package policy

import (
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// A resultView is a reply while it is judged. Each of its paths is worked out
// when a rule first reads it.
type resultView struct {
	*pendingResult
	raw           []byte
	protocolError bool

	isRead  bool
	failed  operator.Outcome
	message redact.Message
	roots   map[jsonpath.Root]cursor

	redacted   []byte
	redactions map[string]int
	charges    []Charge
}

func viewOf(reply Response) *resultView {
	if !rawjson.IsNull(reply.Error) {
		return &resultView{raw: reply.Error, protocolError: true, failed: operator.True}
	}
	return &resultView{raw: reply.Result}
}

func (v *resultView) read(meter *work.Meter) (err error) {
	if v.protocolError {
		v.message, err = redact.ReadError(v.raw, meter)
	} else if v.message, err = redact.ReadResult(v.raw, meter); err == nil {
		flag, given := v.message.Member("isError")
		if v.failed = operator.Of(string(flag) == "true"); given && !slices.Contains([]string{"true", "false", "null"}, string(flag)) {
			v.failed = operator.Undecidable // some clients convert "true" and 1
		}
	}
	v.isRead = err == nil
	return err
}

// isError reports whether the response says that the call failed, be it read or not.
func (v *resultView) isError() bool {
	if v.isRead || v.protocolError {
		return v.failed == operator.True
	}
	return string(rawjson.Member(v.raw, "isError")) == "true"
}

// holdsOutput reports whether a client could find a call's output in the message.
func (v *resultView) holdsOutput() bool {
	members := []string{"content", "structuredContent", "contents"}
	if _, typed := v.message.Member("resultType"); typed { // a request for sampling has messages too
		members = append(members, "messages")
	}
	return slices.ContainsFunc(members, func(name string) bool {
		value, given := v.message.Member(name)
		return given && string(value) != "null" && string(value) != "[]"
	})
}

// at returns the value of one of the result's roots. Before there is a result,
// none can be read.
func (v *resultView) at(root jsonpath.Root, meter *work.Meter) cursor {
	if v == nil {
		return cursor{unreadable: true}
	}
	if v.roots == nil {
		v.roots = map[jsonpath.Root]cursor{}
	}
	if _, known := v.roots[root]; !known {
		v.roots[root] = v.workOut(root, meter)
	}
	return v.roots[root]
}

func (v *resultView) workOut(root jsonpath.Root, meter *work.Meter) cursor {
	var raw []byte
	sure := true
	switch root {
	case jsonpath.ResultBytes:
		raw = strconv.AppendInt(nil, int64(len(v.raw)), 10)
	case jsonpath.ResultIsError:
		raw, sure = strconv.AppendBool(nil, v.failed == operator.True), v.failed != operator.Undecidable
	case jsonpath.ResultText:
		text, err := v.message.Text(meter)
		raw, sure = rawjson.Quote(string(text)), err == nil
	default:
		raw, sure = v.message.Data()
	}
	if sure = sure && meter.Spend(len(raw)/bytesReadPerStep); raw == nil || !sure {
		return cursor{unreadable: !sure}
	}
	var shapes []*arguments.Shape
	for _, call := range v.calls {
		for _, r := range call.rules {
			if !slices.Contains(shapes, r.result.shape) {
				shapes = append(shapes, r.result.shape)
			}
		}
	}
	value, err := (&arguments.Tree{Meter: meter}).Read(raw, shapes)
	return cursor{value: value, unreadable: err != nil}
}
