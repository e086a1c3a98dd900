package oidc

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlainHTTPIsForLoopbackAlone(t *testing.T) {
	for issuer, allowed := range map[string]bool{
		"https://login.example": true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://login.example": false, "http://localhost.example": false,
	} {
		_, err := newKeySource(issuer)
		assert.Equal(t, allowed, err == nil, issuer)
	}
	for issuer, keysHost := range map[string]string{"https://login.example": "localhost", "http://localhost": "login.example"} {
		source, err := newKeySource(issuer)
		require.NoError(t, err)
		assert.Error(t, source.checkURL(&url.URL{Scheme: "http", Host: keysHost}), issuer)
	}
}
