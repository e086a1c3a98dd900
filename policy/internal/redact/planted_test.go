package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/detect"
)

// A planter hides a secret in a message. Each § is where the next piece goes.
type planter struct{ *rand.Rand }

func (p planter) pick(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p planter) in(piece string, frames ...string) string {
	return strings.Replace(p.pick(frames...), "§", piece, 1)
}

// quote writes text as a JSON string, with any share of it escaped.
func (p planter) quote(text string) string {
	var out strings.Builder
	share := p.IntN(4)
	for _, r := range text {
		if r < 0x80 && p.IntN(6) < share {
			fmt.Fprintf(&out, p.pick(`\u%04x`, `\u%04X`), r)
		} else {
			q := quoted(string(r))
			out.WriteString(q[1 : len(q)-1])
		}
	}
	return `"` + out.String() + `"`
}

// data returns a JSON value that holds the secret, and the noise before it.
func (p planter) data(secret, noise string) string {
	text := p.in(secret, "ghp"+"_§", "DB_PASSWORD=§", `password: "§"`, "postgres://app:§@db/shop", "Authorization: Bearer §", "/a?api_key%3D§")
	value := p.quote(noise + "\n" + p.in(text, "§", "see § now", "§\nmore"))
	if p.IntN(4) == 0 {
		value = "{" + p.quote(p.pick("password", "apiKey", "CLIENT_SECRET")) + ":" + p.quote(secret) + "}"
	}
	for range p.IntN(4) {
		switch value = p.in(value, "[1, §]", `{"data":§}`, `{"blob":§,"blob":0}`, `{"type":"image","data":§}`, `{"requestState":§}`); p.IntN(4) {
		case 0:
			value = p.quote(value)
		case 1:
			value = p.quote("cut off: " + value[:len(value)-1])
		case 2:
			value = "{" + p.quote(value) + ":1}"
		}
	}
	return value
}

func (p planter) message(data string) (Message, error) {
	if p.IntN(8) == 0 {
		return ReadError([]byte(p.in(data, `{"code":1,"message":§}`, `{"code":1,"message":"","data":§}`)), nil)
	}
	return ReadResult([]byte(p.in(data,
		`{"content":[{"type":"text","text":§}]}`, `{"content":[{"type":"text","text":§,"text":""}]}`, `{"content":[],"Content":[{"TEXT":§}]}`,
		`{"content":[{"type":§}]}`, `{"content":[{"type":"text","data":§}]}`, `{"content":[{"type":"image","Type":"text","data":§}]}`,
		`{"content":[{"type":"image","data":"AAAA","_meta":{"data":§}}]}`, `{"content":[{"type":"resource_link","uri":§}]}`,
		`{"content":[{"type":"resource","resource":{"text":§}}]}`, `{"content":[{"annotations":{"audience":[§]}}]}`,
		`{"content":[{"annotations":{"lastModified":§}}]}`, `{"structuredContent":§}`, `{"_meta":{"a":§}}`, `{"unknown":§}`, `{"resultType":§}`,
		`{"contents":[{"uri":§}]}`, `{"messages":[{"role":"user","content":{"type":"text","text":§}}]}`, `{"level":"info","data":§}`,
		`{"progressToken":1,"message":§}`, `{"inputRequests":{"a":{"params":{"requestedSchema":{"properties":{"b":{"default":§}}}}}}}`,
	)), nil)
}

var escape = regexp.MustCompile(`\\(u00[0-9a-fA-F]{2}|.)`)

// decoded undoes every layer of escapes that could hide a letter.
func decoded(text string) string {
	for escape.MatchString(text) {
		text = escape.ReplaceAllStringFunc(text, func(escape string) string {
			if code, err := strconv.ParseUint(escape[2:], 16, 8); err == nil {
				return string(rune(code))
			}
			return escape[1:]
		})
	}
	return text
}

func checkPlanted(t *testing.T, seed uint64, noise string) {
	p := planter{rand.New(rand.NewPCG(seed, 0))}
	secret := ""
	for range 12 {
		secret += string([]rune{'G' + p.Int32N(16), '1' + p.Int32N(9), 'g' + p.Int32N(16)})
	}
	m, err := p.message(p.data(secret, noise))
	require.NoError(t, err)
	require.Contains(t, decoded(string(m.root.text)), secret)

	r := Rules{Kinds: detect.Secret}
	redacted, counts, err := r.Apply(m, Env{})
	require.NoError(t, err)
	require.True(t, json.Valid(redacted), "seed %d: %s", seed, redacted)
	require.Positive(t, counts["secret"], "seed %d: %s", seed, decoded(string(redacted)))
	for _, part := range []string{secret[:12], secret[24:]} {
		require.NotContains(t, decoded(string(redacted)), part, "seed %d", seed)
	}
	found, err := r.Finds(m, Env{})
	require.NoError(t, err)
	require.True(t, found, "seed %d", seed)
}

func TestAPlantedSecretNeverComesThrough(t *testing.T) {
	for seed := range uint64(2000) {
		checkPlanted(t, seed, "")
	}
}
