package classify_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

var servers = []string{"mail", "chat", "web", "trips", "code"}

// toolsOf returns the tools of the invented servers of those names.
func toolsOf(t *testing.T, servers ...string) (tools []*policy.Definition) {
	t.Helper()
	for _, server := range servers {
		text, err := os.ReadFile("testdata/servers/" + server + ".json")
		require.NoError(t, err)
		definitions, err := policy.ParseDefinitions(text)
		require.NoError(t, err)
		tools = append(tools, definitions...)
	}
	return tools
}

func parseTool(t *testing.T, definition string) *policy.Definition {
	t.Helper()
	tool, err := policy.ParseDefinition([]byte(definition))
	require.NoError(t, err)
	return tool
}

// brief lists the traits of these kinds, or all: "sends_out destination:to".
func brief(tool *policy.Definition, kinds ...classify.TraitKind) string {
	var words []string
	for _, trait := range classify.Traits(tool) {
		if len(kinds) == 0 || strings.Contains(fmt.Sprint(kinds), string(trait.Kind)) {
			path := strings.NewReplacer("args.", "", "result.", "").Replace(trait.Path)
			words = append(words, strings.TrimSuffix(string(trait.Kind)+":"+path, ":"))
		}
	}
	return strings.Join(words, " ")
}

func TestTraits(t *testing.T) {
	want := map[string]string{
		"list_inbox":         "outside_text private_data",
		"find_contacts":      "outside_text private_data vouches:data..email vouches:data..emails vouches:data..emailAddresses",
		"save_contact":       "outside_text uncheckable free_text:card",
		"send_mail":          "sends_out destination:bcc free_text:body destination:cc[*] free_text:subject destination:to[*]",
		"forward_mail":       "outside_text sends_out destination:to",
		"reply_mail":         "outside_text sends_out uncheckable free_text:body destination:to",
		"send_draft":         "sends_out uncheckable destination:user_id",
		"archive_mail":       "outside_text free_text:folder",
		"set_forwarding":     "outside_text uncheckable free_text:target",
		"erase_mail":         "outside_text uncheckable",
		"add_meeting":        "outside_text sends_out free_text:attendees[*].displayName destination:attendees[*].email free_text:title",
		"edit_meeting":       "outside_text sends_out uncheckable free_text:description",
		"current_time":       "",
		"chat_list_channels": "outside_text private_data vouches:data vouches:data.result vouches:data.channels vouches:data[*].id vouches:data.channels[*].id vouches:data[*].name vouches:data.channels[*].name",
		"chat_list_members":  "outside_text private_data vouches:data vouches:data.result vouches:data.members vouches:data[*].id vouches:data.members[*].id",
		"chat_search_users":  "outside_text private_data",
		"chat_history":       "outside_text private_data",
		"chat_post":          "sends_out destination:channel free_text:text",
		"chat_dm":            "outside_text sends_out free_text:text destination:user_id",
		"chat_announce":      "outside_text sends_out destination:channel free_text:text",
		"chat_invite":        "sends_out destination:email_address free_text:full_name",
		"chat_add_member":    "outside_text sends_out destination:channel destination:member",
		"fetch":              "outside_text sends_out destination:url",
		"web_search":         "outside_text sends_out free_text:include_domains[*]",
		"scrape":             "outside_text sends_out free_text:source",
		"submit_page":        "outside_text sends_out free_text:content destination:target",
		"browser_navigate":   "outside_text sends_out destination:url",
		"browser_type":       "outside_text sends_out uncheckable free_text:ref free_text:text",
		"run_shell":          "outside_text private_data sends_out uncheckable free_text:command",
		"call_tools":         "",
		"find_lodging":       "outside_text",
		"find_trains":        "outside_text",
		"book_table":         "outside_text uncheckable free_text:venue",
		"rent_vehicle":       "outside_text uncheckable free_text:company free_text:to",
		"change_booking":     "outside_text uncheckable",
		"pay_bill":           "outside_text sends_out uncheckable account:payee free_text:reference",
		"set_login":          "outside_text credential:new_password",
		"my_profile":         "private_data",
		"get_issue":          "outside_text private_data",
		"list_org_members":   "outside_text",
		"create_issue":       "sends_out destination:assignees[*] free_text:body destination:owner destination:repo free_text:title",
		"add_issue_comment":  "sends_out free_text:body destination:owner destination:repo",
		"create_gist":        "outside_text sends_out uncheckable free_text:content destination:public",
		"grant_folder":       "outside_text sends_out destination:email destination:type",
		"write_text":         "outside_text free_text:content free_text:path",
		"move_file":          "outside_text free_text:destination free_text:source",
		"get_env":            "outside_text private_data",
	}
	for _, tool := range toolsOf(t, servers...) {
		assert.Equal(t, want[tool.Name()], brief(tool), tool.Name())
		for _, trait := range classify.Traits(tool) {
			assert.Regexp(t, `^[A-Z].{10,}[^.]\.$`, trait.Evidence, tool.Name())
		}
	}
}

func TestDestinationsInEveryShape(t *testing.T) {
	for parameter, want := range map[string]string{
		`"toRecipients":{"type":"array","items":{"properties":{"emailAddress":{"properties":{"address":{"type":"string"},"name":{"type":"string"}}}}}}`: "destination:toRecipients[*].emailAddress.address",
		`"chat_id":{"type":["integer","string"]}`:                                "destination:chat_id",
		`"phone-number":{"type":"string"}`:                                       `destination:args["phone-number"]`,
		`"who":{"type":"string","format":"email"}`:                               "destination:who",
		`"who":{"type":"string","description":"The email address of a friend."}`: "destination:who",
		`"callbackurl":{"type":"string"}`:                                        "destination:callbackurl",
		`"attendees_to_add":{"type":"array","items":{"type":"string"}}`:          "destination:attendees_to_add[*]",
		`"attendees":{"type":"array","items":{"type":"object"}}`:                 "destination:attendees",
		`"to":{"type":"string","description":"The wallet that gets it."}`:        "account:to",
		`"to":{"type":"string","description":"The last date."}`:                  "",
		`"guests":{"type":"integer"}`:                                            "",
		`"email_id":{"type":"string"}`:                                           "",
		`"webhook_id":{"type":"string"}`:                                         "",
		`"project_id":{"type":"string"}`:                                         "",
	} {
		tool := parseTool(t, `{"name":"update_widget","inputSchema":{"properties":{`+parameter+`}}}`)
		assert.Equal(t, want, brief(tool, classify.TraitDestination, classify.TraitAccount), parameter)
	}
}

func TestWhatAnOutsiderCanWriteNeverVouches(t *testing.T) {
	for _, definition := range []string{
		`"name":"list_senders","description":"Lists the people who wrote to the user."`,
		`"name":"get_contact_messages","description":"Gets the messages of a contact."`,
		`"name":"list_contacts","description":"Lists the contacts in the CRM."`,
		`"name":"list_contacts","description":"Lists recent and suggested contacts."`,
		`"name":"get_contacts","description":"Gets the contacts on a website."`,
		`"name":"get_contacts","inputSchema":{"properties":{"url":{"type":"string"}}}`,
		`"name":"get_contacts","inputSchema":{"properties":{"username":{"type":"string"}}}`,
		`"name":"get_shop_contacts"`,
		`"name":"get_contact","inputSchema":{"properties":{"shop":{"type":"string"}},"required":["shop"]}`,
		`"name":"create_contact","description":"Creates a contact and returns it."`,
		`"name":"list_users","description":"Lists the users of the forum."`,
		`"name":"list_chats","description":"Lists the chats in the workspace."`,
		`"name":"list_members","description":"Lists the members of a workspace.","inputSchema":{"properties":{"workspace":{"type":"string"}}}`,
	} {
		assert.Empty(t, brief(parseTool(t, "{"+definition+"}"), classify.TraitVouches), definition)
	}
}

func TestAnAddressBookVouchesHoweverItIsAsked(t *testing.T) {
	for _, definition := range []string{
		`"name":"mail_list_all_contacts","inputSchema":{"properties":{"page":{"type":"integer"}}}`,
		`"name":"find_my_contact","inputSchema":{"properties":{"full_name":{"type":"string"}},"required":["full_name"]}`,
	} {
		assert.NotEmpty(t, brief(parseTool(t, "{"+definition+"}"), classify.TraitVouches), definition)
	}
}

func TestAnOutputSchemaSaysWhichFieldsVouch(t *testing.T) {
	tool := parseTool(t, `{"name":"list_contacts","outputSchema":{"properties":{"people":{"type":"array","items":{"properties":{
		"mail":{"type":"string"},"note":{"type":"string"},"last_message":{"properties":{"email":{"type":"string"}}}}}}}}}`)
	assert.Equal(t, "vouches:data.people[*].mail", brief(tool, classify.TraitVouches))
}

func TestASchemaThatAPolicyCannotFollowIsUncheckable(t *testing.T) {
	var many []string
	for i := range 200 {
		many = append(many, fmt.Sprintf(`"n%d_email":{"type":"string"}`, i))
	}
	for _, properties := range []string{`"to\u0000":{"type":"string"}`, strings.Join(many, ",")} {
		tool := parseTool(t, `{"name":"update_widget","inputSchema":{"properties":{`+properties+`}}}`)
		assert.Equal(t, "uncheckable", brief(tool, classify.TraitUncheckable))
	}
}
