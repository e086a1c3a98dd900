//go:build race

package ratelimit_test

// raceSlowdown shrinks the largest tests under the race detector. It is a power
// of two, so that the tables are as full as in the whole test.
const raceSlowdown = 16
