package policy_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

func TestDocumentKeepsEveryField(t *testing.T) {
	sample := testenv.Sample(t, "policy-v1.json")
	written, err := parsed(t, string(sample)).Document().JSON()
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(written))
	assert.Contains(t, string(written), "[a-z <>]", "no escapes for HTML")
}

func TestDocumentKeepsOrderAndExactNumbers(t *testing.T) {
	const text = `{"$schema":"s","version":"1","default":"deny","tools":{"z*":{"deny_if":[{"conditions":[]}]},` +
		`"a*":{"require":[{"conditions":[{"path":"args.n","op":"eq","value":9007199254740993}]}]}}}`
	var doc policy.Document
	require.NoError(t, json.Unmarshal([]byte(text), &doc))
	written, err := json.Marshal(doc)
	require.NoError(t, err)
	assert.Equal(t, text, string(written))
}

func TestUnmarshalIsStrict(t *testing.T) {
	var config struct{ Policy policy.Document }
	err := json.Unmarshal([]byte(`{"Policy": `+denying(`"hied": ["a"]`)+`}`), &config)
	assert.ErrorContains(t, err, `did you mean "hide"`)
}

func TestCompileChecksAsParseDoes(t *testing.T) {
	rule := func(r policy.Rule) policy.Document {
		return policy.Document{Version: policy.Version, Default: policy.Deny, Tools: policy.Tools{{Name: "t", Rule: r}}}
	}
	twice := rule(policy.Rule{})
	twice.Tools = append(twice.Tools, twice.Tools...)
	for want, doc := range map[string]policy.Document{
		`"version" must be "1"`:     {Default: policy.Deny},
		`"default" must be "allow"`: {Version: policy.Version, Default: policy.Hide},
		`"t" is repeated`:           twice,
		`"max" is missing`:          rule(policy.Rule{RateLimit: &policy.RateLimit{Window: "hour"}}),
		`cannot be written as JSON`: rule(policy.Rule{RateLimit: &policy.RateLimit{Max: "ten", Window: "hour"}}),
		`needs "tools" or`:          {Version: policy.Version, Default: policy.Deny, Restrictions: []policy.Restriction{{Tools: []string{}}}},
	} {
		_, err := doc.Compile()
		var invalid *policy.LoadError
		require.ErrorAs(t, err, &invalid, want)
		assert.Contains(t, invalid.Faults[0].Message, want)
		assert.Zero(t, invalid.Faults[0].Line)
	}
}

func TestDocumentIsACopy(t *testing.T) {
	p := parsed(t, denying(`"hide": ["a"]`))
	doc := p.Document()
	doc.Hide[0] = "b"
	derived, err := doc.Compile()
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, p.Document().Hide)
	assert.NotEqual(t, p.Digest(), derived.Digest())
}

func TestZeroPolicyHasNoDocument(t *testing.T) {
	for _, p := range []*policy.Policy{nil, {}} {
		assert.Zero(t, p.Document())
		assert.Empty(t, p.Digest())
		assert.Empty(t, p.Lint())
	}
}

func TestSchemaDescribesEveryField(t *testing.T) {
	root, faults := document.Parse(policy.JSONSchema())
	require.Empty(t, faults)
	everyNode(root, "", func(node *document.Node, pointer string) {
		properties := node.Get("properties")
		if properties == nil {
			return
		}
		assert.Equal(t, "false", node.Get("additionalProperties").Text, pointer)
		for _, field := range properties.Members {
			described := field.Value
			if described.Get("description") == nil {
				described = root.At(described.Get("$ref").Text[1:])
			}
			assert.NotNil(t, described.Get("description"), "%s in %s", field.Name, pointer)
		}
	})
	for _, field := range root.At("/$defs/rule/properties").Members {
		assert.NotNil(t, root.At("/$defs/restriction/properties/"+field.Name), "a restriction has every field of a rule")
	}
}
