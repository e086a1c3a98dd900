// Package wire holds the words of MCP, and the one table of what its methods do.
// Its subpackages read and write the messages.
package wire

import "github.com/toolbailiff/bailiff/internal/wire/jsonrpc"

// The methods that the guard or the command looks at.
const (
	CallTool     = "tools/call"
	ListTools    = "tools/list"
	Initialize   = "initialize"
	Discover     = "server/discover"
	Listen       = "subscriptions/listen"
	Elicit       = "elicitation/create"
	Initialized  = "notifications/initialized"
	Cancelled    = "notifications/cancelled"
	ToolsChanged = "notifications/tools/list_changed"
	Acknowledged = "notifications/subscriptions/acknowledged"
)

// Keys of _meta.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
)

// Values of resultType.
const (
	ResultComplete      = "complete"
	ResultInputRequired = "input_required"
)

// Headers and media types of the HTTP transports.
const (
	HeaderSession = "Mcp-Session-Id"
	HeaderVersion = "Mcp-Protocol-Version"
	HeaderMethod  = "Mcp-Method"
	HeaderName    = "Mcp-Name"

	MediaJSON   = "application/json"
	MediaEvents = "text/event-stream"
)

// FirstModernRevision brought resultType and round trips, and took away the
// handshake, sessions and the server's own requests. Revisions are dates, so
// they compare as strings.
const FirstModernRevision = "2026-07-28"

// A Role is what the guard does with a method.
type Role uint8

// The roles. A method that is not in the table passes.
const (
	Passes Role = iota
	Runs        // it is judged and charged
	Lists       // its result is filtered
)

// A Method is a row of the table.
type Method struct {
	Role Role
	// Member holds the name of what is run, in the params, or the list, in the result.
	Member jsonrpc.Key
}

// Methods is the table.
var Methods = map[string]Method{
	CallTool:  {Runs, jsonrpc.Name},
	ListTools: {Lists, jsonrpc.Tools},
}
