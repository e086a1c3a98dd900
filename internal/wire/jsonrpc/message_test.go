package jsonrpc

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

var faults = map[string]string{
	``:                                       "well-formed",
	`7`:                                      "well-formed",
	"\ufeff" + `{"method":"a"}`:              "well-formed",
	`{"method":"a"} x`:                       "well-formed",
	`{"method":"a"}{"method":"b"}`:           "well-formed",
	`{"method":"a","params":{"x":}}`:         "well-formed",
	`{"method":"a","\ud800":1}`:              "well-formed",
	` [{"method":"a"}]`:                      "batches",
	`{"method":"a","method":"b"}`:            `"method" is repeated`,
	`{"method":"a","m\u0065thod":"b"}`:       `"method" is repeated`,
	`{"Method":"a","result":{}}`:             `"method" is repeated`,
	`{"method":"a","method\u0000x":"b"}`:     `"method" is repeated`,
	`{"method":"a","paramſ":{}}`:             `"params" is repeated`,
	`{"method":"a","id":1,"ID":2}`:           `"id" is repeated`,
	`{"method":"a","result":null}`:           "not one of",
	`{"method":"a","error":null}`:            "not one of",
	`{"method":7}`:                           "not one of",
	`{"method":"a\ud800"}`:                   "not one of",
	`{"id":1}`:                               "not one of",
	`{"id":1,"params":{},"result":{}}`:       "not one of",
	`{"method":"a","id":1.9}`:                "the id",
	`{"method":"a","id":1.0e1}`:              "the id",
	`{"method":"a","id":{}}`:                 "the id",
	`{"method":"a","id":true}`:               "the id",
	`{"method":"a","id":9007199254740992}`:   "the id",
	`{"method":"a","id":-9007199254740992 }`: "the id",
}

func TestParseFaults(t *testing.T) {
	for input, want := range faults {
		_, err := Parse([]byte(input))
		assert.ErrorContains(t, err, want, input)
	}
}

func TestParse(t *testing.T) {
	m, err := Parse([]byte(` {"params" : {"n\u0061me":"pay", "arguments": {"a":1,"a":1e999}, "x":1, "Task":{}},"method":"tools\/call","id":"7"}` + "\r\n"))
	require.NoError(t, err)
	assert.True(t, m.IsRequest())
	assert.Equal(t, "tools/call", m.Method)
	assert.Equal(t, `"pay"`, string(m.Get(Name)))
	assert.Equal(t, `{"a":1,"a":1e999}`, string(m.Get(Arguments)))
	assert.NoError(t, m.Unambiguous(Name, Arguments))
	assert.ErrorContains(t, m.Unambiguous(Name, Task), `"task"`)

	m, err = Parse([]byte(`{"id":null,"result":{},"error":null}`))
	require.NoError(t, err)
	assert.False(t, m.ID.Valid())
	assert.Nil(t, m.Error)
}

func TestIDs(t *testing.T) {
	longest := strings.Repeat("x", MaxIDBytes)
	for raw, key := range map[string]string{
		`1`: "1", `1.00`: "1", `"1"`: "1", `"\u0031"`: "1", `-0`: "0", `""`: "",
		`9007199254740991`: "9007199254740991", `"` + longest + `"`: longest,
	} {
		id, ok := ParseID([]byte(raw))
		require.True(t, ok && id.Valid(), raw)
		assert.Equal(t, key, id.Key())
		assert.Equal(t, raw, string(id.JSON()))
	}
	_, ok := ParseID(rawjson.Quote(longest + "x"))
	assert.False(t, ok)
}

func TestEditsKeepOtherBytes(t *testing.T) {
	m, err := Parse([]byte(`{"id":1, "result": { "tools" : [1], "a,\"":"\u00e9", "task":1.50 } }` + "\n"))
	require.NoError(t, err)
	assert.Equal(t, `{"id":1, "result": { "tools" : [], "a,\"":"\u00e9","cacheScope":"private" } }`+"\n",
		string(m.With(Set(Tools, rawjson.Array(nil)), Set(Task, nil), Set(Name, nil), Set(CacheScope, rawjson.Quote("private")))))
	assert.Equal(t, `{"id":1, "result": { "a,\"":"\u00e9", "task":1.50 } }`+"\n", string(m.With(Set(Tools, nil))))
}

func TestLineReader(t *testing.T) {
	for _, limit := range []int{100, 64<<10 - 1, 64 << 10, 200_000} {
		pad := func(head, tail string, size int) string {
			return head + strings.Repeat("x", size-len(head)-len(tail)) + tail
		}
		fits := pad(`{"a":"`, `"}`, limit)
		r := NewLineReader(strings.NewReader(fits+"\r\n \n"+
			pad(`{"id":4,"method":"m","params":{"a":"`, `","id":9}}`, limit+1)+"\n"+
			pad(`{"method":"m","params":{"a":"`, `"},"jsonrpc":"2.0","id":4}`, 3*limit)+"\n"+fits), limit)

		line, err := r.Next(nil)
		require.NoError(t, err)
		assert.Equal(t, fits+"\r\n", string(line))
		for range 2 {
			_, err = r.Next(nil)
			var size *SizeError
			require.ErrorAs(t, err, &size)
			assert.Equal(t, "4", size.Message.ID.Key())
			assert.Equal(t, "m", size.Message.Method)
		}
		line, err = r.Next(nil)
		require.NoError(t, err)
		assert.Equal(t, fits, string(line))
		_, err = r.Next(nil)
		assert.ErrorIs(t, err, io.EOF)
	}
}

// FuzzParse holds Parse to its purpose: where it sees one reading, a decoder
// that ignores case and merges repeats and one that does neither both agree.
func FuzzParse(f *testing.F) {
	for seed := range faults {
		f.Add([]byte(seed))
	}
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":[1]},"_meta":{}}}`))
	f.Add([]byte(`{"id":"x","method":"tools/call","params":{"name":"a","Name":"b","argumentſ":null}}`))
	f.Add([]byte(`{"result" : { "tools":[{"name":"a"} , 2] , "name":1 } ,"id":1.0}`))
	f.Add([]byte(`,"id":00}`)) // was salvaged as an id, which made the refusal invalid JSON
	f.Fuzz(func(t *testing.T, data []byte) {
		before := bytes.Clone(data)
		m, err := Parse(data)
		require.True(t, bytes.Equal(before, data), "the input was changed")
		if err != nil {
			require.True(t, json.Valid(ErrorResponse(Salvage(data).ID, CodeOf(err), err.Error(), nil)))
			return
		}
		var exact map[string]json.RawMessage
		var loose struct {
			Method         string
			Params, Result json.RawMessage
		}
		require.NoError(t, json.Unmarshal(data, &exact))
		require.NoError(t, json.Unmarshal(data, &loose))
		require.Equal(t, m.Method, loose.Method)
		require.Equal(t, string(exact["params"]), string(loose.Params))
		require.Equal(t, string(exact["result"]), string(m.Result))
		if body := slices.Concat(loose.Params, loose.Result); rawjson.IsObject(body) {
			checkBody(t, m, body)
		}
	})
}

func checkBody(t *testing.T, m *Message, body []byte) {
	var exact, edited map[string]json.RawMessage
	var loose struct{ Name, Arguments json.RawMessage }
	require.NoError(t, json.Unmarshal(body, &exact))
	require.NoError(t, json.Unmarshal(body, &loose))
	if m.Unambiguous(Name, Arguments) == nil {
		require.Equal(t, string(exact["name"]), string(m.Get(Name)))
		require.Equal(t, string(loose.Name), string(m.Get(Name)))
		require.Equal(t, string(exact["arguments"]), string(m.Get(Arguments)))
		require.Equal(t, string(loose.Arguments), string(m.Get(Arguments)))
	}
	if m.Unambiguous(Tools) == nil {
		require.Equal(t, string(exact["tools"]), string(rawjson.Member(body, "tools")))
	} else {
		require.Nil(t, rawjson.Member(body, "tools"))
	}
	if elements, ok := rawjson.Elements(m.Get(Tools)); ok {
		var want []json.RawMessage
		require.NoError(t, json.Unmarshal(m.Get(Tools), &want))
		require.Equal(t, rawjson.Array(want), rawjson.Array(elements))
	}

	after, err := Parse(m.With(Set(Name, nil), Set(Tools, []byte("[]"))))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(after.slice(after.body), &edited))
	delete(exact, "name")
	exact["tools"] = json.RawMessage("[]")
	require.Equal(t, exact, edited)
}

func BenchmarkParse(b *testing.B) {
	data := []byte(`{"jsonrpc":"2.0","id":12,"method":"tools/call","params":{"name":"pay","arguments":{"amount":5,"currency":"usd"}}}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(data); err != nil {
			b.Fatal(err)
		}
	}
}
