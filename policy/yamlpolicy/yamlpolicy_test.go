package yamlpolicy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

func TestFrozenSampleIsTheJSONOne(t *testing.T) {
	want, err := policy.Parse(testenv.Sample(t, "policy-v1.json"))
	require.NoError(t, err)
	text := string(testenv.Sample(t, "policy-v1.yaml"))
	windows := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
	var utf16 []byte
	for _, r := range windows {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, data := range [][]byte{[]byte(text), []byte(windows), utf16, testenv.Sample(t, "policy-v1.json")} {
		p, err := yamlpolicy.Parse(data)
		require.NoError(t, err)
		assert.Equal(t, want.Digest(), p.Digest())
	}
}

func TestFaultsHaveYAMLPositions(t *testing.T) {
	_, err := yamlpolicy.Parse([]byte(`# A comment moves everything down.
version: 1
default: deny
default: allow
tools:
  forgotten:
  pay:
    validate_args: yes
categories:
  Read:
    require:
      - conditions:
          - {path: args.x, op: lte, value: many}
`))
	var invalid *policy.LoadError
	require.ErrorAs(t, err, &invalid)
	want := []string{`4:1: "default" is repeated`, `6:3: "forgotten" must be an object, not null`, `8:20: yes is a boolean`, `13:37: `}
	require.Len(t, invalid.Faults, len(want), err)
	for i, fault := range invalid.Faults {
		assert.Contains(t, fault.String(), want[i])
	}
}

func TestWarningsHaveYAMLPositions(t *testing.T) {
	p, err := yamlpolicy.Parse([]byte("version: 1\ndefault: allow\nall_tools:\n  rate_limit: {max: 1, window: 60}\n"))
	require.NoError(t, err)
	require.Len(t, p.Lint(), 1)
	assert.Contains(t, p.Lint()[0].String(), "4:3: ")
}

func FuzzParse(f *testing.F) {
	f.Add(testenv.Sample(f, "policy-v1.yaml"))
	f.Add([]byte("version: 1\ndefault: deny\ntools:\n  a: &r {action: hide, reason: !!str 5}\n  b: *r\n  c: {<<: *r}\n---\n? [x]\n"))
	f.Add([]byte("%YAML 1.1\n---\nversion: 1\ndefault: allow\ndescription: >-\n  a\n  \"\\ud800\"\nhide: [\"\\xe9\", 0x1]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := yamlpolicy.Parse(data)
		if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
			require.NotEmpty(t, invalid.Faults)
			for _, fault := range invalid.Faults {
				require.True(t, fault.Line > 0 && fault.Column > 0 && fault.Message != "", "%+v", fault)
			}
			return
		}
		require.NoError(t, err)
		written, err := p.Document().JSON()
		require.NoError(t, err)
		again, err := policy.Parse(written)
		require.NoError(t, err, "what loads as YAML loads as JSON")
		require.Equal(t, p.Digest(), again.Digest())
	})
}

func TestATypoUnderAnAnchorIsReportedOnce(t *testing.T) {
	_, err := yamlpolicy.Parse([]byte("version: 1\ndefault: deny\ntools:\n  a: &rule {acton: deny}\n  b: *rule\n  c: {acton: deny}\n"))
	var invalid *policy.LoadError
	require.ErrorAs(t, err, &invalid)
	require.Len(t, invalid.Faults, 2)
	assert.Equal(t, []int{4, 6}, []int{invalid.Faults[0].Line, invalid.Faults[1].Line})
}
