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
		{named("audit_page", "Audits a page.\n\nNote: this tool reloads the page."), policy.Execute, `"reloads"`},
		{named("query", "Queries the store. It may insert rows."), policy.Write, `"insert"`},
		{named("get_room", "Gets a room, creating a new one if needed."), policy.Write, `"creating"`},
		{named("find_user", "Finds a user. If there is no match, one is created."), policy.Write, `"one is created"`},
		{named("get_lock", "Acquire an advisory lock"), policy.Write, `"Acquire an advisory lock"`},
		{named("dig", "Excavates the ground"), policy.Write, "unknown kind"},
		{with("get_mail", `"seen":{"type":"boolean","description":"Whether to mark them as read"}`), policy.Write, `"mark"`},

		{named("get_stop_times", "Stop times for a bus route"), policy.Read, ""},
		{named("search_files", "Start a search"), policy.Read, ""},
		{named("get_rule", "Get a rule. It triggers an alert when it matches."), policy.Read, ""},
		{named("get_file", "Get a file. The edit tool modifies a file. This never deletes it."), policy.Read, ""},
		{named("get_plan", "Get a plan. This modifies nothing."), policy.Read, ""},
		{named("list_roles", "List the roles which may delete a bucket."), policy.Read, ""},
		{with("get_logs", `"unique":{"type":"boolean","description":"Remove duplicate lines"}`), policy.Read, ""},
		{named("get_report", "Get a report. Nothing is saved to disk."), policy.Read, ""},
		{named("list_searches", "List the saved searches in a folder."), policy.Read, ""},
		{named("get_page", "Get a page and format it as Markdown."), policy.Read, ""},
		{named("fetch", "Fetch a page and convert it to Markdown."), policy.Read, ""},
	})
}
