package mcpmw_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

// passPolls lets a watcher in a synctest bubble read its file n times.
func passPolls(n int) {
	time.Sleep(time.Duration(n) * 500 * time.Millisecond)
	synctest.Wait()
}

func TestWatchFollowsTheFileAndKeepsCounts(t *testing.T) {
	const capped = `"capped": {"rate_limit": {"max": 1, "window": "day"}}`
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		path := filepath.Join(dir, "policy.json")
		write := func(name, tools string) string {
			name = filepath.Join(dir, name)
			require.NoError(t, os.WriteFile(name, []byte(`{"version": "1", "default": "deny", "tools": {`+tools+`}}`), 0o600))
			return name
		}
		r := newRig(t, `"tools": {`+capped+`}`)
		changes := 0
		r.OnPolicyChange(func() { changes++ })
		write("policy.json", capped)
		go func() { assert.NoError(t, r.Watch(t.Context(), path)) }()
		r.runs(aliceCalls("capped", ""))
		inForce := func(tool string) {
			t.Helper()
			passPolls(4)
			r.runs(aliceCalls(tool, ""))
			r.refuses(policy.RateLimited, aliceCalls("capped", ""))
		}

		write("policy.json", `"rewritten": {}, `+capped)
		inForce("rewritten")

		require.NoError(t, os.Rename(write("new.json", capped+`, "renamed": {}`), path))
		inForce("renamed")

		for _, target := range []string{"linked", "swapped"} {
			require.NoError(t, os.Symlink(write(target, `"`+target+`": {}, `+capped), path+".link"))
			require.NoError(t, os.Rename(path+".link", path))
			inForce(target)
		}
		require.Empty(t, r.reports())

		require.NoError(t, os.Truncate(path, 40))
		inForce("swapped")
		require.NoError(t, os.Remove(path))
		inForce("swapped")
		require.Len(t, r.reports(), 2)
		var faults *policy.LoadError
		assert.ErrorAs(t, r.reports()[0], &faults)
		assert.ErrorIs(t, r.reports()[1], os.ErrNotExist)

		write("policy.json", `"mended": {}, `+capped)
		inForce("mended")
		assert.Equal(t, 5, changes)
	})
}

// Half of a YAML file is often a valid policy that allows more.
func TestWatchDoesNotLoadAFileInMidSave(t *testing.T) {
	const half, whole = "version: 1\ndefault: allow\n", "version: 1\ndefault: allow\nhide: [wipe]\n"
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "policy.yaml")
		require.NoError(t, os.WriteFile(path, []byte(whole), 0o600))
		r := newRig(t, echoOnce)
		go func() { assert.NoError(t, r.Watch(t.Context(), path, mcpmw.WatchParser(yamlpolicy.Parse))) }()
		synctest.Wait() // for its first reading, which must not fall into a write

		for _, text := range []string{whole, half, whole, whole} {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			passPolls(1)
			r.refuses(policy.Hidden, aliceCalls("wipe", ""))
		}
	})
}

func TestWatchNeedsAFile(t *testing.T) {
	assert.ErrorIs(t, newRig(t, echoOnce).Watch(t.Context(), filepath.Join(t.TempDir(), "none.json")), os.ErrNotExist)
}

func TestWatchReadsAtTheIntervalThatItIsGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "policy.json")
		require.NoError(t, os.WriteFile(path, []byte(`{"version": "1", "default": "allow"}`), 0o600))
		r := newRig(t, echoOnce)
		assert.ErrorContains(t, r.Watch(t.Context(), path, mcpmw.WatchEvery(0)), "not positive")

		go func() { assert.NoError(t, r.Watch(t.Context(), path, mcpmw.WatchEvery(time.Minute))) }()
		passPolls(119)
		r.refuses(policy.NotListed, aliceCalls("other", ""))
		passPolls(1)
		r.runs(aliceCalls("other", ""))
	})
}
