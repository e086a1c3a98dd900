//go:build !race

package clientconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheDeepestFileFitsOnTheStack(t *testing.T) {
	for path, start := range map[string]string{"a.json": "", "a.toml": "k = "} {
		_, err := parseFile(Source{Path: path}, []byte(start+strings.Repeat("[", maxBrackets)))
		assert.ErrorContains(t, err, "not valid")
	}
}
