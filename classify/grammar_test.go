package classify_test

import (
	"testing"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func taking(name, description, properties string, required ...string) classify.Tool {
	return classify.Tool{Name: name, Description: description, InputSchema: schemaOf(properties, required...)}
}

func TestADescriptionThatSaysNothingMakesNoRead(t *testing.T) {
	check(t, []example{
		{named("like_post", "Description not available"), policy.Write, ""},
		{named("LabelVersion", "A label is an alias for a version."), policy.Write, ""},
		{named("censor", "Censor profanities or other content in a video"), policy.Write, ""},
		{named("queue", "Manage the queue - get it or add tracks."), policy.Write, ""},
		{named("manage_alerts", "Monitor the alerts"), policy.Write, ""},
		{named("monitor_url", "Start monitoring a URL."), policy.Execute, `"Start monitoring`},
	})
}

func TestToolsGeneratedFromAnAPI(t *testing.T) {
	check(t, []example{
		{named("ListPatchBaselines", "Returns a list of the baselines."), policy.Read, ""},
		{named("HeadBucket", "You can use this operation to determine if a bucket exists."), policy.Read, ""},
		{named("TestPattern", "Tests whether a pattern matches an event."), policy.Read, ""},
		{named("DescribeInstances", "Queries the details of a PostgreSQL instance."), policy.Read, ""},
		{named("GetTrace", "Requests the summary of a trace."), policy.Read, ""},
		{named("reports_getCounts", "Invoke function getCounts"), policy.Read, ""},
		{named("get_ssl_setting", "SSL encrypts your visitor's connection."), policy.Read, ""},
		{named("export_jobs", "List export jobs."), policy.Read, ""},
		{named("drive_search", "Search files"), policy.Read, ""},
		{taking("DescribeSubnets", "Describes your subnets.", `"DryRun":{"type":"boolean"}`), policy.Read, ""},
		{taking("list_logs", "", `"method":{"enum":["GET","DELETE"],"description":"Filter by method"}`), policy.Read, ""},
		{taking("get_script", "", `"script":{"type":"string","description":"Name of the script"}`, "script"), policy.Read, ""},

		{named("list_add_members", "Adds members."), policy.Write, ""},
		{named("save_search", "Search to keep for later"), policy.Write, ""},
		{named("sync_contacts", "Fetch contacts from the CRM"), policy.Write, ""},
		{named("probe_site", "Test whether a site can be attacked"), policy.Execute, ""},
		{named("get_token", "Request a new token."), policy.Write, ""},
		{named("get_mail", "Acme deletes the mail."), policy.Destructive, ""},
		{taking("fetch_remote", "Fetch from the remote", `"dry_run":{"type":"boolean"}`), policy.Write, `"dry_run"`},
		{taking("neo4j_read", "Get data", `"query":{"type":"string"}`), policy.Execute, `"neo4j"`},
		{taking("get_chart", "", `"out":{"type":"string","description":"Where to put the PNG"}`), policy.Write, `"out"`},
	})
}

func TestAChangeThatIsNotTheToolsOwn(t *testing.T) {
	check(t, []example{
		{named("list_trash", "Lists the trash. Items will be deleted after 30 days."), policy.Read, ""},
		{named("list_keys", "Lists keys. When you open an account, a key will be created."), policy.Read, ""},
		{named("list_boards", "Lists boards. This endpoint will be removed in May."), policy.Read, ""},
		{named("list_limits", "Lists the limits in place for a branch."), policy.Read, ""},
		{named("get_export", "Describes a task that exports logs to a file."), policy.Read, ""},

		{named("get_secret", "Gets a secret. It will be deleted after 1 view."), policy.Write, ""},
		{named("get_mail", "Gets mail. When you call this, it will be marked."), policy.Write, ""},
		{named("screenshot", "A screenshot tool that saves to disk."), policy.Write, ""},
		{named("get_report", "Gets a report that is saved to a file."), policy.Write, ""},
	})
}
