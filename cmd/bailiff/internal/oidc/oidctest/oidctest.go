// Package oidctest runs an issuer on loopback, with a clock that tests move.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/require"
)

// Audience is that of a token whose claims name no other.
const Audience = "gateway"

// Claims are those of a token.
type Claims = map[string]any

// An Issuer serves its metadata and keys. It gives any client a token whose
// subject is the client's id, for the resource and the scopes that it asks for.
type Issuer struct {
	URL     string
	Down    atomic.Bool  // makes it answer 503
	Fetches atomic.Int64 // counts the requests for its metadata

	t     *testing.T
	ahead atomic.Int64

	mu   sync.Mutex
	keys []jose.JSONWebKey // the last one signs
}

// Start runs an issuer until the test ends.
func Start(t *testing.T) *Issuer {
	i := &Issuer{t: t}
	i.Publish(NewKey(t))
	server := httptest.NewServer(http.HandlerFunc(i.serve))
	t.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

// NewKey returns a private key with a new id.
func NewKey(t *testing.T) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.ES256)}
}

// Publish replaces the issuer's keys by these private ones.
func (i *Issuer) Publish(keys ...jose.JSONWebKey) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.keys = keys
}

func (i *Issuer) published() []jose.JSONWebKey {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.keys
}

// Now returns the time on the issuer's clock.
func (i *Issuer) Now() time.Time { return time.Now().Add(time.Duration(i.ahead.Load())) }

// Advance moves the clock.
func (i *Issuer) Advance(by time.Duration) { i.ahead.Add(int64(by)) }

// Token returns a day's token for the subject "dana", but for these changes. A nil removes a claim.
func (i *Issuer) Token(changes Claims) string {
	keys := i.published()
	return i.TokenSignedBy(keys[len(keys)-1], changes)
}

// TokenSignedBy is like Token, with any key.
func (i *Issuer) TokenSignedBy(key jose.JSONWebKey, changes Claims) string {
	claims := Claims{"iss": i.URL, "aud": Audience, "sub": "dana", "exp": i.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(claims)
	require.NoError(i.t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	require.NoError(i.t, err)
	signed, err := signer.Sign(payload)
	require.NoError(i.t, err)
	token, err := signed.CompactSerialize()
	require.NoError(i.t, err)
	return token
}

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	var reply any
	switch r.URL.Path {
	case "/.well-known/openid-configuration":
		i.Fetches.Add(1)
		reply = map[string]any{
			"issuer": i.URL, "jwks_uri": i.URL + "/keys", "token_endpoint": i.URL + "/token", "authorization_endpoint": i.URL + "/authorize",
			"response_types_supported": []string{"code"}, "subject_types_supported": []string{"public"},
			"id_token_signing_alg_values_supported": []string{"ES256"},
		}
	case "/keys":
		var set jose.JSONWebKeySet
		for _, key := range i.published() {
			set.Keys = append(set.Keys, key.Public())
		}
		reply = set
	case "/token":
		client, _, _ := r.BasicAuth()
		token := i.Token(Claims{"sub": client, "aud": r.FormValue("resource"), "scope": r.FormValue("scope")})
		reply = map[string]string{"access_token": token, "token_type": "Bearer"}
	}
	switch {
	case i.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case reply == nil:
		http.NotFound(w, r)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply)
	}
}
