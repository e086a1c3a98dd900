package redact

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match/regex"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/work"
)

var password = "tr4ck" + "-Lamp-91x"

func result(t testing.TB, raw string) Message {
	t.Helper()
	m, err := ReadResult([]byte(raw), nil)
	require.NoError(t, err)
	return m
}

func apply(t testing.TB, r Rules, raw string) (string, map[string]int) {
	t.Helper()
	redacted, counts, err := r.Apply(result(t, raw), Env{})
	require.NoError(t, err)
	return string(redacted), counts
}

func quoted(text string) string { return string(quote([]byte(text))) }

func textBlock(text string) string {
	return `{"content":[{"type":"text","text":` + quoted(text) + `}]}`
}

func structured(data string) string { return `{"structuredContent":` + data + `}` }

func byRegex(pattern string) Rules {
	re, err := new(regex.Pool).Compile(pattern)
	if err != nil {
		panic(err)
	}
	return Rules{Regexes: []*regex.Regexp{re}}
}

func fields(t testing.TB, paths ...string) (r Rules) {
	for _, text := range paths {
		path, err := jsonpath.Parse("args" + text)
		require.NoError(t, err)
		r.Paths = append(r.Paths, path.Steps)
	}
	return r
}

// assertRewrites checks data both as structuredContent and as a text block.
func assertRewrites(t *testing.T, r Rules, rewrites map[string]string) {
	t.Helper()
	for data, want := range rewrites {
		for _, wrap := range []func(string) string{structured, textBlock} {
			got, _ := apply(t, r, wrap(strings.ReplaceAll(data, "§", password)))
			assert.Equal(t, wrap(want), got)
		}
	}
}

func TestUnchangedMeansByteForByte(t *testing.T) {
	raw := []byte(" {\"content\" : [{\"type\":\"text\",\"text\":\"\\u0061 \\ud800 \xff {\\\"a\\\": 1.0}\"}], \"a\":1e0,\"a\":2}\n")
	m, err := ReadResult(raw, nil)
	require.NoError(t, err)
	r := fields(t, ".b")
	r.Kinds = detect.All
	redacted, counts, err := r.Apply(m, Env{})
	require.NoError(t, err)
	assert.Same(t, &raw[0], &redacted[0])
	assert.Len(t, redacted, len(raw))
	assert.Nil(t, counts)
}

func TestJSONStaysJSON(t *testing.T) {
	assertRewrites(t, Rules{Kinds: detect.All}, map[string]string{
		`{ "password" : "§", "port": 5432 }`:               `{ "password" : "[REDACTED:secret]", "port": 5432 }`,
		`{"pass\u0077ord":["§",12345]}`:                    `{"pass\u0077ord":["[REDACTED:secret]","[REDACTED:secret]"]}`,
		`{"value":"§","name":"DB_PASSWORD"}`:               `{"value":"[REDACTED:secret]","name":"DB_PASSWORD"}`,
		`{"Authorization":"Token §"}`:                      `{"Authorization":"Token [REDACTED:secret]"}`,
		`{"a":"{\"secret\":\"§\"}"}`:                       `{"a":"{\"secret\":\"[REDACTED:secret]\"}"}`,
		`{"a":"cut off: {\\\"secret\\\":\\\"§\\\",\\\"b"}`: `{"a":"cut off: {\\\"secret\\\":\\\"[REDACTED:secret]\\\",\\\"b"}`,
		`{"a":"PASSWORD=§","a":"x","A":"PASSWORD=§"}`:      `{"a":"PASSWORD=[REDACTED:secret]","a":"x","A":"PASSWORD=[REDACTED:secret]"}`,
		`[4111111111111111,"mailto:ann%40example.com"]`:    `["[REDACTED:card]","mailto:[REDACTED:email]"]`,
		`{"type":"image","data":"ann@example.com"}`:        `{"type":"image","data":"[REDACTED:email]"}`,
		`{"contents":[{"blob":"ann@example.com"}]}`:        `{"contents":[{"blob":"[REDACTED:email]"}]}`,
		`{"requestState":"ann@example.com"}`:               `{"requestState":"[REDACTED:email]"}`,

		`{"a@example.com":1,"b@example.com":2,"[REDACTED:email]#2":3}`: `{"[REDACTED:email]":1,"[REDACTED:email]#3":2,"[REDACTED:email]#2":3}`,
	})
	got, _ := apply(t, Rules{Kinds: detect.Email}, textBlock(`{"a":"x\nann@example.com"}`+"\n"+`{"b":2}`))
	assert.Equal(t, textBlock(`{"a":"x\n[REDACTED:email]"}`+"\n"+`{"b":2}`), got)
}

func TestOverlappingMatchesAreOne(t *testing.T) {
	r := byRegex(`com and \w+`)
	r.Kinds = detect.All
	got, counts := apply(t, r, textBlock("ann@example.com and Bo, bo@example.com, 4111 1111 1111 1111"))
	assert.Equal(t, textBlock("[REDACTED:email], [REDACTED:email], [REDACTED:card]"), got)
	assert.Equal(t, map[string]int{"email": 2, "card": 1}, counts)
}

func TestARegexMayRunOverTheTokensOfJSONText(t *testing.T) {
	got, _ := apply(t, byRegex(`"ssn": "\d+"|x*`), textBlock(`{"ssn": "123", "n": 1}`))
	assert.Equal(t, textBlock(`{"[REDACTED:regex]": "[REDACTED:regex]", "n": 1}`), got)
}

func TestEveryMatchOfARegexIsReplaced(t *testing.T) {
	for _, n := range []int{63, 64, 65, 1000} {
		got, _ := apply(t, byRegex(`7`), textBlock(strings.Repeat("7 ", n)))
		assert.Equal(t, textBlock(strings.Repeat("[REDACTED:regex] ", n)), got)
	}
}

func TestTheProtocolSurvivesARegexForEverything(t *testing.T) {
	for _, shape := range []string{
		`{"resultType":"complete","isError":false,"content":[{"type":"text","text":§,"annotations":{"audience":["user"],"priority":0.5,"lastModified":"2030-01-07T09:00:00Z"}}]}`,
		`{"content":[{"data":"AAAA","type":"image"},{"type":"resource","resource":{"uri":§,"blob":"AAAA"}},{"type":"resource_link","uri":§,"name":§,"size":12}]}`,
		`{"content":[{"type":"text","data":§},{"type":"image","type":"image","data":§},{"type":§,"role":§}],"ttlMs":0,"cacheScope":"private"}`,
		`{"contents":[{"blob":"AAAA"},{"text":§}],"messages":[{"role":"user","content":{"type":"audio","data":"AAAA"}}]}`,
		`{"resultType":"input_required","requestState":"abc","inputRequests":{§:{"method":"elicitation/create","params":{"mode":"form","message":§,"requestedSchema":{"type":"object"}}}}}`,
		`{"progressToken":7,"progress":1,"total":2,"message":§,"_meta":{"progressToken":"p",§:§}}`,
		`{"level":"info","logger":§,"data":{§:§}}`,
	} {
		got, _ := apply(t, byRegex(`.+`), strings.ReplaceAll(shape, "§", `"words"`))
		assert.Equal(t, strings.ReplaceAll(shape, "§", `"[REDACTED:regex]"`), got)
	}
	m, err := ReadError([]byte(`{"code":-32000,"message":"a","data":{"code":1}}`), nil)
	require.NoError(t, err)
	got, _, err := new(byRegex(`.+`)).Apply(m, Env{})
	require.NoError(t, err)
	assert.Equal(t, `{"code":-32000,"message":"[REDACTED:regex]","data":{"[REDACTED:regex]":"[REDACTED:regex]"}}`, string(got))
}

func TestFields(t *testing.T) {
	assertRewrites(t, fields(t, ".a", ".rows[*].b", ".list[0]", ".all[*]"), map[string]string{
		`{"a":"x","z":{"a":1}}`:                    `{"a":"[REDACTED:field]","z":{"a":1}}`,
		`{"a":1, "A":true, "z":2, "a":{"k":null}}`: `{"z":2}`,
		`{"a":[1]}`:                              `{}`,
		`{"rows":[{"b":1,"c":2},{"c":3,"b":4}]}`: `{"rows":[{"c":2},{"c":3}]}`,
		`{"list":[1,2],"all":[1,"x",3]}`:         `{"list":[2],"all":["[REDACTED:field]"]}`,
		`{"z":"{\"a\":1}"}`:                      `{"z":"{}"}`,

		`{"z":"Elm Row, Elm, 91250","n":912500,"a":{"k":["Elm Row","Elm",91250]}}`: `{"z":"[REDACTED:field], Elm, [REDACTED:field]","n":"[REDACTED:field]0"}`,
		`{"a":["abcd","abcde","abcdx","cdef"],"z":"abcdz abcdef"}`:                 `{"z":"[REDACTED:field]z [REDACTED:field]"}`,
	})
}

func TestHostDetectors(t *testing.T) {
	r, m := Rules{HostKinds: []string{"badge"}}, result(t, textBlock("see B-7"))
	with := func(d Detector) Env { return Env{Detectors: map[string]Detector{"badge": d}} }
	got, counts, err := r.Apply(m, with(func(text string) [][2]int { return [][2]int{{strings.Index(text, "B"), len(text)}} }))
	require.NoError(t, err)
	assert.Equal(t, textBlock("see [REDACTED:badge]"), string(got))
	assert.Equal(t, map[string]int{"badge": 1}, counts)

	for _, broken := range []Detector{nil, func(text string) [][2]int { panic(text) }, func(string) [][2]int { return [][2]int{{0, 99}} }} {
		got, _, err := r.Apply(m, with(broken))
		require.EqualError(t, err, `the detector "badge" failed`)
		assert.Nil(t, got)
	}
}

func TestWhatCannotBeReadIsAnError(t *testing.T) {
	for _, raw := range []string{"", "null", "[]", `{"a":`, `{} {}`, `{"a":1}x`, strings.Repeat(`{"a":`, 20000)} {
		_, err := ReadResult([]byte(raw), nil)
		assert.Error(t, err, "%.20s", raw)
	}
	deep := "[]"
	for range maxLayers {
		deep = "[" + quoted(deep) + "]"
	}
	r := Rules{Kinds: detect.Secret}
	_, _, err := r.Apply(result(t, textBlock(deep)), Env{})
	require.ErrorIs(t, err, errLayers)
	_, err = result(t, textBlock(deep)).Text(nil)
	require.ErrorIs(t, err, errLayers)

	_, _, err = r.Apply(result(t, textBlock(strings.Repeat("word ", 1<<18))), Env{Meter: &work.Meter{Quick: true}})
	require.ErrorIs(t, err, work.ErrStopped)

	run := strings.Repeat("a", 1<<14)
	_, _, err = new(fields(t, ".a")).Apply(result(t, structured(`{"a":"`+run+`b","z":"`+run+`"}`)), Env{})
	require.ErrorIs(t, err, errRepetitive)
}

func TestText(t *testing.T) {
	for raw, want := range map[string]string{
		textBlock("one"):            "one",
		textBlock(`{"k":"\u0041"}`): `{"k":"\u0041"}` + "\nk\nA",
		`{"content":[{"type":"resource","resource":{"uri":"u","text":"a"}},{"text":"b","Text":"c"}],"structuredContent":{"k":["d",1]},"_meta":{"text":"no"}}`: "a\nb\nc\nk\nd",
		`{"contents":[{"text":"a"}],"messages":[{"content":{"text":"b"}}]}`:                                                                                   "a\nb",
		structured(`{"pwd":"a"}`): "pwd\na\n" + `"pwd":"a"`,
	} {
		text, err := result(t, raw).Text(nil)
		require.NoError(t, err)
		assert.Equal(t, want, string(text))
	}
	failure, err := ReadError([]byte(`{"code":1,"message":"no","data":{"message":"more"}}`), nil)
	require.NoError(t, err)
	text, err := failure.Text(nil)
	require.NoError(t, err)
	assert.Equal(t, "no", string(text))
}

func TestData(t *testing.T) {
	const unsure = "unsure"
	for raw, want := range map[string]string{
		`{"content":[{"text":"[1]"}],"structuredContent":{"a":1}}`:                                `{"a":1}`,
		`{"content":[{"text":"[1] x"},{"text":"\"s\""},{"text":"[2]"}],"structuredContent":null}`: "[2]",
		`{"contents":[{"text":"[3]"}]}`:                                                           "[3]",
		`{"messages":[{"content":{"text":"[4]"}}]}`:                                               "[4]",
		`{"content":[{"type":"resource","resource":{"text":"[5]"}}]}`:                             "",
		`{"structuredContent":{},"structuredContent":{}}`:                                         unsure,
		`{"StructuredContent":{}}`:                                                                unsure,
		`{"content":[{"text":"[1]","text":"[2]"}]}`:                                               unsure,
		`{"content":[{"text":"[1]"}],"Content":[]}`:                                               unsure,
	} {
		data, sure := result(t, raw).Data()
		if !sure {
			data = []byte(unsure)
		}
		assert.Equal(t, want, string(data), raw)
	}
}

func BenchmarkApply(b *testing.B) {
	var rows []string
	for i := range 6000 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"title":"Retry the upload when the link drops","url":"https://example.com/acme/app/issues/%d","labels":["bug"],"author":{"login":"user%d","admin":false}}`, i, i, i))
	}
	data := `{"rows":[` + strings.Join(rows, ",") + `]}`
	for name, raw := range map[string]string{
		"prose": textBlock(strings.Repeat("The upload is tried again when the link drops.\n", 22000)), "text-json": textBlock(data), "structured": structured(data),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(raw)))
			b.ReportAllocs()
			for b.Loop() {
				got, _ := apply(b, Rules{Kinds: detect.All}, raw)
				require.True(b, len(got) == len(raw))
			}
		})
	}
}

func FuzzApply(f *testing.F) {
	f.Add(`{"a":1,"b@example.com":[2,"x"],"c":"{\"a\":\"PASSWORD=abc123\"}"}`, uint64(1))
	f.Add(`[{"rows":[{"b":12345}]},"%40 \\u0040 12345"]`, uint64(2))
	rules := fields(f, ".a", ".rows[*].b", ".list[0]")
	rules.Add(&Rules{Kinds: detect.All, Regexes: byRegex(`x.{1,6}y`).Regexes})
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		for _, raw := range []string{text, structured(text), textBlock(text)} {
			m, err := ReadResult([]byte(raw), nil)
			if err != nil {
				continue
			}
			_, _ = m.Data()
			_, _ = m.Text(nil)
			redacted, counts, err := rules.Apply(m, Env{})
			if err != nil {
				require.ErrorIs(t, err, errLayers)
				continue
			}
			require.True(t, json.Valid(redacted), "%s", redacted)
			require.True(t, counts != nil || string(redacted) == raw)
			if raw == textBlock(text) && json.Valid([]byte(text)) && parseEmbedded([]byte(text)) != nil {
				shown, _ := result(t, string(redacted)).Data()
				before, _ := m.Data()
				require.Equal(t, before != nil, shown != nil, "%s", redacted)
			}
		}
		checkPlanted(t, seed, text)
	})
}

func TestMemberAnswersAsPackageRawjsonDoes(t *testing.T) {
	for _, members := range []string{
		``, `"a":{"isError":true}`, `"isError":true`, `"is\u0045rror" : [ ]`, `"iserror":true`, `"iſError":1`, `"isError":true,"isError":true`,
		`"isError\u0000a":true`, `"isError":false,"ISERROR":true`, `"a\ud800":1,"isError":true`, "\"a\xff\":1,\"isError\":true", "\"\\n\xff\":1",
	} {
		object := []byte("{" + members + "}")
		raw, mayHave := result(t, string(object)).Member("isError")
		assert.Equal(t, rawjson.Member(object, "isError"), raw, members)
		assert.Equal(t, rawjson.MayHave(object, "isError"), mayHave, members)
	}
}
