package e2e

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

func TestApprovalNoteComesWithEveryKindOfReply(t *testing.T) {
	const (
		held = `{"action":"require_approval"}`
		note = "Note from the person who approved this call: Go on."
	)
	Each(t, func(t *testing.T, stack Stack) {
		queue := approval.NewQueue()
		approve := func(code policy.Code) {
			require.Equal(t, policy.ApprovalRequired, code)
			requests, err := queue.List(t.Context())
			require.NoError(t, err)
			for _, r := range requests {
				if r.Status == approval.Pending {
					decideOverHTTP(t, queue, r.ID, "approve", `{"note": "Go on."}`)
				}
			}
		}
		scenario{
			policy: `"default":"deny","tools":{"try":` + held + `},
				"resources":{"default":"deny","rules":{"repo://acme/*":` + held + `}},"prompts":{"default":"deny","rules":{"report":` + held + `}}`,
			options: []mcpmw.Option{mcpmw.WithApprovalQueue(queue)},
			library: true,
			run: func(w *world) {
				approve(w.client.Call("try", `{"end":"tool error"}`).Code)
				failed := w.client.Call("try", `{"end":"tool error"}`).Result
				assert.True(t, failed.IsError)
				assert.Equal(t, []mcp.Content{&mcp.TextContent{Text: "it failed"}, &mcp.TextContent{Text: note}}, failed.Content)

				approve(w.client.Call("try", `{"end":"protocol error"}`).Code)
				broken := w.client.Call("try", `{"end":"protocol error"}`)
				require.Error(t, broken.Err)
				assert.Contains(t, broken.Text, "it broke\n\n"+note)

				approve(w.read("repo://acme/readme").code)
				resource, err := w.client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "repo://acme/readme"})
				require.NoError(t, err)
				require.Len(t, resource.Contents, 1)
				assert.Equal(t, leak(), resource.Contents[0].Text)
				if stack.Adapter != InSDK || stack.SDK != MCPGo { // Its middleware for resources carries only the contents.
					assert.Equal(t, "Go on.", resource.Meta["bailiff/note"])
				}

				approve(w.prompt("report", "ops").code)
				prompt, err := w.client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "report", Arguments: map[string]string{"team": "ops"}})
				require.NoError(t, err)
				assert.Len(t, prompt.Messages, 1)
				assert.Equal(t, "Go on.", prompt.Meta["bailiff/note"])
			},
		}.play(t, stack)
	})
}
