package mcpmw

import (
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/policy"
)

// maxViews is how many callers a Catalogue remembers.
const maxViews = 1024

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
		return newView()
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
	c.views[key] = newView()
	return c.views[key]
}

// A view is what one caller has been shown.
type view struct {
	fetching chan struct{} // held while the server is asked, so that a burst of calls asks once

	mu    sync.Mutex
	tools map[string]cachedTool
	pages uint64 // counts the pages seen, to order them against a fetch
}

type cachedTool struct {
	tool *knownTool
	at   time.Time
	page uint64
}

func newView() *view {
	return &view{fetching: make(chan struct{}, 1), tools: map[string]cachedTool{}}
}

// find returns the named tools, and calls fetch unless it has recently seen all.
func (v *view) find(ctx context.Context, g *Guard, names []string, fetch func() (toolSet, error)) ([]*knownTool, error) {
	if tools, _ := v.fresh(g, names); len(tools) == len(names) {
		return tools, nil
	}
	select {
	case v.fetching <- struct{}{}:
		defer func() { <-v.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	tools, pages := v.fresh(g, names)
	if len(tools) == len(names) {
		return tools, nil
	}

	started := g.now()
	all, err := fetch()
	if err != nil {
		return nil, err
	}
	v.replace(all, started, pages)
	return all.pick(names), nil
}

func (v *view) fresh(g *Guard, names []string) (tools []*knownTool, pages uint64) {
	now := g.now()
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, name := range names {
		seen := v.tools[name]
		if age := now.Sub(seen.at); seen.tool != nil && age >= 0 && age < g.catalogueTTL {
			tools = append(tools, seen.tool)
		}
	}
	return tools, v.pages
}

// replace takes over a whole list, but keeps what pages after the given one showed.
func (v *view) replace(all toolSet, at time.Time, page uint64) {
	tools := make(map[string]cachedTool, len(all))
	for name, tool := range all {
		tools[name] = cachedTool{tool, at, page}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for name, seen := range v.tools {
		if seen.page > page {
			tools[name] = seen
		}
	}
	v.tools = tools
}

// see takes note of one page of a list.
func (v *view) see(page toolSet, at time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tools) > maxListedTools {
		clear(v.tools)
	}
	v.pages++
	for name, tool := range page {
		v.tools[name] = cachedTool{tool, at, v.pages}
	}
}
