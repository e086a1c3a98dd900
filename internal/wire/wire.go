// Package wire holds the words of MCP, and the one table of what its methods do.
// Its subpackages read and write the messages.
package wire

// The methods that the guard or the command looks at.
const (
	CallTool         = "tools/call"
	ListTools        = "tools/list"
	ReadResource     = "resources/read"
	Subscribe        = "resources/subscribe"
	ListResources    = "resources/list"
	ListTemplates    = "resources/templates/list"
	GetPrompt        = "prompts/get"
	ListPrompts      = "prompts/list"
	Complete         = "completion/complete"
	TaskResult       = "tasks/result"
	ListTasks        = "tasks/list"
	Initialize       = "initialize"
	Listen           = "subscriptions/listen"
	Discover         = "server/discover"
	Elicit           = "elicitation/create"
	Initialized      = "notifications/initialized"
	Cancelled        = "notifications/cancelled"
	ToolsChanged     = "notifications/tools/list_changed"
	ResourcesChanged = "notifications/resources/list_changed"
	ResourceUpdated  = "notifications/resources/updated"
	PromptsChanged   = "notifications/prompts/list_changed"
	Acknowledged     = "notifications/subscriptions/acknowledged"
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
	ResultTask          = "task"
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

// MaxListTTL is the longest that a client is told to keep a filtered list, in
// milliseconds. One that does not listen for changes learns of a new policy by then.
const MaxListTTL = 30_000

// FirstModernRevision brought resultType and round trips, and took away the
// handshake, sessions and the server's own requests. Revisions are dates, so
// they compare as strings.
const FirstModernRevision = "2026-07-28"
