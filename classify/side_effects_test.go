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
		{named("verify_email", "Verify an address, marking it verified."), policy.Write, `"marking it verified"`},
		{named("scan_library", "Scan for new files and add them."), policy.Write, `"add them"`},
		{named("todo_list", "Add, update or remove items."), policy.Destructive, "remove"},
		{with("get_console", `"clear":{"type":"boolean"}`), policy.Write, `"clear"`},
		{with("get_page", `"target":{"type":"string","description":"The path to save the page to"}`), policy.Write, `"path to save"`},
		{with("fetch", `"method":{"type":"string","description":"GET or DELETE"}`), policy.Destructive, `"DELETE"`},
		{named("audit_page", "Audits a page.\n\nNote: this tool reloads the page."), policy.Execute, `"reloads the page"`},
		{named("query", "Queries the store. It may insert rows."), policy.Write, `"insert rows"`},
		{named("get_room", "Gets a room, creating a new one if needed."), policy.Write, `"creating a new one"`},
		{named("find_user", "Finds a user. If there is no match, one is created."), policy.Write, `"one is created"`},
		{named("get_lock", "Acquire an advisory lock"), policy.Write, `"Acquire an advisory lock"`},
		{named("dig", "Excavates the ground"), policy.Write, "unknown kind"},
		{with("get_mail", `"seen":{"type":"boolean","description":"Whether to mark them as read"}`), policy.Write, `"mark them"`},
		{named("check_rules", "Evaluates the rules and sends notifications."), policy.Write, `"sends notifications"`},
		{named("analyze_app", "Analyzes an app. Installs it on a phone."), policy.Execute, `"Installs it"`},
		{named("compare", "Compares two images. If there is no baseline, saves the first."), policy.Write, `"saves the first"`},
		{named("verify", "Asks the host to verify a name and activates it."), policy.Write, `"activates it"`},
		{named("measure", "Measures latency by deploying probes."), policy.Execute, `"deploying probes"`},
		{named("get_mail", "Gets mail that is new and marks it."), policy.Write, `"marks it"`},
		{named("get_ride", "Finds a ride. Charges your card."), policy.Financial, `"Charges your card"`},
		{named("view_shop", "Rerolls the shop."), policy.Write, "unknown kind"},
		{named("check_sessions", "Removes stale sessions."), policy.Destructive, "Removes"},
		{named("check_and_mend", ""), policy.Write, `"check_and_mend"`},
		{with("get_report", `"send_email":{"type":"boolean"}`), policy.Write, `"send_email"`},
		{named("download_attachment", "Downloads an attachment and returns its location."), policy.Write, "download"},
		{named("download_attachment", "Downloads an attachment. Does not return the content."), policy.Write, "download"},
		{named("download_attachment", "Saves an attachment to disk. Returns its content too."), policy.Write, ""},
		{with("get_dump", `"folder":{"type":"string","description":"The folder to download into"}`), policy.Write, "folder"},
		{with("get_report", `"target_file":{"type":"string","description":"The file that receives the report"}`), policy.Write, `"target_file"`},

		{named("download_attachment", "Downloads an attachment. Returns its content in base64."), policy.Read, ""},
		{with("get_asset", `"name":{"type":"string","description":"The file to download"}`), policy.Read, ""},
		{named("get_file", "Gets a file. Accepts a URL. Truncates long lines. Makes one API request."), policy.Read, ""},
		{named("get_forecast", "Calls the weather API."), policy.Read, ""},
		{named("search", "Supercharge your research!"), policy.Read, ""},
		{named("get_retention", "Gets the rule that says when logs will be deleted."), policy.Read, ""},
		{named("get_ids", "Gets ids for assigning an issue, updating a field or creating a page."), policy.Read, ""},
		{named("list_invoices", "Lists invoices by posting date."), policy.Read, ""},
		{with("list_apps", `"update_available":{"type":"boolean"}`), policy.Read, ""},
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
