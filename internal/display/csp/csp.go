// Package csp lets a page's own style and script through a strict content security policy.
package csp

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// Inline returns text as a browser hashes it, and the source expression that allows it.
func Inline(text string) (normal, source string) {
	normal = strings.ReplaceAll(text, "\r\n", "\n")
	hash := sha256.Sum256([]byte(normal))
	return normal, "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}
