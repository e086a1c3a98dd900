// Package mcpmw puts a policy in front of MCP tool calls.
//
// A [Guard] is the one place where a call is admitted. It asks the policy what
// must hold and what the call costs, obtains an approval if one is needed,
// charges the counters and hands out a [Ticket], which is settled when the tool
// has finished. Anything that goes wrong on the way refuses the call with a
// [Violation].
//
// Most programs reach the guard through an adapter: packages gosdk and mcpgo
// for the two Go SDKs, [Guard.HTTP] and [Guard.Stdio] for any server, or [Wrap]
// for a plain function. [Guard.Admit] and [Guard.FilterList] are all it takes
// to write another.
package mcpmw
