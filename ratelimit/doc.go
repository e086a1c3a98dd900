// Package ratelimit counts what callers spend within windows of time, and
// throttles how fast they may try.
//
// A [Store] holds counters. One [Request] charges several of them together or
// not at all, and learns how much each has used and how long a refused charge
// has to wait. [Memory] is the store for one process; the sqlitestore and
// redisstore packages keep counts across restarts and replicas. All three are
// a [ValueStore], which also remembers sets of values. A [Throttle]
// is a set of token buckets, local to the process.
//
// Time is always a parameter, and nothing here starts a goroutine.
package ratelimit
