// Package sqlitestore keeps counters in a SQLite file, so that they survive
// restarts and are shared by the processes of one machine. It needs no cgo.
//
// # The file
//
// The file has a write-ahead log, which does not work over a network file system.
// Its mode is 0600; on Windows it inherits the folder's permissions. The pages of
// expired counters are reused.
//
// A process that finds the file, its -wal or its -shm gone or replaced fails every
// request until it is restarted. If only the -wal or the -shm was deleted, it first
// saves their counts into the file, unless another process has opened the file
// since. It cannot notice a file that is overwritten in place, as cp does.
//
// Processes take turns to write, and each charge waits for a flush. Up to 33
// requests that wait in one process share a flush, or as many as take 10 ms. On
// macOS it is a full flush, past the drive's cache, which is slower than the
// default there. A refusal writes nothing, unless it frees what has expired at a
// cap.
//
// A request that is given up stays charged only if the process dies before the next
// transaction undoes it, or if the file cannot be written.
//
// # Stored layout, version 1
//
// The file has the application_id 0x426c6666 and the user_version 1. Times are Unix
// nanoseconds. Package ratelimit describes keys, owners and entries. The tables
// are:
//
//   - schemas: the version of each part of the file. Both "counters" and "values"
//     are 1.
//   - counters: key, owner, held (when the row can be deleted) and entries (three
//     big-endian int64s each, oldest first).
//   - counter_owners: the number of counters of each owner.
//   - counter_state: the latest time at which a counter was charged or freed, and
//     the number of counters.
//   - value_sets: key, a random id, owner, size, held, dropped_until, and the time
//     and source (a tool's name) of the last addition.
//   - kept_values: the values, by set_id and hash.
//   - value_owners: the number of sets and values of each owner, and under the
//     empty owner those of all.
package sqlitestore
