package jsonstring_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

func TestAStringIsReadAsEncodingJSONReadsIt(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{`a`, `é`, `\"`, `\\`, `\n`, `\u0022`, `\u005c`, `\ud83d\ude00`, `\ud83d`}))
	var buffer []byte
	rapid.Check(t, func(t *rapid.T) {
		quoted := `"` + strings.Join(pieces.Draw(t, "pieces"), "") + `"`
		var want string
		require.NoError(t, json.Unmarshal([]byte(quoted), &want))
		require.Equal(t, want, string(jsonstring.Text([]byte(quoted), &buffer)))

		const before = `["\\",`
		require.Equal(t, len(before+quoted), jsonstring.End([]byte(before+quoted+`,"b"]`), len(before)))
	})
}
