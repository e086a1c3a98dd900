package classify_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

// What the policy stops is tested with real servers, in internal/test/e2e.

func TestContainOnlyAddsToTheRecommendation(t *testing.T) {
	tools := toolsOf(t, servers...)
	plain := classify.Recommend(tools, classify.TrustDomains("acme.example"))
	assert.Equal(t, classify.Recommend(tools), plain)
	assert.Empty(t, plain.Restrictions)
	contained := classify.Recommend(tools, classify.Contain())
	assert.Equal(t, plain.Tools, contained.Tools)
	for _, restriction := range contained.Restrictions {
		assert.NotEmpty(t, restriction.Description, restriction.Tools)
	}
}

func TestContainingPoliciesLintClean(t *testing.T) {
	for _, server := range append([]string{"terse"}, servers...) {
		tools := toolsOf(t, server)
		for _, more := range []classify.Option{classify.TrustDomains(), classify.TrustDomains("a.example", "b.example"), classify.ReadOnly()} {
			for _, warning := range classify.Lint(load(t, classify.Recommend(tools, classify.Contain(), more)), tools) {
				t.Errorf("%s: %v", server, warning)
			}
		}
	}
}

func TestAnyChoiceOfToolsGivesOnePolicyThatLoads(t *testing.T) {
	all := append(toolsOf(t, servers...), defineNames(t, "*", "get_*", "SEND_MAIL", "Current_Time")...)
	rapid.Check(t, func(t *rapid.T) {
		tools := rapid.SliceOfNDistinct(rapid.SampledFrom(all), 0, 6, rapid.ID).Draw(t, "tools")
		doc := classify.Recommend(tools, classify.Contain())
		load(t, doc)
		slices.Reverse(tools)
		require.Equal(t, doc, classify.Recommend(tools, classify.Contain()))
	})
}

func TestNamesThatDifferByCaseShareTheirChecks(t *testing.T) {
	tools := append(toolsOf(t, "mail"), defineNames(t, "SEND_MAIL", "FIND_CONTACTS", "CURRENT_TIME")...)
	doc := classify.Recommend(tools, classify.Contain())
	assert.Empty(t, slices.DeleteFunc(doc.Restrictions[0].Except, func(name string) bool { return name != "current_time" }))
	assert.False(t, vouchesForContacts(doc))
	for _, r := range doc.Restrictions {
		assert.Equal(t, slices.Contains(r.Tools, "send_mail"), slices.Contains(r.Tools, "SEND_MAIL"), r.Description)
	}
}

func vouchesForContacts(doc policy.Document) bool {
	return slices.ContainsFunc(doc.Restrictions, func(r policy.Restriction) bool {
		return len(r.Remembers) > 0 && r.Remembers[0].History == "contacts"
	})
}

func TestContactsWhoSignThemselvesUpAreNotVouchedFor(t *testing.T) {
	tools := toolsOf(t, "mail")
	assert.True(t, vouchesForContacts(classify.Recommend(tools, classify.Contain())))
	doc := classify.Recommend(append(tools, defineNames(t, "list_leads")...), classify.Contain())
	assert.False(t, vouchesForContacts(doc))
	assert.Contains(t, doc.Description, `"find_contacts" vouches for nobody`)
}

func TestAListOfChannelsVouchesOnlyInAWorkspace(t *testing.T) {
	remembersNames := func(names ...string) bool {
		_, ok := classify.Recommend(defineNames(t, names...), classify.Contain()).History["names"]
		return ok
	}
	assert.True(t, remembersNames("list_channels", "get_workspace"))
	assert.False(t, remembersNames("list_channels", "get_video"))
	assert.False(t, remembersNames("list_forum_users", "get_workspace"))
	assert.False(t, remembersNames("list_users", "get_workspace", "list_tickets"))
}

func TestOnlyADomainIsTrusted(t *testing.T) {
	tools := toolsOf(t, "mail")
	doc := classify.Recommend(tools, classify.Contain(), classify.TrustDomains("", "com", ".*"))
	assert.Equal(t, classify.Recommend(tools, classify.Contain()).History, doc.History)
	assert.Contains(t, doc.Description, `"com" is not a domain`)
}
