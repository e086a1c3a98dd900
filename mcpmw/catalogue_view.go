package mcpmw

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// A view is what one caller has been shown.
type view struct {
	catalogue *Catalogue    // nil if the view is not kept
	fetching  chan struct{} // held while the server is asked, so that a burst of calls asks once
	bytes     atomic.Int64

	mu       sync.Mutex
	tools    map[string]cachedTool
	pages    uint64    // counts the pages seen, to order them against a fetch
	listedAt time.Time // when the whole list was last fetched
	missed   bool      // that list lacked a name that was wanted
}

type cachedTool struct {
	tool *knownTool
	at   time.Time
	page uint64
}

func newView(c *Catalogue) *view {
	return &view{catalogue: c, fetching: make(chan struct{}, 1), tools: map[string]cachedTool{}}
}

// find returns those of the named tools that the server lists. It fetches the list
// unless it has recently seen all that there is to know of them.
func (v *view) find(ctx context.Context, g *Guard, names []string, list ListFunc) (toolSet, error) {
	if tools, _ := v.fresh(g, names); tools != nil {
		return tools, nil
	}
	ctx, cancel := context.WithTimeout(ctx, relay.ListTimeout)
	defer cancel()
	select {
	case v.fetching <- struct{}{}:
		defer func() { <-v.fetching }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	tools, pages := v.fresh(g, names)
	if tools != nil {
		return tools, nil
	}

	started := g.now()
	all, err := g.fetchTools(ctx, list)
	if err != nil {
		return nil, err
	}
	v.replace(all, started, pages, slices.ContainsFunc(names, func(name string) bool { return all[name] == nil }))
	return all, nil
}

// fresh returns nil if the list must be fetched to tell of one of the names.
func (v *view) fresh(g *Guard, names []string) (tools toolSet, pages uint64) {
	now := g.now()
	within := func(at time.Time, lifetime time.Duration) bool { return !now.Before(at) && now.Sub(at) < lifetime }
	v.mu.Lock()
	defer v.mu.Unlock()
	tools = toolSet{}
	for _, name := range names {
		cached, listed := v.tools[name]
		switch {
		case cached.tool != nil && within(cached.at, g.catalogueTTL):
		case v.missed && within(v.listedAt, min(missLifetime, g.catalogueTTL)):
		case !listed && g.innerTools[name] != nil && within(v.listedAt, g.catalogueTTL):
		default:
			return nil, v.pages
		}
		if listed {
			tools[name] = cached.tool
		}
	}
	return tools, v.pages
}

// replace takes over a whole list, but keeps what pages after the given one showed.
func (v *view) replace(all toolSet, at time.Time, page uint64, missed bool) {
	defer v.catalogue.trim(v)
	v.mu.Lock()
	defer v.mu.Unlock()
	earlier := v.tools
	v.tools, v.listedAt, v.missed = make(map[string]cachedTool, len(all)), at, missed
	v.bytes.Store(0)
	for name, tool := range all {
		v.put(name, cachedTool{tool, at, page})
	}
	for name, cached := range earlier {
		if cached.page > page {
			v.put(name, cached)
		}
	}
}

// see takes note of one page of a list.
func (v *view) see(page toolSet, at time.Time) {
	defer v.catalogue.trim(v)
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.tools) > maxListedTools || v.bytes.Load() > maxListedBytes {
		clear(v.tools)
		v.bytes.Store(0)
		v.listedAt = time.Time{}
	}
	v.pages++
	for name, tool := range page {
		v.put(name, cachedTool{tool, at, v.pages})
	}
}

func (v *view) put(name string, cached cachedTool) {
	if earlier, replaced := v.tools[name]; replaced {
		v.bytes.Add(-int64(bytesOf(name, earlier.tool)))
	}
	v.tools[name] = cached
	v.bytes.Add(int64(bytesOf(name, cached.tool)))
}
