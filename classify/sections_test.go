package classify_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func TestARecommendationAllowsOnlyTheResourcesAndPromptsThatAreListed(t *testing.T) {
	resources := []string{"docs://guide", "repo://acme/{repo}/{+path}{?ref}", "{+uri}", "glob://*"}
	p := load(t, classify.Recommend(nil, classify.Offering(resources, []string{"review", "*"})))
	assert.Empty(t, classify.Lint(p, nil))
	allows := func(kind policy.Kind, name string) bool {
		return p.Evaluate(policy.Call{Kind: kind, Tool: name}, policy.Facts{}).Allowed()
	}
	for uri, want := range map[string]bool{
		"docs://guide": true, "repo://acme/shop/src/a.go": true, "repo://other/shop/a.go": false, "file:///etc/passwd": false, "glob://a": false,
	} {
		assert.Equal(t, want, allows(policy.KindResource, uri), uri)
	}
	assert.True(t, allows(policy.KindPrompt, "review"))
	assert.False(t, allows(policy.KindPrompt, "other"))

	for i := range 100 {
		resources = append(resources, fmt.Sprint("file:///srv/", i))
	}
	assert.Equal(t, policy.Tools{{Name: "docs://guide"}, {Name: "file:///srv/*"}, {Name: "repo://acme/*"}},
		classify.Recommend(nil, classify.Offering(resources, nil)).Resources.Rules)
}
