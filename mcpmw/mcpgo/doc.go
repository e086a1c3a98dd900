// Package mcpgo puts a guard in front of a server built on
// github.com/mark3labs/mcp-go.
//
// # Your hooks, filters and middleware
//
//   - List hooks also see the lists that the guard fetches.
//   - Middleware that was added before [Protect] also runs for refused calls, so it
//     must leave the work to next. The refusal replaces any answer of its own. If
//     it calls next again, or with a new CallToolRequest, that is judged and
//     charged as a further call.
//   - The tool "(refused by policy)" carries the refusals of task tools and unknown
//     names. Your filters and middleware see it. If a filter drops it, those calls
//     get mcp-go's "not found" error, as do calls to any tool that a filter drops.
//   - WithOutputSchemaValidation sees the redacted result, and may turn it into an
//     error.
//
// # What to know about this SDK
//
//   - Hooks cannot fail, so a refused list goes out empty, with the violation in
//     its _meta. Likewise, a refused subscriptions/listen ends at once with nothing
//     acknowledged.
//   - A list's ttlMs is 0, whatever WithCacheHints says, unless a hook of yours has
//     set it.
//   - The guard is not told when you replace a tool. The old definition counts
//     until the next list, or until it is 30 seconds old.
//   - A refused call that asks for a task gets a JSON-RPC error, since its client
//     could not read a tool's result.
//   - The result of a tool from AddTaskTool passes no middleware, so the call is
//     refused if a rule reads its result. An ordinary tool that runs as a task is
//     judged.
//   - Under a redact rule the handler gets a stand-in for its session, which
//     redacts notifications and questions until the handler returns.
//     SendNotificationToSpecificClient and SendNotificationToAllClients are not
//     redacted.
//   - mcp-go accepts session ids that it never gave out. A session that this
//     process did not open counts as none.
//
// # Version 1.2.1
//
// A handler cannot choose a JSON-RPC error code, so this package sets private
// fields of the server's error by reflection. If a later release changes those
// fields, the call is still refused, with the code -32603.
//
// The server takes the last of a repeated key in a request's envelope, in any
// letter case, where v1.6.0 refuses the request. That is safe, because the guard
// judges the call that the server has decoded. GetInt rounds integers above 2^53.
package mcpgo
