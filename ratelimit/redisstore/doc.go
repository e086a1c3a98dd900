// Package redisstore keeps counters in Redis or Valkey, so that replicas share
// them. It works with a single node, with Sentinel and with Cluster.
//
// # Clients and retries
//
// Without ContextTimeoutEnabled, the store needs a goroutine for each request to
// keep to its deadline. It also needs one if the client has a Limiter, a
// CredentialsProvider or a StreamingCredentialsProvider. A redis.Ring is refused,
// because it moves keys to an empty shard when one is down.
//
// After the server's script cache is flushed, the requests that are under way take
// a second round trip. So that a retry takes effect once, a charge is remembered
// for at least 30 seconds and a refund for an hour. Allow memory for one small key
// for each refund of the last hour.
//
// A goroutine withdraws a request that is given up, as soon as the server answers.
// Until then other requests see its charge. It stays charged if the process or its
// client ends first, if Redis is out of reach for five minutes, or if 4 MiB of
// earlier requests are waiting to be withdrawn.
//
// # Stored layout, version 1
//
// Numbers in strings are big-endian doubles, and times are Unix microseconds.
// Package ratelimit describes keys, owners and entries. A store refuses to work
// under a prefix that has another version.
//
// The keys of counters start with "{PREFIX}:c:":
//
//   - all: a hash with the fields below. It expires at most two days after the last
//     counter.
//   - live: a sorted set of each counter's owner and key, scored by when it can be
//     deleted.
//   - owners: a hash of the number of counters of each owner.
//   - senders: a sorted set of the senders, scored by when their fields can be
//     deleted. A sender is a random name under which a store sends one charge at a
//     time.
//   - done:ID: an empty string, which marks a recent refund or reset.
//
// The fields of "all" are:
//
//   - meta: the version in one byte, then the latest time at which a counter was
//     charged or freed.
//   - A counter's key: the sum, when the counter can be deleted, the expiry of the
//     first older entry (or 2^53), and the last entry.
//   - The key, a space and "rest": the owner, then the older entries.
//   - A sender: the serial number and id of its latest charge, when the field can
//     be deleted, and the reply. A charge that was withdrawn before it came has the
//     id 0.
//
// The keys of remembered values start with "{PREFIX}:v:":
//
//   - all: a hash. Under a set's key it has the set's id, when it can be deleted,
//     until when it has dropped a value, the time of its last addition, the owner
//     and the source. Under an id and a hash it has the value.
//   - order: a sorted set of the id, expiry and hash of each value, in the order of
//     their bytes.
//   - live: a sorted set of each set's key, scored by when it can be deleted.
//   - owners: a hash of the number of values of each owner, and under "OWNER sets"
//     the number of its sets.
package redisstore
