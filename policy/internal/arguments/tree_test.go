package arguments_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// FuzzRead checks that reading piece by piece accepts exactly the texts that are
// valid as a whole and not too deep, and finds the values that encoding/json does.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		`{"a": [{"k": "\u0041"}, 1, {"x": [[]], "\u006b": null}], "b": [{}, "]"]}`, `{"a": [{"\u212a": 1}]}`, `{"a""b"}`, `{,"a":1}`, `{"b":[1"x"]}`, ` [] `,
		`{"a":1,}`, `{"a":[1,]}`, `{"a":[1}}`, `{"a"::1}`, `{"a":}`, `{"b":]`, `{1:2}`, `{{}}`, `{"a":1,,"b":2}`, "{\x01\"a\":1}", `,{}`, `{"a":1`, ``,
		`{"b":` + strings.Repeat("[", 127) + strings.Repeat("]", 127) + `}`, `{"a":` + strings.Repeat("[", 128) + strings.Repeat("]", 128) + `}`,
	} {
		f.Add([]byte(seed), false)
		f.Add([]byte(seed), true)
	}
	var shape arguments.Shape
	shape.Add([]jsonpath.Step{{Key: "a"}, {Kind: jsonpath.Each}, {Key: "k"}})
	var tree arguments.Tree // reused, as a pooled one is after an error

	f.Fuzz(func(t *testing.T, data []byte, long bool) {
		if long {
			data = append(bytes.Repeat([]byte(" "), 5000), data...)
		}
		acceptable := jsontext.Value(data).IsValid() && depthOf(data) <= arguments.MaxDepth
		_, err := arguments.Parse(data)
		require.Equal(t, acceptable, err == nil)

		root, err := tree.Read(data, []*arguments.Shape{&shape})
		if _, otherCase := errors.AsType[*arguments.CaseError](err); otherCase {
			return
		}
		require.Equal(t, acceptable, err == nil)
		var want struct{ A []struct{ K json.RawMessage } }
		if !acceptable || json.Unmarshal(data, &want) != nil {
			return
		}
		for i, element := range want.A {
			if found := root.Member("a").Element(i).Member("k"); element.K == nil {
				require.False(t, found.Given())
			} else {
				require.Equal(t, string(element.K), string(found.Raw()))
			}
		}
	})
}

func depthOf(data []byte) (deepest int) {
	decoder := jsontext.NewDecoder(bytes.NewReader(data))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
		deepest = max(deepest, decoder.StackDepth())
	}
}
