package mcpmw

import (
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	// maxViews is how many callers a Catalogue remembers.
	maxViews = 1024
	// missLifetime is how long a list that lacked a wanted name is taken to be
	// complete, so that made-up names cannot have it fetched over and over.
	missLifetime = 2 * time.Second
)

// A Catalogue caches the tool definitions that one server has shown each of its
// callers. An adapter keeps one for each server that it wraps. The zero value
// is ready, and safe for concurrent use.
type Catalogue struct {
	mu    sync.Mutex
	views map[viewKey]*view
}

// Invalidate forgets everything. Call it when the server's tool list changes.
func (c *Catalogue) Invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.views = nil
}

// A viewKey stands for all of a caller that a server's list may depend on.
type viewKey struct {
	grant, session string
	rights         [sha256.Size]byte
}

// viewOf returns the caller's view. A nil catalogue gives one that is not kept.
func (c *Catalogue) viewOf(caller policy.Caller) *view {
	if c == nil {
		return newView(nil)
	}
	key := viewKey{grant: caller.Grant, session: caller.Session}
	if len(caller.Scopes)+len(caller.Claims) > 0 {
		key.rights = sha256.Sum256(fmt.Appendf(nil, "%q %#v", caller.Scopes, caller.Claims))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.views[key]; v != nil {
		return v
	}
	if c.views == nil {
		c.views = map[viewKey]*view{}
	}
	for other := range c.views { // any will do: it costs that caller one fetch
		if len(c.views) < maxViews {
			break
		}
		delete(c.views, other)
	}
	c.views[key] = newView(c)
	return c.views[key]
}

// trim forgets other views than keep until all together fit in maxListedBytes.
func (c *Catalogue) trim(keep *view) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	total := keep.bytes.Load()
	for key, v := range c.views {
		if v == keep {
			continue
		}
		if size := v.bytes.Load(); total+size > maxListedBytes {
			delete(c.views, key)
		} else {
			total += size
		}
	}
}
