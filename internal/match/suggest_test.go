package match

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	words := []string{"deny_if", "require", "limits", "rate_limit", "lt", "lte", "max"}
	for typed, want := range map[string]string{
		"denyIf": "deny_if", "DENY-IF": "deny_if", "requrie": "require", "requires": "require", "limit": "limits",
		"ratelimit": "rate_limit", "mx": "max", "le": "lt", "conditions": "", "": "", "_": "", "x": "",
		strings.Repeat("a", 500): "",
	} {
		meant, ok := Nearest(typed, words)
		assert.Equal(t, want, meant, typed)
		assert.Equal(t, want != "", ok, typed)
	}
}

func TestHint(t *testing.T) {
	assert.Equal(t, ` (did you mean "bat"?)`, Hint("hat", []string{"cat", "bat"}), "a tie goes to the first in order")
	assert.Empty(t, Hint("cat", []string{"cat"}), "a word is no near miss of itself")
	longest := strings.Repeat("a", maxWord)
	assert.NotEmpty(t, Hint(longest[1:]+"b", []string{longest}))
}
