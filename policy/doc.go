// Package policy loads a policy document and decides tool calls by it.
//
// [Parse] reads a document written in JSON, and [Document.Compile] one built
// from Go values. Either gives a [Policy], which is immutable and safe for
// concurrent use. The package is pure: it does no I/O, reads no clock and keeps
// no counters. Package mcpmw puts a Policy in front of a server, and package
// yamlpolicy reads the same format spelled in YAML.
//
// The format is described in docs/policy.md.
//
// # Without a guard
//
// [Policy.Evaluate] names what it lacks. Supply that in [Facts], with the time if a
// rule reads it, and evaluate again. If [Decision.JudgesResult] is true, pass the
// response to [Decision.JudgeResult] and the call's other messages to
// [Decision.Redact]; [Policy.Redact] serves for messages whose call is not
// known. Reserve a decision's charges before you act on it, and list a tool with
// [Policy.ListedOutputSchema].
//
// For resources and prompts, set the Kind of the [Call]. [Policy.Governs] says
// whether the policy has a section for them, and [Policy.ListsKind] filters a list.
package policy
