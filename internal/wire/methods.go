package wire

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// A Role is what the guard does with a method.
type Role uint8

// The roles. A method that is not in the table passes.
const (
	Passes Role = iota
	Runs        // it is judged and charged
	Checks      // it is judged, and costs nothing
	Lists       // its result is filtered
)

// A Method is a row of the table.
type Method struct {
	Role Role
	Kind policy.Kind // a completion's is the one that it refers to
	// Member names what is asked for, in the params, or holds the list, in the result.
	Member jsonrpc.Key
	// ItemName is the member that names an item of the list.
	ItemName string
}

// Methods is the table.
var Methods = map[string]Method{
	CallTool:      {Runs, policy.KindTool, jsonrpc.Name, ""},
	ReadResource:  {Runs, policy.KindResource, jsonrpc.URI, ""},
	GetPrompt:     {Runs, policy.KindPrompt, jsonrpc.Name, ""},
	Subscribe:     {Checks, policy.KindResource, jsonrpc.URI, ""},
	Listen:        {Checks, policy.KindResource, jsonrpc.Notifications, ""},
	Complete:      {Checks, policy.KindPrompt, jsonrpc.Ref, ""},
	ListTools:     {Lists, policy.KindTool, jsonrpc.Tools, "name"},
	ListResources: {Lists, policy.KindResource, jsonrpc.Resources, "uri"},
	ListTemplates: {Lists, policy.KindResource, jsonrpc.ResourceTemplates, "uriTemplate"},
	ListPrompts:   {Lists, policy.KindPrompt, jsonrpc.Prompts, "name"},
}

// IsAboutTasks reports whether a method is a request or a notification about tasks,
// and so may carry a part of what their calls return.
func IsAboutTasks(method string) bool {
	return strings.HasPrefix(method, "tasks/") || strings.HasPrefix(method, "notifications/tasks")
}

// maxSubscriptions bounds the resources that one request may listen to.
const maxSubscriptions = 1024

// Calls returns what a request asks of a policy: one call, one for each resource
// that it listens to, or one for each way to read a completion. It leaves out those of a kind that is not
// governed, and reads no more of the request than that takes. An error means
// that a server might read the request in another way.
func Calls(method string, params []byte, caller policy.Caller, governs func(policy.Kind) bool) ([]policy.Call, error) {
	row, r := Methods[method], new(paramsReader)
	call := policy.Call{Kind: row.Kind, CheckOnly: row.Role == Checks, Caller: caller}
	switch {
	case method == Complete && (governs(policy.KindPrompt) || governs(policy.KindResource)):
		calls := r.completion(call, params)
		if r.fault == nil && !governs(calls[0].Kind) {
			return nil, nil
		}
		return calls, r.fault
	case method == Complete, row.Role != Runs && row.Role != Checks, !governs(row.Kind):
		return nil, nil
	case method == Listen:
		return r.subscriptions(call, params)
	default:
		if call.Tool = r.text(params, row.Member.String()); row.Kind != policy.KindResource {
			call.Arguments = r.member(params, "arguments")
		}
	}
	return []policy.Call{call}, r.fault
}

// A paramsReader keeps the first fault that it meets.
type paramsReader struct{ fault error }

func (r *paramsReader) fail(format string, args ...any) {
	if r.fault == nil {
		r.fault = fmt.Errorf(format, args...)
	}
}

func (r *paramsReader) member(object []byte, name string) []byte {
	value := rawjson.Member(object, name)
	if value == nil && rawjson.MayHave(object, name) {
		r.fail("the member %q is repeated, or spelt in another way", name)
	} else if !rawjson.IsNull(object) && !rawjson.IsObject(object) {
		r.fail("the member %q must be in an object", name)
	}
	return value
}

func (r *paramsReader) text(object []byte, name string) string {
	text, ok := rawjson.String(r.member(object, name))
	if !ok {
		r.fail("the request needs a %q that is a string", name)
	}
	return text
}

// completion takes a prompt's arguments to be those given so far, and the one
// that is being typed. If those given hold another value for that one, a server
// may use either, so there is a call for each.
func (r *paramsReader) completion(call policy.Call, params []byte) (calls []policy.Call) {
	switch ref := r.member(params, "ref"); r.text(ref, "type") {
	case "ref/resource":
		call.Kind, call.Tool = policy.KindResource, r.text(ref, "uri")
	case "ref/prompt":
		call.Tool = r.text(ref, "name")
		given, typed := r.member(r.member(params, "context"), "arguments"), r.member(params, "argument")
		name := r.text(typed, "name")
		if rawjson.IsNull(given) {
			given = []byte("{}")
		}
		value := r.member(typed, "value")
		if earlier := r.member(given, name); earlier != nil && !bytes.Equal(earlier, value) {
			call.Arguments = given
			calls = append(calls, call)
		}
		call.Arguments = rawjson.Edit(given, rawjson.Field{Name: name, Value: value})
	default:
		r.fail("a completion must refer to a prompt or a resource")
	}
	return append(calls, call)
}

func (r *paramsReader) subscriptions(call policy.Call, params []byte) (calls []policy.Call, err error) {
	list := r.member(r.member(params, "notifications"), "resourceSubscriptions")
	uris, ok := rawjson.Elements(list)
	for _, uri := range uris[:min(len(uris), maxSubscriptions)] {
		var isText bool
		call.Tool, isText = rawjson.String(uri)
		calls, ok = append(calls, call), ok && isText
	}
	if !ok && !rawjson.IsNull(list) || len(uris) > maxSubscriptions {
		r.fail("resourceSubscriptions must be a list of at most %d strings", maxSubscriptions)
	}
	return calls, r.fault
}
