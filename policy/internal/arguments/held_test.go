package arguments_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

func TestTheQuickLookMissesNoJSONInAString(t *testing.T) {
	indents := []string{"", " ", `\t\t`, `\r\n `, `\u0020`, `\n\u0009`, strings.Repeat(" ", 100), strings.Repeat(`\n`, 100)}
	for _, indent := range indents {
		for _, held := range []string{"[1]", "{}", "null", `\u005b]`, `\u006eull`} {
			v, err := arguments.Parse([]byte(`"` + indent + held + `"`))
			require.NoError(t, err)
			require.NotEqual(t, jsonkind.String, arguments.HeldKind(v.Text(new([]byte))))
			assert.True(t, v.MayHoldJSON(), "%s%s", indent, held)
		}
	}
	for _, text := range []string{`""`, `" "`, `"\n"`, `"\t\treturn [1]"`} {
		v, err := arguments.Parse([]byte(text))
		require.NoError(t, err)
		assert.False(t, v.MayHoldJSON(), text)
	}
}
