package oidc

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	fetchTimeout     = 5 * time.Second
	maxDocumentBytes = 1 << 20
	maxKeys          = 100 // a token that names no key is tried with each
	minRSABits       = 2048
)

// A keySource reads an issuer's metadata, and then the keys that it points to.
type keySource struct {
	issuer string
	url    *url.URL
}

func newKeySource(issuer string) (*keySource, error) {
	u, err := url.Parse(issuer)
	if err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(issuer, "?#") {
		return nil, errors.New("the issuer is not a URL such as https://login.example.com")
	}
	s := &keySource{issuer: issuer, url: u}
	return s, s.checkURL(u)
}

// checkURL refuses a place where someone on the network could swap the keys.
func (s *keySource) checkURL(u *url.URL) error {
	if u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()) && IsLoopback(s.url.Hostname()) {
		return nil
	}
	return fmt.Errorf("%q must use HTTPS: only an issuer on loopback may use plain HTTP", u.Redacted())
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (s *keySource) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var set struct{ Keys []json.RawMessage }
	location, err := s.discover(ctx)
	if err == nil {
		err = s.get(ctx, location, &set)
	}
	if err == nil && (set.Keys == nil || len(set.Keys) > maxKeys) {
		err = fmt.Errorf("%s is not a set of at most %d keys", location, maxKeys)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the keys of the issuer %s: %w", s.issuer, err)
	}
	var keys []jose.JSONWebKey
	for _, text := range set.Keys {
		// A key of a kind that is new to us must not spoil the others.
		if key := (jose.JSONWebKey{}); key.UnmarshalJSON(text) == nil && canVerify(key) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func canVerify(key jose.JSONWebKey) bool {
	if public, ok := key.Key.(*rsa.PublicKey); ok && public.N.BitLen() < minRSABits {
		return false
	}
	return key.IsPublic() && (key.Use == "" || key.Use == "sig")
}

// discover returns where the keys are, from OpenID Connect's metadata or else RFC 8414's.
func (s *keySource) discover(ctx context.Context) (string, error) {
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	origin, path := s.url.Scheme+"://"+s.url.Host, strings.TrimSuffix(s.url.EscapedPath(), "/")
	if first := s.get(ctx, origin+path+"/.well-known/openid-configuration", &metadata); first != nil {
		if second := s.get(ctx, origin+"/.well-known/oauth-authorization-server"+path, &metadata); second != nil {
			return "", errors.Join(first, second)
		}
	}
	switch {
	case metadata.Issuer != s.issuer:
		return "", fmt.Errorf("its metadata calls it %.200q, and the two must be the same", metadata.Issuer)
	case metadata.Keys == "":
		return "", errors.New("its metadata has no jwks_uri")
	}
	return metadata.Keys, nil
}

func (s *keySource) get(ctx context.Context, location string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return err
	}
	if err := s.checkURL(request.URL); err != nil {
		return err
	}
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > 3 {
			return errors.New("too many redirects")
		}
		return s.checkURL(next.URL)
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", location, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(into); err != nil {
		return fmt.Errorf("%s is not the expected JSON, of at most %d bytes: %w", location, maxDocumentBytes, err)
	}
	return nil
}
