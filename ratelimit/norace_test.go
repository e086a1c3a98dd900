//go:build !race

package ratelimit_test

const raceSlowdown = 1
