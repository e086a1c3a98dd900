package mcpmw

import (
	"encoding/json"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	notePreface = "Note from the person who approved this call: "
	noteMetaKey = "bailiff/note"
)

// note returns what the approver wrote for the agent, if the reply can carry it.
func (a *admission) note() string {
	switch {
	case !a.adapter.judgesResults || a.call.CheckOnly:
	case a.consent != nil && a.consent.queued != nil:
		return a.consent.queued.Verdict.Note
	case a.state.continues():
		return a.state.Admitted.Note
	}
	return ""
}

// withNote returns a result or an error object with the approver's note, or as it
// is if it has no place for one.
func (t *Ticket) withNote(reply json.RawMessage, isError bool) json.RawMessage {
	var noted rawjson.Field
	switch {
	case !rawjson.IsObject(reply):
	case isError:
		if message, ok := rawjson.String(rawjson.Member(reply, "message")); ok {
			noted = rawjson.Field{Name: "message", Value: rawjson.Quote(message + "\n\n" + notePreface + t.note)}
		}
	case t.kind == policy.KindTool:
		var content []json.RawMessage
		if old := rawjson.Member(reply, "content"); old == nil || json.Unmarshal(old, &content) == nil {
			block := fmt.Appendf(nil, `{"type":"text","text":%s}`, rawjson.Quote(notePreface+t.note))
			noted = rawjson.Field{Name: "content", Value: rawjson.Array(append(content, block))}
		}
	default:
		// More contents would pass for the resource's data, and another message for the user's words.
		meta := rawjson.Member(reply, "_meta")
		if rawjson.IsNull(meta) {
			meta = []byte("{}")
		}
		noted = rawjson.Field{Name: "_meta", Value: rawjson.Edit(meta, rawjson.Field{Name: noteMetaKey, Value: rawjson.Quote(t.note)})}
	}
	if noted.Value == nil {
		return reply
	}
	return rawjson.Edit(reply, noted)
}
