package policy_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// unsaid lists all the calls on which the verdicts differ, because the schema
// does not say what zod does. docs/schemas.md explains them.
var unsaid = []string{
	`zod 3: anyCase {"value":"A"}`, `zod 4, draft-07: anyCase {"value":"A"}`, `zod 4, 2020-12: anyCase {"value":"A"}`,
	`zod 3: anyDomain {"value":"ann@localhost"}`,
	`zod 3: utc {"value":"2026-01-01T10:00:00+02:00"}`,
	`zod 3: local {"value":"2026-01-01T10:00:00"}`,
	`zod 3: stripped {"value":{"a":1}}`,
	`zod 4, 2020-12: url {"value":"example.com"}`, `zod 4, 2020-12: url {"value":"/path"}`,
	`zod 4, 2020-12: url {"value":""}`, `zod 4, 2020-12: url {"value":"http://exa mple.com"}`,
}

func TestValidateArgsGivesZodsVerdicts(t *testing.T) {
	output, err := testenv.Node(t, "zod-verdicts.mjs").Output()
	require.NoError(t, err)
	var types []struct {
		Generator, Name string
		Schema          json.RawMessage
		Calls           []struct {
			Arguments json.RawMessage
			Good      bool
		}
	}
	require.NoError(t, json.Unmarshal(output, &types))
	require.Greater(t, len(types), 150)

	p, verdicts := ruleForT(t, `"validate_args": true`), map[bool]string{true: "allow", false: "invalid_call /tools/t/validate_args"}
	differing, calls := []string{}, 0
	for _, c := range types {
		facts := factsWithSchema(t, string(c.Schema))
		assert.NoError(t, facts.Definitions["t"].CheckSchema(), "%s: %s", c.Generator, c.Name)
		for _, call := range c.Calls {
			d := p.Evaluate(callOf("t", string(call.Arguments)), facts)
			if verdictOf(d) != verdicts[call.Good] {
				differing = append(differing, fmt.Sprintf("%s: %s %s", c.Generator, c.Name, call.Arguments))
			}
			calls++
		}
	}
	assert.ElementsMatch(t, unsaid, differing)
	t.Logf("%d schemas, %d calls", len(types), calls)
}
