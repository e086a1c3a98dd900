package rawjson_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

func TestKeys(t *testing.T) {
	assert.Equal(t, []string{"a", "b"}, rawjson.Keys([]byte(`{"a":{"x":1},"\u0062":2,"c":3}`), 2))
	assert.Equal(t, []string{"a"}, rawjson.Keys([]byte(`{"a":1,"b":`), 5))
	assert.Empty(t, rawjson.Keys([]byte(`["a","b"]`), 5))
}

func TestMember(t *testing.T) {
	for object, want := range map[string]string{
		`{"x":{"name":1}, "name" : "a" }`: `"a"`,
		`{"\u006eame":[1]}`:               `[1]`,
		`{"name":"a","name":"b"}`:         ``,
		`{"name":"a","Name":"b"}`:         ``,
		`{"NAME":"a"}`:                    ``,
		`{"name":"a",`:                    ``,
		`"name"`:                          ``,
		``:                                ``,
	} {
		assert.Equal(t, want, string(rawjson.Member([]byte(object), "name")), object)
	}
}

func TestDigest(t *testing.T) {
	groups := [][]string{
		{``, `null`, `{}`, ` { } `},
		{`{"a":1,"b":{"c":[1,"x"],"d":null}}`, `{ "b": {"d":null, "c":[1, "\u0078"]}, "\u0061": 1 }`},
		{`{"a":1,"A":900}`}, {`{"A":900,"a":1}`},
		{`{"a":1,"a":900}`}, {`{"a":900,"a":1}`},
		{`{"a":1}`}, {`{"a":1.0}`}, {`{"a":"1"}`}, {`{"a":[1]}`}, {`{"a":1} 2`},
		{`{"a":9007199254740992}`}, {`{"a":9007199254740993}`},
		{`{"a":[1,2]}`}, {`{"a":[2,1]}`}, {`{"a":[12]}`}, {`{"a":[[1],2]}`}, {`{"a":[[1,2]]}`},
		{`{"a":"\ud800"}`}, {`{"a":"\ud801"}`}, {`{"a":[`},
	}
	seen := map[[32]byte]string{}
	for _, group := range groups {
		digest := rawjson.Digest([]byte(group[0]))
		assert.NotContains(t, seen, digest, "%s collides with %s", group[0], seen[digest])
		seen[digest] = group[0]
		for _, same := range group[1:] {
			assert.Equal(t, digest, rawjson.Digest([]byte(same)), same)
		}
	}
}
