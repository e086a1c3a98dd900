package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

func TestUsageOfTheAnonymousGrantIsNotWhatAllShare(t *testing.T) {
	t.Setenv("BAILIFF_STATE", filepath.Join(t.TempDir(), "state.db"))
	session, _ := openStdioProxy(t, nil, "--name", "bank", "--policy", tempFile(t, "p.yaml", `version: 1
default: allow
history: {seen: {window: day}}
all_tools:
  records: [seen]
  limits:
    - {counter: own, window: day, max: 5}
    - {counter: ours, window: day, max: 5, scope: server}
    - {counter: everyones, window: day, max: 5, scope: global}
`))
	callTool(t, session, "echo")

	assert.Regexp(t, `^SERVER.*\nbank +own .*\n$`, succeed(t, "usage", "reset", "--grant", ""))
	assert.Regexp(t, `^SERVER.*\n- +everyones .*\nbank +ours .*\nbank +seen .*\n$`, succeed(t, "usage"))
	assert.Equal(t, ran{1, "Only history matches; add --history to forget it.\n", ""}, bailiff(t, "usage", "reset", "--counter", "seen"))
}

func TestUsageShowsAndResetsRememberedValues(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	t.Setenv("BAILIFF_STATE", path)
	store, err := sqlitestore.Open(path, sqlitestore.WithValueCaps(ratelimit.ValueCaps{ValuesPerOwner: 2}))
	require.NoError(t, err)
	defer store.Close()
	assert.JSONEq(t, `{"counters": []}`, succeed(t, "usage", "--json"))

	now := time.Now().Truncate(time.Second)
	for grant, n := range map[string]int{"ada": 1, "bob": 3} {
		set := ratelimit.ValueSet{Key: ratelimit.Key{
			Namespace: "mail", Kind: "history/grant", Name: "contacts", Subject: grant, Window: ratelimit.Sliding(time.Hour),
		}}
		for i := range n {
			set.Keep = append(set.Keep, sha256.Sum256(fmt.Append(nil, i)))
		}
		req := ratelimit.Request{Now: now, Owner: grant, Values: []ratelimit.ValueSet{set}}
		if grant == "ada" {
			req.Charges = []ratelimit.Charge{{Key: set.Key, Amount: ratelimit.Unit, Max: ratelimit.Unit}}
		}
		_, err := store.Reserve(t.Context(), req)
		require.NoError(t, err)
	}

	assert.Regexp(t, `^SERVER +COUNTER .*\nmail +contacts .*\n\nSERVER +HISTORY .*\n`+
		`mail +contacts +history/grant +ada +- +1h +1 +\w+ +-\nmail +contacts +history/grant +bob +- +1h +2 +\w+ +\w+\n$`, succeed(t, "usage"))
	end, err := json.Marshal(now.Add(time.Hour).UTC())
	require.NoError(t, err)
	bob := fmt.Sprintf(`{"counters": [], "remembered": [{"server": "mail", "kind": "history/grant", "counter": "contacts", "grant": "bob",
		"session": "", "per": "", "window": "1h", "values": 2, "expires": %s, "dropped_until": %[1]s}]}`, end)
	assert.JSONEq(t, bob, succeed(t, "usage", "--json", "--grant", "bob"))

	assert.Equal(t, ran{1, "Only history matches; add --history to forget it.\n", ""}, bailiff(t, "usage", "reset", "--grant", "bob"))
	succeed(t, "usage", "reset", "--grant", "ada", "--history")
	assert.JSONEq(t, bob, succeed(t, "usage", "reset", "--all", "--history", "--json"))
	assert.Equal(t, "Nothing has been counted.\n", succeed(t, "usage"))
}
