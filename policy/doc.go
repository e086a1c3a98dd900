// Package policy loads a policy document and decides tool calls by it.
//
// [Parse] reads a document written in JSON, and [Document.Compile] one built
// from Go values. Either gives a [Policy], which is immutable and safe for
// concurrent use. The package is pure: it does no I/O, reads no clock and keeps
// no counters. Package mcpmw puts a Policy in front of a server, and package
// yamlpolicy reads the same format spelled in YAML.
//
// The format is described in docs/policy.md.
package policy
