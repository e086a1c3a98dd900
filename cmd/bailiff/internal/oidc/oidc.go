// Package oidc verifies the access tokens of one OpenID Connect or OAuth issuer.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/json"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

const (
	maxSubjectBytes = 255 // OpenID Connect's own limit

	// clockSkew is how far ahead the issuer's clock may be. It lengthens no token's life.
	clockSkew = time.Minute
)

// algorithms are those of public keys. With a shared secret, whoever can verify can sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// An InvalidTokenError says why a token is refused. It quotes nothing of the
// token, and is fit for the error_description of a challenge.
type InvalidTokenError string

func (e InvalidTokenError) Error() string { return string(e) }

// A Token is what a verified access token says.
type Token struct {
	Subject string
	Scopes  []string
	Claims  map[string]any // all of them, with numbers as json.Number
}

// An Issuer verifies tokens. It is safe for concurrent use.
type Issuer struct {
	url  string
	keys *keyCache
	now  func() time.Time
}

// Discover returns the issuer at url, once it has read its keys. A later
// failure to read them goes to report.
func Discover(ctx context.Context, url string, now func() time.Time, report func(error)) (*Issuer, error) {
	source, err := newKeySource(url)
	if err != nil {
		return nil, err
	}
	keys, err := source.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("the issuer %s has no key that can verify a token", url)
	}
	cache := &keyCache{source: source, now: now, report: report, last: &keySet{keys: keys, fetched: now(), tried: now()}}
	return &Issuer{url: url, keys: cache, now: now}, nil
}

// URL returns the issuer's identifier.
func (i *Issuer) URL() string { return i.url }

// Verify reads a JWT that must be meant for audience. Any error but an
// [InvalidTokenError] means that the issuer's keys cannot be had.
func (i *Issuer) Verify(ctx context.Context, text, audience string) (Token, error) {
	signed, err := jose.ParseSignedCompact(text, algorithms)
	if err != nil {
		return Token{}, InvalidTokenError("the token is unknown, and is not a JWT signed with a public-key algorithm")
	}
	payload, err := i.keys.verify(ctx, signed)
	if err != nil {
		return Token{}, err
	}
	var registered jwt.Claims
	claims, faults := document.Parse(payload)
	if len(faults) > 0 || json.Unmarshal(payload, &registered) != nil {
		return Token{}, InvalidTokenError("the token's claims are malformed")
	}
	if err := i.checkClaims(registered, audience); err != nil {
		return Token{}, err
	}
	if claims.Get("cnf") != nil { // accepting it would undo the protection that its issuer meant
		return Token{}, InvalidTokenError("the token is bound to a key, and only bearer tokens are accepted")
	}
	token := Token{Subject: registered.Subject}
	token.Claims, _ = claims.Value().(map[string]any)
	token.Scopes, err = scopesOf(claims)
	return token, err
}

func (i *Issuer) checkClaims(claims jwt.Claims, audience string) error {
	now := i.now()
	err := claims.ValidateWithLeeway(jwt.Expected{Issuer: i.url, AnyAudience: jwt.Audience{audience}, Time: now}, clockSkew)
	switch subject := claims.Subject; {
	case errors.Is(err, jwt.ErrInvalidIssuer):
		return InvalidTokenError("the token is from another issuer")
	case errors.Is(err, jwt.ErrInvalidAudience):
		return InvalidTokenError("the token is for another audience")
	case claims.Expiry == nil:
		return InvalidTokenError("the token has no expiry")
	case !now.Before(claims.Expiry.Time()):
		return InvalidTokenError("the token has expired")
	case err != nil:
		return InvalidTokenError("the token is not valid yet")
	case subject == "" || len(subject) > maxSubjectBytes || subject != display.Line(strings.TrimSpace(subject)):
		return InvalidTokenError(fmt.Sprintf("the token's subject must be 1 to %d bytes of visible text", maxSubjectBytes))
	}
	return nil
}

// scopesOf reads "scope", or else "scp", as words in a string or as a list.
func scopesOf(claims *document.Node) (scopes []string, err error) {
	claim := claims.Get("scope")
	if claim == nil {
		claim = claims.Get("scp")
	}
	if claim == nil || claim.Kind == jsonkind.Null {
		return nil, nil
	}
	items := claim.Items
	if claim.Kind != jsonkind.Array {
		items = []*document.Node{claim}
	}
	for _, item := range items {
		if item.Kind != jsonkind.String {
			return nil, InvalidTokenError("the token's scopes are malformed")
		}
		scopes = append(scopes, strings.FieldsFunc(item.Text, func(c rune) bool { return c == ' ' })...)
	}
	return scopes, nil
}
