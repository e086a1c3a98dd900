package grants_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

func newFile(t *testing.T) (*grants.File, string) {
	path := filepath.Join(t.TempDir(), "grants.json")
	return grants.At(path), path
}

func add(t *testing.T, file *grants.File, label string) string {
	t.Helper()
	token, err := file.Add(grants.Grant{Label: label})
	require.NoError(t, err)
	return token
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestFrozenSampleInEveryEncoding(t *testing.T) {
	sample := string(testenv.Sample(t, "grants-v1.json"))
	for name, text := range testenv.AsWindowsSaves(sample) {
		t.Run(name, func(t *testing.T) {
			file, path := newFile(t)
			testenv.WriteFile(t, path, text)
			add(t, file, "later") // an edit keeps the rest

			dana, err := file.Lookup("sample-token-dana")
			require.NoError(t, err)
			assert.Equal(t, "dana", dana.Label)
			assert.Equal(t, "Support desk, Zürich", dana.Description)
			assert.Equal(t, []string{"refunds"}, dana.Scopes)
			assert.Equal(t, map[string]any{"tenant": "acme", "account": json.Number("9007199254740993")}, dana.Claims)
			assert.Equal(t, filepath.Join(filepath.Dir(path), "policies", "support.yaml"), file.PolicyFile(dana))
		})
	}
}

func TestAddAndRevokeTakeEffectAtOnce(t *testing.T) {
	editor, path := newFile(t)
	gateway := grants.At(path)
	for range 20 {
		token := add(t, editor, "ci")
		assert.NotContains(t, read(t, path), token)
		grant, err := gateway.Lookup(token)
		require.NoError(t, err)
		assert.Equal(t, "ci", grant.Label)
		_, err = gateway.Lookup(grant.TokenSHA256)
		require.ErrorIs(t, err, grants.ErrUnknownToken, "the hash is no token")

		require.NoError(t, editor.Revoke("ci"))
		_, err = gateway.Lookup(token)
		require.ErrorIs(t, err, grants.ErrUnknownToken)
	}
	assert.ErrorContains(t, editor.Revoke("ci"), `no grant "ci"`)
}

func TestEditWithinOneTickOfTheFileSystemsClockIsSeen(t *testing.T) {
	file, path := newFile(t)
	token := add(t, file, "aa")
	tick := time.Now().Add(time.Hour) // however slow the test, the tick is not over
	require.NoError(t, os.Chtimes(path, tick, tick))
	_, err := file.Lookup(token)
	require.NoError(t, err)

	testenv.WriteFile(t, path, strings.Replace(read(t, path), `"aa"`, `"bb"`, 1))
	require.NoError(t, os.Chtimes(path, tick, tick))
	grant, err := file.Lookup(token)
	require.NoError(t, err)
	assert.Equal(t, "bb", grant.Label)
}

func TestBrokenFileAdmitsNobodyAndIsNotOverwritten(t *testing.T) {
	file, path := newFile(t)
	token := add(t, file, "ci")
	good := read(t, path)
	longAgo := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(path, longAgo, longAgo))
	_, err := file.Lookup(token)
	require.NoError(t, err)

	const broken = `{"version": "1", "grants": [,]}`
	testenv.WriteFile(t, path, broken)
	_, err = file.Lookup(token)
	require.ErrorContains(t, err, "grants.json:1:")
	_, err = file.Add(grants.Grant{Label: "other"})
	require.Error(t, err)
	assert.Equal(t, broken, read(t, path))

	require.NoError(t, os.Remove(path))
	_, err = file.Lookup(token)
	require.ErrorIs(t, err, fs.ErrNotExist)

	testenv.WriteFile(t, path, good)
	_, err = file.Lookup(token)
	assert.NoError(t, err)
}

func TestConcurrentEditsLoseNothing(t *testing.T) {
	file, path := newFile(t)
	steady := add(t, file, "steady")
	var want []string
	var editors sync.WaitGroup
	for i := range 12 {
		kept, dropped := fmt.Sprint("kept", i), fmt.Sprint("dropped", i)
		want = append(want, kept)
		editors.Go(func() {
			own := grants.At(path) // as another process has
			for _, label := range []string{dropped, kept} {
				_, err := own.Add(grants.Grant{Label: label})
				assert.NoError(t, err)
			}
			assert.NoError(t, own.Revoke(dropped))
			_, err := file.Lookup(steady)
			assert.NoError(t, err)
		})
	}
	editors.Wait()

	all, err := file.List()
	require.NoError(t, err)
	var got []string
	for _, grant := range all[1:] {
		got = append(got, grant.Label)
	}
	assert.ElementsMatch(t, want, got)
}

func TestEditKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	file, path := newFile(t)
	add(t, file, "a")
	mode := func() fs.FileMode {
		info, err := os.Stat(path)
		require.NoError(t, err)
		return info.Mode().Perm()
	}
	assert.Equal(t, fs.FileMode(0o600), mode())

	require.NoError(t, os.Chmod(path, 0o640))
	linked, link := newFile(t)
	require.NoError(t, os.Symlink(path, link))
	require.NoError(t, linked.Revoke("a"))
	assert.JSONEq(t, `{"version":"1","grants":[]}`, read(t, path))
	assert.Equal(t, fs.FileMode(0o640), mode())
}

func TestAnEditThatWouldBreakTheFileIsRefused(t *testing.T) {
	file, path := newFile(t)
	add(t, file, "ci")
	before := read(t, path)
	_, err := file.Add(grants.Grant{Label: "dana", Claims: map[string]any{"\xe4": "a", "\xf6": "b"}})
	require.ErrorContains(t, err, "nothing was changed")
	assert.Equal(t, before, read(t, path))
}

func TestLabels(t *testing.T) {
	file, _ := newFile(t)
	add(t, file, strings.Repeat("x", 200))
	add(t, file, "Dana Müller")
	for _, label := range []string{"", " ci", "a\nb", "Dana Müller", strings.Repeat("x", 201)} {
		_, err := file.Add(grants.Grant{Label: label})
		assert.Error(t, err, "%q", label)
	}
}

func TestFaults(t *testing.T) {
	entry := func(label, digit string) string {
		return fmt.Sprintf(`{"label": %q, "token_sha256": %q}`, label, strings.Repeat(digit, 64))
	}
	holding := func(entries ...string) string {
		return "{\"version\": \"1\", \"grants\": [\n" + strings.Join(entries, ",\n") + "]}"
	}
	for text, want := range map[string]string{
		``:                               `:1:1: .*empty`,
		`{"grants": []}`:                 `:1:1: .*version`,
		`{"version": "2", "grants": []}`: `:1:\d+: .*"2"`,
		holding(`{"label": "a", "token_sha256": "x", "polcy": "p"}`): `:2:\d+: .*did you mean "policy"`,
		holding(`{"label": "a", "token_sha256": "bailiff_SECRET"}`):  `:2:1: .*64 hexadecimal digits`,
		holding(entry("a", "0"), entry("a", "1")):                    `:3:1: .*the label "a"`,
		holding(entry("a", "f"), entry("b", "F")):                    `:3:1: .*the same token`,
	} {
		file, path := newFile(t)
		testenv.WriteFile(t, path, text)
		_, err := file.List()
		require.Error(t, err, text)
		assert.Regexp(t, want, err.Error())
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func TestFrozenSampleWithLimits(t *testing.T) {
	sample := string(testenv.Sample(t, "grants-v1-limited.json"))
	file, path := newFile(t)
	testenv.WriteFile(t, path, sample)
	later, err := file.Lookup(add(t, file, "later")) // an edit keeps the rest
	require.NoError(t, err)
	dana, err := file.Lookup("sample-token-dana")
	require.NoError(t, err)

	end := time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC)
	assert.False(t, dana.HasExpired(end.Add(-time.Second)))
	assert.True(t, dana.HasExpired(end))
	assert.True(t, dana.Reaches("wiki"))
	assert.False(t, dana.Reaches("Wiki"))
	assert.True(t, later.Reaches("any") && !later.HasExpired(end))

	// None of these may pass for a grant with no limit.
	for _, edit := range [][2]string{
		{"T19:00:00+01:00", ""}, {"2030-01-31T19:00:00+01:00", ""}, {"2030-01-31T19:00:00+01:00", "0001-01-01T00:00:00Z"}, {`"billing", "wiki"`, ""},
	} {
		testenv.WriteFile(t, path, strings.Replace(sample, edit[0], edit[1], 1))
		_, err := file.List()
		assert.Regexp(t, `grants.json:[78]:`, err, edit)
	}
}
