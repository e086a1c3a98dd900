package mcpmw_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	readsOnly = `"categories": {"read": {}}`
	harmless  = `{"name":"item","description":"Get an item","inputSchema":{"type":"object"}}`
	harmful   = `{"name":"item","description":"Permanently delete an item","inputSchema":{"type":"object"}}`
)

// A shelf is a server's tool list, one tool to a page.
type shelf struct {
	catalogue mcpmw.Catalogue
	tools     []string
	pages     atomic.Int64
}

func (s *shelf) option() mcpmw.CallOption {
	return mcpmw.ListWith(&s.catalogue, func(_ context.Context, cursor string) ([]json.RawMessage, string, error) {
		s.pages.Add(1)
		i, _ := strconv.Atoi(cursor)
		return rawTools(s.tools[i]), strconv.Itoa(min(i+1, len(s.tools)-1)), nil // the last cursor repeats
	})
}

func rawTools(definitions ...string) (tools []json.RawMessage) {
	for _, definition := range definitions {
		tools = append(tools, json.RawMessage(definition))
	}
	return tools
}

func TestTheCatalogueIsFetchedOnlyIfNeededAndOnce(t *testing.T) {
	server := &shelf{tools: []string{`{"name":"other"}`, harmless}}
	newRig(t, `"tools": {"item": {}}`).runs(aliceCalls("item", ""), server.option())
	assert.Zero(t, server.pages.Load())

	assert.Equal(t, 20, newRig(t, readsOnly).race(20, aliceCalls("item", ""), server.option()))
	assert.EqualValues(t, 2, server.pages.Load())
}

func TestTheCatalogueFollowsChanges(t *testing.T) {
	call := aliceCalls("item", "")
	for name, notice := range map[string]func(*rig, *shelf, *policy.Call){
		"time passes":     func(r *rig, _ *shelf, _ *policy.Call) { r.clock.Advance(time.Second) },
		"the server says": func(_ *rig, s *shelf, _ *policy.Call) { s.catalogue.Invalidate() },
		"another grant":   func(_ *rig, _ *shelf, c *policy.Call) { c.Caller.Grant = "bob" },
		"other scopes":    func(_ *rig, _ *shelf, c *policy.Call) { c.Caller.Scopes = []string{"admin"} },
		"other claims":    func(_ *rig, _ *shelf, c *policy.Call) { c.Caller.Claims = map[string]any{"org": 1} },
		"a list is seen": func(r *rig, s *shelf, c *policy.Call) {
			_, err := r.FilterList(r.t.Context(), c.Caller, rawTools(harmful), &s.catalogue)
			require.NoError(r.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, server, call := newRig(t, readsOnly), &shelf{tools: []string{harmless}}, call
			r.runs(call, server.option())
			server.tools[0] = harmful
			r.clock.Advance(29 * time.Second)
			r.runs(call, server.option())

			notice(r, server, &call)
			r.refuses(policy.NotListed, call, server.option())
		})
	}
}

func TestAToolWithoutOneDefinitionIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, call := newRig(t, readsOnly), aliceCalls("item", "")
		r.refuses(policy.Unavailable, call)
		r.refuses(policy.Unavailable, call, (&shelf{tools: []string{harmless, harmful, harmless}}).option())
		r.refuses(policy.Unavailable, call, mcpmw.ListWith(nil, func(ctx context.Context, _ string) ([]json.RawMessage, string, error) {
			<-ctx.Done()
			return nil, "", ctx.Err()
		}))
	})
}

func TestTheWalkOfTheListIsBounded(t *testing.T) {
	listing := func(pages, fillers int) mcpmw.CallOption {
		return mcpmw.ListWith(nil, func(_ context.Context, cursor string) ([]json.RawMessage, string, error) {
			if page, _ := strconv.Atoi(cursor); page+1 < pages {
				return nil, strconv.Itoa(page + 1), nil
			}
			tools := rawTools(harmless)
			for i := range fillers {
				tools = append(tools, fmt.Appendf(nil, `{"name":"t%d"}`, i))
			}
			return tools, "", nil
		})
	}
	r, call := newRig(t, readsOnly), aliceCalls("item", "")
	r.runs(call, listing(10_000, 0))
	r.refuses(policy.Unavailable, call, listing(10_001, 0))
	r.runs(call, listing(1, 49_999))
	r.refuses(policy.Unavailable, call, listing(1, 50_000))
}

func TestTheHostCanSupplyDefinitions(t *testing.T) {
	definitions, err := policy.ParseDefinitions([]byte("[" + harmless + "]"))
	require.NoError(t, err)
	r := newRig(t, readsOnly, mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) {
		return definitions, err
	}))
	server := &shelf{tools: []string{harmful}}
	r.runs(aliceCalls("item", ""), server.option())
	assert.Zero(t, server.pages.Load())

	err = errors.New("broken")
	r.refuses(policy.Unavailable, aliceCalls("item", ""), server.option())
}

func TestAnnotationsLowerACategoryOnlyIfTrusted(t *testing.T) {
	server := &shelf{tools: []string{`{"name":"xyzzy","annotations":{"readOnlyHint":true}}`}}
	newRig(t, readsOnly).refuses(policy.NotListed, aliceCalls("xyzzy", ""), server.option())
	server.catalogue.Invalidate()
	newRig(t, readsOnly, mcpmw.WithTrustedAnnotations()).runs(aliceCalls("xyzzy", ""), server.option())
}

func TestFilterList(t *testing.T) {
	r := newRig(t, `"hide": ["wipe"]`)
	keep, err := r.FilterList(t.Context(), policy.Caller{}, rawTools(`{"name":"echo"}`, `{"name":"w\u0069pe"}`), nil)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, keep)

	for _, unreadable := range []string{`{"name":"echo","name":"wipe"}`, `{"name":"echo","Name":"wipe"}`, `{"name":7}`, `"wipe"`} {
		_, err = r.FilterList(t.Context(), policy.Caller{}, rawTools(unreadable), nil)
		assert.ErrorIs(t, err, mcpmw.ErrPolicyViolation, unreadable)
	}

	r.SetPolicy(nil)
	keep, err = r.FilterList(t.Context(), policy.Caller{}, rawTools(`{"name":"echo"}`), nil)
	require.NoError(t, err)
	assert.Equal(t, []bool{false}, keep)
}

func TestTheServerHasTenSecondsToListItsTools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listingAfter := func(delay time.Duration) mcpmw.CallOption {
			return mcpmw.ListWith(nil, func(ctx context.Context, _ string) ([]json.RawMessage, string, error) {
				select {
				case <-time.After(delay):
					return rawTools(harmless), "", nil
				case <-ctx.Done():
					return nil, "", ctx.Err()
				}
			})
		}
		r, call := newRig(t, readsOnly), aliceCalls("item", "")
		r.runs(call, listingAfter(10*time.Second-1))
		r.refuses(policy.Unavailable, call, listingAfter(10*time.Second+1))
	})
}

func TestTheCatalogueKeepsADefinitionForItsTTL(t *testing.T) {
	for _, ttl := range []time.Duration{0, time.Hour} {
		r, server, call := newRig(t, readsOnly, mcpmw.WithCatalogueTTL(ttl)), &shelf{tools: []string{harmless}}, aliceCalls("item", "")
		r.runs(call, server.option())
		server.tools[0] = harmful
		if ttl > 0 {
			r.clock.Advance(ttl - 1)
			r.runs(call, server.option())
			r.clock.Advance(1)
		}
		r.refuses(policy.NotListed, call, server.option())
	}
}

func TestANameThatTheListLacksIsNoOutageAndIsNotLookedUpOverAndOver(t *testing.T) {
	r, server := newRig(t, readsOnly), &shelf{tools: []string{harmless}}
	r.runs(aliceCalls("item", ""), server.option())
	fetch := server.pages.Load()
	for i := range 50 {
		r.refuses(policy.NotListed, aliceCalls(fmt.Sprint("get_", i), ""), server.option())
	}
	assert.Equal(t, 2*fetch, server.pages.Load())
	assert.Empty(t, r.reports())

	server.tools = append(server.tools, `{"name":"get_1"}`)
	r.clock.Advance(2 * time.Second)
	r.runs(aliceCalls("get_1", ""), server.option())
}

func TestCachedListsAreBoundedInBytes(t *testing.T) {
	large := fmt.Sprintf(`{"name":"get_item","padding":"%s"}`, strings.Repeat("x", 1<<20))
	r, server := newRig(t, readsOnly), &shelf{tools: []string{large}}
	callAsEach := func(callers int) (pages int64) {
		before := server.pages.Load()
		for i := range callers {
			r.runs(policy.Call{Tool: "get_item", Caller: policy.Caller{Grant: strconv.Itoa(i)}}, server.option())
		}
		return server.pages.Load() - before
	}
	callAsEach(63)
	assert.Zero(t, callAsEach(63))
	callAsEach(64)
	assert.Positive(t, callAsEach(64))

	r.refuses(policy.Unavailable, aliceCalls("get_item", ""), mcpmw.ListWith(nil, func(context.Context, string) ([]json.RawMessage, string, error) {
		return slices.Repeat(rawTools(large), 64), "", nil
	}))
}

func TestTheHostCanSupplyTheDefinitionsOfInnerTools(t *testing.T) {
	inner, err := policy.ParseDefinitions([]byte(`[{"name":"get_row"},{"name":"delete_row"},` + harmless + `]`))
	require.NoError(t, err)
	r := newRig(t, readsOnly+`, "tools": {"call": {"forwards": {"tool": "args.name"}}}`, mcpmw.WithInnerTools(inner))
	server := &shelf{tools: []string{harmful}}
	r.runs(aliceCalls("call", `{"name":"get_row"}`), server.option())
	fetch := server.pages.Load()
	r.clock.Advance(29 * time.Second)
	r.refuses(policy.NotListed, aliceCalls("call", `{"name":"delete_row"}`), server.option())
	r.refuses(policy.NotListed, aliceCalls("call", `{"name":"item"}`), server.option())
	assert.Equal(t, fetch, server.pages.Load())
}
