package oidc

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
)

const (
	// fetchPause is the least time between two fetches, whatever tokens arrive.
	fetchPause = 10 * time.Second
	// freshFor is how long a key that the issuer has withdrawn still works.
	freshFor = 5 * time.Minute
	// trustedFor is how long keys are used while the issuer cannot be reached.
	trustedFor = time.Hour
)

// A keySet is the outcome of a fetch. It never changes.
type keySet struct {
	keys           []jose.JSONWebKey // of the last fetch that succeeded
	fetched, tried time.Time
	err            error
}

// verify returns the payload, if one of the keys has signed it.
func (s *keySet) verify(signed *jose.JSONWebSignature, now time.Time) ([]byte, bool) {
	if now.Sub(s.fetched) >= trustedFor {
		return nil, false
	}
	header := signed.Signatures[0].Header
	for _, key := range s.keys {
		if header.KeyID != "" && header.KeyID != key.KeyID || key.Algorithm != "" && key.Algorithm != header.Algorithm {
			continue
		}
		if payload, err := signed.Verify(key); err == nil {
			return payload, true
		}
	}
	return nil, false
}

// A keyCache follows an issuer's keys as they rotate. Only requests make it fetch.
type keyCache struct {
	source *keySource
	now    func() time.Time
	report func(error)

	mu       sync.Mutex
	last     *keySet
	fetching chan struct{} // closed when the fetch in progress ends; nil if there is none
}

func (c *keyCache) verify(ctx context.Context, signed *jose.JSONWebSignature) ([]byte, error) {
	set := c.current()
	if c.now().Sub(set.fetched) >= freshFor {
		if set.err != nil {
			c.startFetch() // An issuer that is down must not slow every call.
		} else if set = c.refreshed(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if payload, ok := set.verify(signed, c.now()); ok {
		return payload, nil
	}
	newer := c.refreshed(ctx)
	if newer != set {
		if payload, ok := newer.verify(signed, c.now()); ok {
			return payload, nil
		}
	}
	return nil, cmp.Or(ctx.Err(), newer.err, error(InvalidTokenError("no key of the issuer's has signed the token")))
}

func (c *keyCache) current() *keySet {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// refreshed returns the newest keys that may be had, or those at hand if ctx ends first.
func (c *keyCache) refreshed(ctx context.Context) *keySet {
	if done := c.startFetch(); done != nil {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	return c.current()
}

// startFetch returns the fetch in progress, or nil if it is too soon for another.
// A fetch belongs to no request, so that one client's leaving cannot fail the others.
func (c *keyCache) startFetch() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetching == nil && c.now().Sub(c.last.tried) >= fetchPause {
		c.fetching = make(chan struct{})
		go c.fetch(*c.last)
	}
	return c.fetching
}

func (c *keyCache) fetch(set keySet) {
	keys, err := c.source.fetch(context.Background())
	if set.tried, set.err = c.now(), err; err == nil {
		set.keys, set.fetched = keys, set.tried
	} else {
		c.report(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.last, c.fetching = &set, nil
}
