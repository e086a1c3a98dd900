package classify_test

import (
	"testing"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func TestAReadThatAlsoChangesSomething(t *testing.T) {
	with := func(name, properties string) classify.Tool {
		return classify.Tool{Name: name, InputSchema: schemaOf(properties)}
	}
	check(t, []example{
		{named("get_mail", "Get new mail. It is marked as read."), policy.Write, `"is marked as"`},
		{named("get_report", "Get a report. The PDF is saved to a local file."), policy.Write, `"saved to a local file"`},
		{named("verify_email", "Verify an address, marking it verified."), policy.Write, `"marking"`},
		{named("scan_library", "Scan for new files and add them."), policy.Write, `"add"`},
		{named("todo_list", "Add, update or remove items."), policy.Destructive, "remove"},
		{with("get_console", `"clear":{"type":"boolean"}`), policy.Write, `"clear"`},
		{with("get_page", `"target":{"type":"string","description":"The path to save the page to"}`), policy.Write, `"path to save"`},
		{with("fetch", `"method":{"type":"string","description":"GET or DELETE"}`), policy.Destructive, `"DELETE"`},

		{named("get_report", "Get a report. Nothing is saved to disk."), policy.Read, ""},
		{named("list_searches", "List the saved searches in a folder."), policy.Read, ""},
		{named("get_page", "Get a page and format it as Markdown."), policy.Read, ""},
		{named("fetch", "Fetch a page and convert it to Markdown."), policy.Read, ""},
	})
}
