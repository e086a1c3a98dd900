package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"testing"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/policy"
)

// plantedResults are results with a place for any JSON value (%[1]s) or for a string (%[2]s).
var plantedResults = []string{
	`{"content":[{"type":"text","text":"first"},{"type":"text","text":%[2]s}]}`,
	`{"content":[{"type":"text","text":%[2]s}],"isError":true}`,
	`{"content":[{"type":"text","text":"a","_meta":{"k":%[1]s}}]}`,
	`{"content":[],"structuredContent":{"k":%[1]s}}`,
	`{"content":[],"_meta":{"k":%[1]s}}`,
	`{"content":[{"type":"resource","resource":{"uri":"a://b","text":%[2]s}}]}`,
	`{"content":[{"type":"resource","resource":{"uri":"a://b","text":"a","_meta":{"k":%[1]s}}}]}`,
	`{"content":[{"type":"resource_link","uri":"a://b","name":%[2]s}]}`,
	`{"content":[{"type":"resource_link","uri":"a://b","name":"a","description":%[2]s}]}`,
	`{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"text","text":%[2]s}]}`,
}

// bury returns JSON that holds text at some depth: as a value, as a key, or in a string that is JSON.
func bury(random *mathrand.Rand, text string) string {
	value := string(rawjson.Quote(text))
	if random.IntN(3) == 0 {
		value = "{" + value + ":1}"
	}
	for range random.IntN(4) {
		value = []string{"[1," + value + "]", `{"a":` + value + "}", string(rawjson.Quote(value))}[random.IntN(3)]
	}
	return value
}

// The SDK adapters encode a result, and decode what is left of it, so each place is tried on real servers.
func TestNoPlantedSecretPassesAnyAdapter(t *testing.T) {
	secret := "ghp_" + (rand.Text() + strings.ToLower(rand.Text()))[8:44]
	Each(t, func(t *testing.T, stack Stack) {
		random := mathrand.New(mathrand.NewPCG(3, 4))
		results := make(chan string, 1)
		raw := Start(t, stack, Config{
			Policy: worldPolicy(redactingTools),
			Official: func(server *mcp.Server) {
				server.AddTool(&mcp.Tool{Name: "leak", InputSchema: Tool{}.schema()}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					result := new(mcp.CallToolResult)
					return result, json.Unmarshal([]byte(<-results), result)
				})
			},
			MCPGo: func(server *mcpgoserver.MCPServer) {
				server.AddTool(mcpgotypes.NewTool("leak"), func(context.Context, mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
					result := new(mcpgotypes.CallToolResult)
					return result, json.Unmarshal([]byte(<-results), result)
				})
			},
		}).Raw(policy.Caller{})
		for i := range 3 * len(plantedResults) {
			value := bury(random, "use "+secret+" now")
			result := fmt.Sprintf(plantedResults[i%len(plantedResults)], value, rawjson.Quote(value))
			results <- result
			got := raw.Call("leak", `{}`).Last()
			require.NotContains(t, got, secret[4:], result)
			assert.Contains(t, got, "[REDACTED:secret]", result)
			assert.Nil(t, rawjson.Member([]byte(got), "error"), result)
		}
	})
}

func TestALogMessageOfACallIsRedacted(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		heard := make(chan struct{})
		progressSeen.Store(t.Name(), heard)
		server := Start(t, stack, Config{
			Policy: worldPolicy(redactingTools),
			Official: func(server *mcp.Server) {
				server.AddTool(&mcp.Tool{Name: "log", InputSchema: Tool{}.schema()}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{}, r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "error", Data: leak()}) //nolint:staticcheck // Servers still log.
				})
			},
			MCPGo: func(server *mcpgoserver.MCPServer) {
				mcpgoserver.WithLogging()(server)
				server.AddTool(mcpgotypes.NewTool("log"), func(ctx context.Context, _ mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
					defer awaitProgressSeen(t.Name())
					return mcpgotypes.NewToolResultText("done"), server.SendLogMessageToClient(ctx, mcpgotypes.NewLoggingMessageNotification("error", "", leak()))
				})
			},
		})
		var logged any
		client := server.Connect(ClientConfig{Logged: func(data any) { logged = data; close(heard) }})
		params := &mcp.CallToolParams{Name: "log"}
		if stack.Era == Modern {
			params.Meta = mcp.Meta{wire.MetaLogLevel: "debug"}
		} else {
			require.NoError(t, client.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "debug"})) //nolint:staticcheck // Servers still log.
		}
		require.True(t, client.Send(t.Context(), params).OK())
		select {
		case <-heard:
			assert.Equal(t, redacted, logged)
		case <-time.After(Patience):
			t.Fatal("nothing was logged")
		}
	})
}
