package match

import (
	"regexp"
	"sync"
)

// Lazy compiles one of the program's own patterns at its first use, so that a
// host neither waits for nor holds those that it never needs.
func Lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
