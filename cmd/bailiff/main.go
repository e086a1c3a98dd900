// Bailiff scans, checks, tests and guards MCP servers.
//
// Run "bailiff help" for its commands. It exits with 0 when all is well, 1
// when it has findings to report, and 2 when it was misused or could not do
// its work.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // A policy's timezone must work on systems that have no zones.

	"github.com/redis/go-redis/v9"
)

// silent discards go-redis's log, whose errors are returned as well.
type silent struct{}

func (silent) Printf(context.Context, string, ...any) {}

func main() {
	redis.SetLogger(silent{})
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
