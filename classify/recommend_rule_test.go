package classify_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func TestMisleadingDefinitions(t *testing.T) {
	const query = `"query": {"type": "string"}`
	for _, c := range []struct {
		name, description, properties string
		want                          policy.Category
	}{
		{"deploy__list_sites", "", "", policy.Read},
		{"deploy__status", "Gets the state of a site", "", policy.Read},
		{"search__upload_file", "", "", policy.Write},
		{"delete__list_items", "Lists items", "", policy.Destructive},
		{"protect_get_camera", "Returns one camera", "", policy.Read},
		{"close_search_leads", "Search for leads in Close", "", policy.Read},
		{"set_list_price", "Returns the new price", "", policy.Write},
		{"create_list_item", "Returns the item", "", policy.Write},

		{"query", "Query the Snowflake warehouse", query, policy.Execute},
		{"query", "Query the Snowflake warehouse. Read-only.", query, policy.Read},
		{"query_db", "Query the database", query, policy.Execute},
		{"query_database", "Query a database of pages", `"filter": {"type": "object"}`, policy.Read},
		{"query", "Semantic query of the database", query, policy.Read},
		{"get_query_plan", "Gets the plan from BigQuery", query, policy.Read},

		{"get_logs", "", `"filename": {"description": "File name to save the logs to"}`, policy.Write},
		{"get_logs", "", `"path": {"description": "Where the report will be written"}`, policy.Write},
		{"get_logs", "", `"output_csv_path": {}`, policy.Write},
		{"get_logs", "", `"options": {"properties": {"outputFile": {}}}`, policy.Write},
		{"get_logs", "", `"path": {"description": "Folder in which the logs are stored"}`, policy.Read},
		{"get_logs", "", `"output_format": {}`, policy.Read},

		{"load_rom", "Load a ROM file", "", policy.Write},
		{"load_page", "Loads a page and returns its text", "", policy.Read},
		{"open_nodes", "Open nodes in the knowledge graph", "", policy.Read},
		{"handle_alerts", "List, get, and manage alerts", "", policy.Write},

		{"schedule_transaction", "", "", policy.Financial},
		{"update_scheduled_transaction", "Update a scheduled transaction", "", policy.Financial},
		{"create_booking", "Create a hotel booking", "", policy.Financial},
		{"reserve_car_rental", "", "", policy.Financial},
		{"book_meeting", "Book a meeting", "", policy.Write},
	} {
		got := classify.Classify(classify.Tool{Name: c.name, Description: c.description, InputSchema: json.RawMessage(`{"properties": {` + c.properties + `}}`)})
		assert.Equal(t, c.want, got.Category, "%v: %s", c, got.Evidence)
	}
}

func TestDestructiveHintAloneHidesNoToolThatSaysOtherwise(t *testing.T) {
	for _, c := range []struct {
		name, description string
		plain, readOnly   policy.Action
	}{
		{"browser_click", "Perform click on a web page", "", policy.Hide},
		{"create_comment", "Create a comment", "", policy.Hide},
		{"post_search", "Search by title", "", policy.RequireApproval},
		{"update_page", "Update a page", policy.RequireApproval, policy.Hide},
		{"create_index", "Create an index. Set force to overwrite one.", policy.RequireApproval, policy.Hide},
		{"browser_evaluate", "Evaluate JavaScript on the page", policy.RequireApproval, policy.Hide},
		{"stop_server", "Stop a server", policy.RequireApproval, policy.Hide},
		{"get_message", "Get a message. This is irreversible.", policy.Hide, policy.Hide},
		{"frobnicate", "", policy.Hide, policy.Hide},
		{"delete_page", "Delete a page", policy.Hide, policy.Hide},
	} {
		tools := []*policy.Definition{toolSaying(t, c.name, c.description, "annotations", map[string]bool{"destructiveHint": true})}
		rule := classify.Recommend(tools).Tools[0].Rule
		assert.Equal(t, c.plain, rule.Action, c.name)
		assert.Equal(t, c.plain == "", len(rule.Limits) > 0, c.name)
		assert.Equal(t, c.readOnly, classify.Recommend(tools, classify.ReadOnly()).Tools[0].Rule.Action, c.name)
		assert.Equal(t, policy.Destructive, classify.Classify(classify.ToolOf(tools[0])).Category)
	}
}

func TestAReadWithAnOutputPathIsAllowedWithoutIt(t *testing.T) {
	const properties = `"properties": {"level": {}, "filename": {"type": "string", "description": "File name to save the messages to."}}`
	tools := []*policy.Definition{
		toolSaying(t, "get_messages", "Returns all messages", "inputSchema", json.RawMessage(`{`+properties+`}`)),
		toolSaying(t, "GET_MESSAGES", "Returns all messages", "inputSchema", json.RawMessage(`{"properties": {"out-file": {}}}`)),
		toolSaying(t, "get_dump", "Returns all messages", "inputSchema", json.RawMessage(`{"required": ["filename"], `+properties+`}`)),
	}
	doc := classify.Recommend(tools, classify.ReadOnly())
	p, err := doc.Compile()
	require.NoError(t, err)
	allowed := func(tool, arguments string) bool {
		return p.Evaluate(policy.Call{Tool: tool, Arguments: json.RawMessage(arguments)}, policy.Facts{}).Allowed()
	}
	assert.True(t, allowed("get_messages", `{"level": "error"}`))
	for _, arguments := range []string{`{"filename": "a"}`, `{"FileName": "a"}`, `{"filename": ["a"]}`, `{"out-file": "a"}`} {
		assert.False(t, allowed("get_messages", arguments), arguments)
	}
	assert.False(t, allowed("get_dump", `{}`))
}

func TestAPinnedPolicyDoesNotShowALaterTool(t *testing.T) {
	doc := classify.Recommend([]*policy.Definition{toolSaying(t, "get_time", "")}, classify.PinDefinitions())
	p, err := doc.Compile()
	require.NoError(t, err)
	assert.False(t, p.Lists("added_later", policy.Caller{}, policy.Facts{}))
}
