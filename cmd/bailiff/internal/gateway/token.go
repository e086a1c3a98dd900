package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
)

// subjectPrefix starts the label of an issuer's subject. Beside an issuer, no
// grant of the file may have it, so the two never share a session or a counter.
const subjectPrefix = "oidc:"

var (
	errNoToken      = errors.New("the request has no bearer token")
	errNotThisRoute = errors.New("the grant is not for this server")
	errTooFewScopes = errors.New("the token lacks a scope that this server needs")
)

// isOpen reports whether clients need no token.
func (c *Config) isOpen() bool { return c.Grants == nil && c.Issuer == nil }

func bearerToken(r *http.Request) string {
	values := r.Header.Values("Authorization")
	if len(values) != 1 {
		return ""
	}
	scheme, token, _ := strings.Cut(values[0], " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// identify returns the grant that a token stands for on this route, at this moment.
func (to *route) identify(ctx context.Context, token string) (grants.Grant, error) {
	if to.config.isOpen() {
		return grants.Grant{}, nil
	}
	if to.config.Grants != nil {
		grant, err := to.config.Grants.Lookup(token)
		if err == nil {
			return grant, to.config.checkGrant(grant, to.Name)
		}
		if !errors.Is(err, grants.ErrUnknownToken) {
			return grants.Grant{}, err
		}
	}
	switch {
	case token == "":
		return grants.Grant{}, errNoToken
	case to.config.Issuer == nil:
		return grants.Grant{}, oidc.InvalidTokenError("the token is unknown")
	}
	verified, err := to.config.Issuer.Verify(ctx, token, to.Audience)
	if err != nil {
		return grants.Grant{}, err
	}
	if slices.ContainsFunc(to.Scopes, func(needed string) bool { return !slices.Contains(verified.Scopes, needed) }) {
		return grants.Grant{}, errTooFewScopes
	}
	return grants.Grant{Label: subjectPrefix + verified.Subject, Scopes: verified.Scopes, Claims: verified.Claims}, nil
}

// checkGrant returns why a grant of the file cannot be used for an upstream.
func (c *Config) checkGrant(grant grants.Grant, upstream string) error {
	switch {
	case grant.HasExpired(c.Now()):
		return oidc.InvalidTokenError("the token has expired")
	case !grant.Reaches(upstream):
		return errNotThisRoute
	case c.Issuer != nil && strings.HasPrefix(grant.Label, subjectPrefix):
		return fmt.Errorf("grant %q: labels that start with %q belong to the issuer's subjects", grant.Label, subjectPrefix)
	case grant.Policy != "" && grant.Upstreams == nil && len(c.Upstreams) > 1:
		// A policy that was written for one server could allow anything on another.
		return fmt.Errorf(`grant %q has a policy of its own, so it must list the "upstreams" that the policy is for`, grant.Label)
	}
	return nil
}
