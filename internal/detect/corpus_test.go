package detect

import (
	"bytes"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

func TestQuietOnTheStandardLibrary(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(t, err)
	files, changed := 0, 0
	err = filepath.WalkDir(filepath.Join(strings.TrimSpace(string(root)), "src")+"/", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == "crypto" || entry.Name() == "testdata" || entry.Name() == "cmd"):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		files++
		if text := testenv.ReadFile(t, path); len(Secret.Append(nil, text, nil)) > 0 {
			changed++
			t.Logf("%s: %.60q", path, found(Secret, string(text)))
		}
		return nil
	})
	require.NoError(t, err)
	t.Logf("%d of %d files", changed, files)
	assert.Greater(t, files, 1000)
	assert.LessOrEqual(t, changed*100, files)
}

func TestQuietOnLockFiles(t *testing.T) {
	for _, name := range []string{"go.sum", "testdata/node/package-lock.json"} {
		assert.Empty(t, found(Secret, string(testenv.ReadFile(t, testenv.Root(t), name))), name)
	}
}

const mebibyte = 1 << 20

func fill(unit string, size int) []byte { return bytes.Repeat([]byte(unit), size/len(unit)+1) }

func records() []byte {
	text := []byte("[")
	for i := 0; len(text) < mebibyte; i++ {
		text = fmt.Appendf(text, `{"id":%d,"title":"Retry the upload when the link drops","state":"open","url":"https://example.com/acme/app/issues/%d",`+
			`"created_at":"2030-01-07T09:%02d:00Z","labels":["bug","needs review"],"author":{"login":"user%d","admin":false},"score":%d.25},`, 7919*i, i, i%60, i%97, i%13)
	}
	return append(text, "{}]"...)
}

func timed(total *time.Duration, f func()) {
	start := time.Now()
	f()
	*total += time.Since(start)
}

// The ratio is to validating the same bytes as JSON: for prose, as one string.
func BenchmarkAgainstValidation(b *testing.B) {
	prose := fill(string(testenv.ReadFile(b, testenv.Root(b), "docs", "threat-model.md")), mebibyte)
	quoted, err := jsontext.AppendQuote(nil, prose)
	require.NoError(b, err)
	for name, input := range map[string]struct{ text, json []byte }{"prose": {prose, quoted}, "json": {records(), records()}} {
		b.Run(name, func(b *testing.B) {
			var detecting, validating time.Duration
			for b.Loop() {
				timed(&detecting, func() { All.Append(nil, input.text, nil) })
				timed(&validating, func() { require.True(b, jsontext.Value(input.json).IsValid()) })
			}
			b.ReportMetric(float64(detecting)/float64(validating), "x-validation")
			b.ReportMetric(float64(detecting)/float64(b.N*len(input.text)), "ns/byte")
		})
	}
}

// slowUnits, repeated, keep a recogniser starting and failing.
var slowUnits = []string{
	"a", " ", "sk-", "sl.", "glpat-", "xoxb-", "glpat-xxxxxxxx", "eyJa-", "eyJaaaaaaaaa.", "token=", "password=$", "password:a(", `password="`, `pwd='\`,
	"<password>", "://", "://a:/", "a@", "@a.", "a.", "4111 ", "4111-", "DE89 ", "Bearer ", "basic Ab", "12345678:AA", ":", "-",
	armour + "BEGIN PRIVATE KEY" + armour, "\u2067a", "\u200b", "pwd=;aaaaaaaa", "Authorization:",
}

// The growth is the time for a byte of 1 MiB over that for a byte of 64 KiB: 1 if time is linear.
func BenchmarkSlowInput(b *testing.B) {
	const parts = 16
	for _, unit := range slowUnits {
		b.Run(fmt.Sprintf("%+.16q", unit), func(b *testing.B) {
			long, short := fill(unit, mebibyte), fill(unit, mebibyte/parts)
			var onLong, onShort time.Duration
			for b.Loop() {
				timed(&onLong, func() { All.Append(nil, long, nil) })
				for range parts {
					timed(&onShort, func() { All.Append(nil, short, nil) })
				}
			}
			b.ReportMetric(float64(onLong)/float64(onShort), "growth")
			b.ReportMetric(float64(onLong)/float64(b.N*len(long)), "ns/byte")
		})
	}
}
