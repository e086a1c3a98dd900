package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
)

// metadataPath, followed by an upstream's path, is where RFC 9728 has its metadata.
const metadataPath = "/.well-known/oauth-protected-resource"

var scopeSyntax = regexp.MustCompile(`^[!#-\[\]-~]+$`)

// CheckScope returns an error for a scope that OAuth cannot carry.
func CheckScope(scope string) error {
	if !scopeSyntax.MatchString(scope) {
		return fmt.Errorf("%q is not one scope: it must be ASCII, with no space, quote or backslash", scope)
	}
	return nil
}

// serveMetadata tells a client where to get a token for the resource at path.
func (to *route) serveMetadata(w http.ResponseWriter, r *http.Request, path string) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "The metadata can only be read.", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store") // it may repeat the request's Host
	_ = json.NewEncoder(w).Encode(struct {
		Resource      string   `json:"resource"`
		Issuers       []string `json:"authorization_servers"`
		Scopes        []string `json:"scopes_supported,omitempty"`
		BearerMethods []string `json:"bearer_methods_supported"`
	}{to.config.Site.origin(r) + path, []string{to.config.Issuer.URL()}, to.Scopes, []string{"header"}})
}

// refuse answers a request for which err has left no grant.
func (to *route) refuse(w http.ResponseWriter, r *http.Request, err error) {
	_, isInvalid := errors.AsType[oidc.InvalidTokenError](err)
	switch {
	case errors.Is(err, errNoToken):
		to.challenge(w, r, "")
		http.Error(w, "A valid bearer token is required.", http.StatusUnauthorized)
	case isInvalid:
		to.challenge(w, r, fmt.Sprintf(`, error="invalid_token", error_description=%q`, err))
		http.Error(w, fmt.Sprintf("A valid bearer token is required: %v.", err), http.StatusUnauthorized)
	case errors.Is(err, errTooFewScopes):
		to.challenge(w, r, `, error="insufficient_scope"`)
		http.Error(w, "The token lacks a scope that this server needs.", http.StatusForbidden)
	case errors.Is(err, errNotThisRoute):
		http.Error(w, "The token's grant is not for this server.", http.StatusForbidden)
	default:
		if r.Context().Err() == nil {
			to.Report(err)
		}
		http.Error(w, "The gateway cannot read its configuration.", http.StatusServiceUnavailable)
	}
}

// challenge sets the header of RFC 6750, with the parameters that MCP adds.
func (to *route) challenge(w http.ResponseWriter, r *http.Request, failure string) {
	text := `Bearer realm="bailiff"` + failure
	if to.config.Issuer != nil {
		path := r.URL.Path
		if path == "/" {
			path = ""
		}
		text += fmt.Sprintf(", resource_metadata=%q", to.config.Site.origin(r)+metadataPath+path)
		if len(to.Scopes) > 0 {
			text += fmt.Sprintf(", scope=%q", strings.Join(to.Scopes, " "))
		}
	}
	w.Header().Set("WWW-Authenticate", text)
}
