package oidc_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc/oidctest"
)

type claims = oidctest.Claims

type fixture struct {
	*oidctest.Issuer
	t        *testing.T
	verifier *oidc.Issuer
	reports  atomic.Int64
}

func newFixture(t *testing.T, keys ...jose.JSONWebKey) *fixture {
	f := &fixture{Issuer: oidctest.Start(t), t: t}
	if keys != nil {
		f.Publish(keys...)
	}
	var err error
	f.verifier, err = oidc.Discover(t.Context(), f.URL, f.Now, func(error) { f.reports.Add(1) })
	require.NoError(t, err)
	return f
}

func (f *fixture) check(token string) error {
	_, err := f.verifier.Verify(f.t.Context(), token, oidctest.Audience)
	return err
}

func (f *fixture) assertInvalid(token, reason string) {
	f.t.Helper()
	var invalid oidc.InvalidTokenError
	if assert.ErrorAs(f.t, f.check(token), &invalid, reason) {
		assert.Contains(f.t, string(invalid), reason)
	}
}

func TestWhatATokenSays(t *testing.T) {
	f := newFixture(t)
	for _, changes := range []claims{{"scope": "a  b"}, {"scp": "a b"}, {"scp": []string{"a", "b"}}, {"scope": "a b", "scp": "c"}} {
		changes["aud"], changes["account"] = []string{"other", oidctest.Audience}, 9007199254740993
		changes["nbf"] = f.Now().Add(30 * time.Second).Unix()
		token, err := f.verifier.Verify(t.Context(), f.Token(changes), oidctest.Audience)
		require.NoError(t, err)
		assert.Equal(t, "dana", token.Subject)
		assert.Equal(t, []string{"a", "b"}, token.Scopes)
		assert.Equal(t, json.Number("9007199254740993"), token.Claims["account"])
	}
}

func TestClaimsThatAreRefused(t *testing.T) {
	f := newFixture(t)
	for reason, cases := range map[string][]claims{
		"another issuer":   {{"iss": f.URL + "/"}, {"iss": nil}, {"iss": nil, "ISS": f.URL}},
		"another audience": {{"aud": "other"}, {"aud": nil}, {"aud": []string{}}},
		"no expiry":        {{"exp": nil}},
		"has expired":      {{"exp": f.Now().Unix()}, {"exp": 0}},
		"not valid yet":    {{"nbf": f.Now().Add(time.Hour).Unix()}, {"iat": f.Now().Add(time.Hour).Unix()}},
		"subject":          {{"sub": nil}, {"sub": "a\nb"}, {"sub": "dana "}, {"sub": strings.Repeat("x", 256)}},
		"malformed":        {{"sub": 7}, {"exp": "soon"}, {"nbf": 1e30}, {"scope": 7}, {"org": json.RawMessage(`{"id": 1, "id": 2}`)}},
		"bound to a key":   {{"cnf": claims{"jkt": "thumbprint"}}},
	} {
		for _, changes := range cases {
			f.assertInvalid(f.Token(changes), reason)
		}
	}
}

func TestOnlyTheIssuersSigningKeysCount(t *testing.T) {
	rsaKey := func(id string, bits int) jose.JSONWebKey {
		key, err := rsa.GenerateKey(rand.Reader, bits)
		require.NoError(t, err)
		return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: "RS256"}
	}
	_, edwards, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	strong, weak, unnamed := rsaKey("strong", 2048), rsaKey("weak", 1024), jose.JSONWebKey{Key: edwards, Algorithm: "EdDSA"}
	forEncryption, stranger, otherAlgorithm := oidctest.NewKey(t), oidctest.NewKey(t), strong
	forEncryption.Use, stranger.KeyID, otherAlgorithm.Algorithm = "enc", strong.KeyID, "PS256"
	f := newFixture(t, weak, forEncryption, unnamed, strong)

	assert.NoError(t, f.check(f.TokenSignedBy(strong, nil)))
	assert.NoError(t, f.check(f.TokenSignedBy(unnamed, nil)))
	for _, key := range []jose.JSONWebKey{weak, forEncryption, stranger, otherAlgorithm} {
		f.assertInvalid(f.TokenSignedBy(key, nil), "no key")
	}
	own, other := strings.Split(f.Token(nil), "."), strings.Split(f.Token(claims{"sub": "root"}), ".")
	f.assertInvalid(own[0]+"."+other[1]+"."+own[2], "no key")

	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + own[1] + "."
	shared := f.TokenSignedBy(jose.JSONWebKey{Key: []byte(rand.Text() + rand.Text()), KeyID: strong.KeyID, Algorithm: "HS256"}, nil)
	for _, token := range []string{"", "opaque", "a.b.c", unsigned, shared} {
		f.assertInvalid(token, "not a JWT")
	}
}

func TestKeysRotate(t *testing.T) {
	first, second := oidctest.NewKey(t), oidctest.NewKey(t)
	f := newFixture(t, first)
	f.Advance(10 * time.Second)
	f.Publish(first, second)
	assert.NoError(t, f.check(f.TokenSignedBy(second, nil)))
	assert.NoError(t, f.check(f.TokenSignedBy(first, nil)))

	f.Publish(second)
	f.Advance(5 * time.Minute)
	f.assertInvalid(f.TokenSignedBy(first, nil), "no key")
	assert.NoError(t, f.check(f.TokenSignedBy(second, nil)))
	assert.EqualValues(t, 3, f.Fetches.Load())
}

func TestUnknownKeysCauseOneFetchInTenSeconds(t *testing.T) {
	f := newFixture(t)
	for round := range 4 {
		f.Down.Store(round >= 2)
		f.Advance(10 * time.Second)
		var clients sync.WaitGroup
		for range 50 {
			token := f.TokenSignedBy(oidctest.NewKey(t), nil)
			clients.Go(func() { assert.Error(t, f.check(token)) })
		}
		clients.Wait()
		assert.EqualValues(t, round+2, f.Fetches.Load())
	}
	assert.EqualValues(t, 2, f.reports.Load())
}

func TestKeysOutlastAnOutageByAnHour(t *testing.T) {
	f := newFixture(t)
	token := f.Token(nil)
	f.Down.Store(true)
	f.Advance(59 * time.Minute)
	assert.NoError(t, f.check(token))

	f.Advance(time.Minute)
	err := f.check(token)
	assert.ErrorContains(t, err, "503")
	assert.NotErrorAs(t, err, new(oidc.InvalidTokenError), "the client's token is not at fault")

	f.Down.Store(false)
	f.Advance(10 * time.Second)
	assert.NoError(t, f.check(token))
}

func TestDiscovery(t *testing.T) {
	keys := oidctest.Start(t).URL + "/keys"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own := "http://" + r.Host
		metadata := func(issuer, keys string) { fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": %q}`, own+issuer, keys) }
		switch strings.TrimSuffix(r.URL.Path, "/.well-known/openid-configuration") {
		case "/slash":
			metadata("/slash/", keys)
		case "/.well-known/oauth-authorization-server/oauth":
			metadata("/oauth", keys)
		case "/keyless":
			metadata("/keyless", "")
		case "/file":
			metadata("/file", "file:keys.json")
		case "/empty":
			metadata("/empty", own+"/none")
		case "/none":
			fmt.Fprint(w, `{"keys": [{"kty": "new"}]}`)
		case "/moved":
			http.Redirect(w, r, "ftp://"+r.Host, http.StatusFound)
		case "/loop":
			http.Redirect(w, r, r.URL.Path, http.StatusFound)
		case "/huge":
			fmt.Fprint(w, strings.Repeat(" ", 1<<20))
			metadata("/huge", keys)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	for path, want := range map[string]string{
		"/slash/": "", "/oauth": "", "/slash": "must be the same", "/gone": "404", "/keyless": "no jwks_uri", "/file": "must use HTTPS",
		"/empty": "no key", "/moved": "must use HTTPS", "/loop": "too many redirects", "/huge": "at most", "/oauth?x": "not a URL",
	} {
		if _, err := oidc.Discover(t.Context(), server.URL+path, time.Now, nil); want == "" {
			assert.NoError(t, err, path)
		} else {
			assert.ErrorContains(t, err, want, path)
		}
	}
}
