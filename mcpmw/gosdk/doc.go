// Package gosdk puts a guard in front of a server built on the official Go SDK,
// github.com/modelcontextprotocol/go-sdk.
//
// # What to know about this SDK
//
//   - Middleware inside the guard must not change a call's name or arguments.
//   - The SDK applies a schema's defaults after the guard. Conditions see them only
//     under validate_args.
//   - A tool that panics gets no refund. The panic goes on, and the SDK does not
//     recover it.
//   - If you build a server for each request, protect each with the same guard.
//     Each has its own cache of definitions.
//   - Requests on the old HTTP+SSE transport carry no token. Behind
//     auth.RequireBearerToken they are refused, unless [WithCaller] takes the
//     caller from the context.
//   - While a call with a redact rule runs, all that its session sends is redacted.
//     What a handler sends after it has returned is not.
//   - The SDK sends list_changed only when its tools change, so a placeholder is
//     added and removed when the policy changes. Clients can neither list nor call
//     it.
package gosdk
