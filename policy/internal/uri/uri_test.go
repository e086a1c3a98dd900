package uri

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCanonical(t *testing.T) {
	for uri, want := range map[string]string{
		"repo://acme/%76ault":      "repo:/acme/vault",
		`file:///a//b\c%2F%5cd%20`: "file:/a/b/c/d",
		"a:%2576/%%37%36":          "a:v/v",
		"a:100%/%zz/%ff":           "a:100%/%zz/\uFFFD",
	} {
		assert.Equal(t, want, Canonical(uri), uri)
	}
}

func TestIsDirect(t *testing.T) {
	for _, uri := range []string{"file:///a/.env", "file:///a/.../b..", "repo://a/main..dev?path=.", "a://b/c%20d"} {
		assert.True(t, IsDirect(uri), uri)
	}
	for _, uri := range []string{
		"a://b/../c", "a://b/./c", "a://b/..", `a://b\..\c`, "a://b/%2e%2E/c", "a://b%2f.%2e%5cc", "a://b/%252e%252e/c", "../c", "file:../c",
		"a://b/..?c", "a://b/..;c/d", "a://b?path=../c", "a://b/..%20/c", "a://b/c%00", "a://b/.%09./c", "a://b/c%0a",
	} {
		assert.False(t, IsDirect(uri), uri)
	}
}
