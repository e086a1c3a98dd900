package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc/oidctest"
)

const wellKnown = "/.well-known/oauth-protected-resource"

func TestAJWTsSubjectScopesAndClaimsAreTheCaller(t *testing.T) {
	issuer := oidctest.Start(t)
	f := newFixture(t, setup{issuer: issuer, adjust: func(c *gateway.Config) { c.Grants = nil }})
	for _, token := range []bearer{"", "guess", bearer(issuer.Token(oidctest.Claims{"aud": "other"}))} {
		assert.Equal(t, http.StatusUnauthorized, f.post(token, initialize).StatusCode)
	}
	assert.Empty(t, noted(f, &f.upstream))

	for _, claims := range []oidctest.Claims{{"scope": "pay"}, {"tenant": "acme"}, {"scope": "read pay", "tenant": "acme"}} {
		token := issuer.Token(claims)
		session := f.connect(bearer(token))
		f.call(session, "pay")
		f.call(session, "echo") // twice for a subject, whichever token it holds
		for _, r := range noted(f, &f.upstream) {
			assert.NotContains(t, fmt.Sprint(r.URL, r.Header), token)
		}
	}
	f.call(f.connect(bearer(issuer.Token(oidctest.Claims{"sub": "erin"}))), "echo")
	assert.Equal(t, []string{"echo", "echo", "pay", "echo"}, noted(f, &f.ran))
}

func TestASubjectIsNeverAStaticGrant(t *testing.T) {
	issuer := oidctest.Start(t)
	f := newFixture(t, setup{issuer: issuer})
	static, subject := f.add(grants.Grant{Label: "dana"}), bearer(issuer.Token(nil))
	assert.Equal(t, http.StatusNotFound, f.post(subject, callEcho, sessionID, f.newSession(static)).StatusCode)
	for _, token := range []bearer{static, static, static, subject, subject, subject} {
		f.call(f.connect(token), "echo")
	}
	assert.Len(t, noted(f, &f.ran), 4)

	assert.Equal(t, http.StatusServiceUnavailable, f.post(f.add(grants.Grant{Label: "oidc:dana"}), initialize).StatusCode)
	assert.Equal(t, http.StatusOK, f.post(subject, initialize).StatusCode)
	_, err := gateway.New(f.config)
	assert.ErrorContains(t, err, "belong to the issuer's subjects")
}

func TestChallengesLeadToTheMetadata(t *testing.T) {
	for _, public := range []string{"", "https://mcp.example.com"} {
		issuer := oidctest.Start(t)
		f := newFixture(t, setup{issuer: issuer, adjust: func(c *gateway.Config) {
			c.Site.Public, c.Upstreams[0].Scopes = public, []string{"mcp", "pay"}
		}})
		root := strings.TrimSuffix(f.url, gateway.Path)
		if public == "" {
			public = root
		}
		for _, path := range []string{"/mcp", "/mcp/", ""} {
			f.url = root + path
			hints := `, resource_metadata="` + public + wellKnown + path + `", scope="mcp pay"`
			for token, want := range map[string]string{
				"":                                      `401 Bearer realm="bailiff"`,
				issuer.Token(oidctest.Claims{"exp": 1}): `401 Bearer realm="bailiff", error="invalid_token", error_description="the token has expired"`,
				issuer.Token(oidctest.Claims{"scope": "mcp"}): `403 Bearer realm="bailiff", error="insufficient_scope"`,
			} {
				response := f.post(bearer(token), initialize)
				assert.Equal(t, want+hints, fmt.Sprint(response.StatusCode, " ", response.Header.Get("WWW-Authenticate")))
			}

			f.url = root + wellKnown + path
			metadata, err := io.ReadAll(f.open("", http.MethodGet, "").Body)
			require.NoError(t, err)
			assert.JSONEq(t, fmt.Sprintf(`{"resource": %q, "authorization_servers": [%q], "scopes_supported": ["mcp", "pay"],
				"bearer_methods_supported": ["header"]}`, public+path, issuer.URL), string(metadata))
			assert.Equal(t, http.StatusMethodNotAllowed, f.post("", initialize).StatusCode)
		}
		assert.Empty(t, noted(f, &f.upstream))
	}

	f := newFixture(t, setup{})
	f.url = strings.TrimSuffix(f.url, gateway.Path) + wellKnown
	assert.Equal(t, http.StatusNotFound, f.open("", http.MethodGet, "").StatusCode, "there is no issuer")
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	for name, issue := range map[string]func(*fixture, *oidctest.Issuer, time.Time) bearer{
		"JWT": func(_ *fixture, issuer *oidctest.Issuer, expires time.Time) bearer {
			return bearer(issuer.Token(oidctest.Claims{"exp": expires.Unix()}))
		},
		"grant": func(f *fixture, _ *oidctest.Issuer, expires time.Time) bearer {
			return f.add(grants.Grant{Label: "ci", Expires: expires})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			issuer := oidctest.Start(t)
			f := newFixture(t, setup{issuer: issuer})
			token := issue(f, issuer, issuer.Now().Add(time.Hour))
			stream := f.open(token, http.MethodGet, "", sessionID, f.newSession(token))
			require.Equal(t, "text/event-stream", stream.Header.Get("Content-Type"))

			issuer.Advance(time.Hour)
			giveUp := time.AfterFunc(20*time.Second, func() { stream.Body.Close() })
			_, _ = io.Copy(io.Discard, stream.Body)
			assert.True(t, giveUp.Stop(), "the stream is still open")
			assert.Contains(t, f.post(token, initialize).Header.Get("WWW-Authenticate"), "the token has expired")
		})
	}
}

func TestASessionOutlivesItsJWT(t *testing.T) {
	issuer := oidctest.Start(t)
	f := newFixture(t, setup{issuer: issuer})
	old := bearer(issuer.Token(nil))
	session := f.newSession(old)
	issuer.Advance(24 * time.Hour)
	assert.Equal(t, http.StatusUnauthorized, f.post(old, callEcho, sessionID, session).StatusCode)
	assert.Equal(t, http.StatusNotFound, f.post(bearer(issuer.Token(oidctest.Claims{"sub": "erin"})), callEcho, sessionID, session).StatusCode)
	assert.Empty(t, noted(f, &f.ran))
	f.post(bearer(issuer.Token(nil)), callEcho, sessionID, session)
	assert.Equal(t, []string{"echo"}, noted(f, &f.ran))
}

func TestAnIssuerThatIsDownStopsNoStaticGrant(t *testing.T) {
	issuer := oidctest.Start(t)
	f := newFixture(t, setup{issuer: issuer})
	issuer.Down.Store(true)
	issuer.Advance(time.Hour)
	assert.Equal(t, http.StatusServiceUnavailable, f.post(bearer(issuer.Token(nil)), initialize).StatusCode)
	assert.Contains(t, noted(f, &f.reports)[0], "cannot read the keys")
	assert.Empty(t, noted(f, &f.upstream))
	assert.Equal(t, http.StatusOK, f.post(f.add(grants.Grant{Label: "ci"}), initialize).StatusCode)
}

func TestTokensAndSessionsAreForOneUpstream(t *testing.T) {
	issuer := oidctest.Start(t)
	f := newFixture(t, setup{issuer: issuer, adjust: func(c *gateway.Config) {
		second := c.Upstreams[0]
		second.Name, second.Path, second.Audience = "second", gateway.Path+"/second", "second"
		c.Upstreams = append(c.Upstreams, second)
	}})
	f.write("own.json", defaultPolicy)
	both, onlyFirst := f.add(grants.Grant{Label: "both"}), f.add(grants.Grant{Label: "one", Policy: "own.json", Upstreams: []string{"first"}})
	jwt := bearer(issuer.Token(nil))
	session := f.newSession(both)
	f.newSession(onlyFirst)
	f.newSession(jwt)
	before := len(noted(f, &f.upstream))

	f.url += "/second"
	assert.Equal(t, http.StatusNotFound, f.post(both, callEcho, sessionID, session).StatusCode)
	assert.Equal(t, http.StatusForbidden, f.post(onlyFirst, initialize).StatusCode)
	assert.Equal(t, http.StatusUnauthorized, f.post(jwt, initialize).StatusCode)
	assert.Equal(t, http.StatusServiceUnavailable, f.post(f.add(grants.Grant{Label: "vague", Policy: "own.json"}), initialize).StatusCode)
	assert.Contains(t, noted(f, &f.reports)[0], `must list the "upstreams"`)
	assert.Len(t, noted(f, &f.upstream), before)
	f.newSession(both)
	f.newSession(bearer(issuer.Token(oidctest.Claims{"aud": "second"})))

	f.url = strings.TrimSuffix(f.url, gateway.Path+"/second")
	assert.Equal(t, http.StatusNotFound, f.post(both, initialize).StatusCode)
}

func TestARequestEndsWhenItsGrantLosesAScope(t *testing.T) {
	t.Parallel()
	f := newFixture(t, setup{})
	token := f.add(grants.Grant{Label: "ci", Scopes: []string{"deploy"}})
	stream := f.open(token, http.MethodGet, "", sessionID, f.newSession(token))

	all, err := f.grants.List()
	require.NoError(t, err)
	f.write("grants.json", `{"version": "1", "grants": [{"label": "ci", "token_sha256": "`+all[0].TokenSHA256+`"}]}`)
	giveUp := time.AfterFunc(20*time.Second, func() { stream.Body.Close() })
	_, _ = io.Copy(io.Discard, stream.Body)
	assert.True(t, giveUp.Stop(), "the stream is still open")
	assert.Equal(t, http.StatusOK, f.post(token, initialize).StatusCode)
}
