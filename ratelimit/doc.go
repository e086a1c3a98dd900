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
//
// # Expiry
//
// A counter has at most 62 entries of 24 bytes, because charges within the same
// sixtieth of a sliding window share one. Later requests free what has expired, so
// there is no background task.
//
// In SQLite and Redis, one request frees at most about 4,000 counters, oldest
// first, and about 10,000 values. So after very many have expired, an owner that
// was at its cap can be refused a few more times. While values are waiting to be
// freed, a request that finds no room is refused, and its values are not dropped.
//
// # Stored keys and entries, version 1
//
// SQLite and Redis write a [Key] as
// namespace|subject|session|kind|name|partition|window:
//
//	shop|ci||limit/grant|spend||24h
//
// Percent signs, bars, spaces and bytes that are not printable ASCII are
// percent-encoded. An owner is stored as the first 32 hexadecimal digits of its
// SHA-256. An entry is an expiry, an [Amount], and a random id that a refund names.
//
// A remembered value is a [Hash], an expiry, the expiry that it had before, and the
// number of requests that have kept it. An undo needs the last two, and does not
// lift [MaybeDropped]. Values have tables and keys of their own, so a build that
// knows nothing of them can share the store. Its resets leave them in place.
package ratelimit
