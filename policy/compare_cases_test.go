package policy

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

var conditionGroups = flag.Int("compare.groups", 200, "how many groups of conditions to try every value on")

// awkwardConditions has operands by operator. Those in one row are related, so
// that the analysis draws conclusions from one to another.
var awkwardConditions = []map[string]string{
	{
		"eq": `"a" "is" "ss" "ß" "k" "" "[a]" "[\"a\"]" "null" "a\u0020b"`, "neq": `"a" "IS" "ﬁ"`, "in": `["a","ab"] ["is",5] ["[","]"] ["K","st"]`, "not_in": `["a",true]`,
		"contains": `"a" "ab" "s" "\u0307" "[" "\"" "ul" "a\u0020b" "\u0020" 5 true`, "starts_with": `"a" "ab" "i" "[" "[\"a" "\u0020" "n" "ß" "ʼ"`, "ends_with": `"b" "ab" "]" "\"]" "s" "\u0307" "l"`,
		"regex": `"a" "^a" "(?i)^is$" "(?si)^is$" "(?m:(?Ui)ss)" "^\\[" "^[^a]*$" ""`, "exists": `true false`,
	},
	{
		"eq": `0 -0 5 0.1 1e-400 9007199254740993 1e308 true`, "in": `[0,5] [9007199254740992,0.1] [5,"5"]`, "contains": `5 0.1`, "exists": `true`,
		"lt": `0 5 0.1 -1e-400 9007199254740993`, "lte": `0 5.0 0.10000000000000001 1.7976931348623157e308`, "gt": `-5 1e-400 5 4.9999999999999999`, "gte": `0 50e-1 9007199254740992`,
	},
	{
		"path_within": `"/" "/a" "/a/" "/a/b" "/A" "/is" ["/a","/c"] "/é" "C:\\a" ["/a","C:\\a"]`, "eq": `"/a/b" "/a/../c" "a/b"`, "in": `["/a","/a/b"]`, "starts_with": `"/a"`,
		"path_glob": `"/a/**" "**/b" "*" "/*" ["/a/**","**/b"] ["/a/**","/c"] ["/a/**","a/*"] ["/a/**","C:/a/**"] "C:/a/**" "~/a" ["~/a","**/b"] "**/.env" ["**/.env","/c"] ` +
			`["/a/**","b\u00a0"] ["/a/**","b\u00a0","**/b"]`,
	},
	{
		"host_in": `"a.example" "*.example" "*.a.example" ["a.example","*.a.example"] "localhost" "*.localhost" "a.localhost" "127.0.0.1" "127.0.0.0/8" "127.0.0.0/24" ` +
			`"0.0.0.0" "0.0.0.0/0" "10.0.0.0/8" "10.1.2.3" "::1" "::/0" "::/64" "::ffff:0:0/96" "::ffff:10.0.0.0/104" "64:ff9b::/96" "fc00::/7" "xn--9ca.example"`,
		"eq": `"https://a.example/" "http://localhost/"`, "starts_with": `"https://"`,
	},
	{"detects": `["email"] ["email","card"] ["hidden_text"]`, "schema": `{"type":"string"} {"minItems":1} {"required":["p"]}`, "contains": `"@"`, "exists": `true`},
}

var awkwardTexts = strings.Fields(`a A ab AB b ba is IS ıs İs İ ss ß ẞ ﬆ st ﬁ k K ŉ 5 null [a] [ ] [] ["a"] ["ab"] ["\u0061"] ["a","b"] ["ıs"] ["İ"] [5] [0.1,7] [true] [null] [NaN] [["a"]]
	{"p":"a"} {"p":"ıs"} {"p":5} {"p":null} {"p":["a"]} {"p":1,"p":2} / /a /a/ /a/b /A/b /a/B /a/../c /a/./b //a/b /a//b /a\b /a/b. /a/%2e%2e/c /c /ıs /é /é a/b ./a/b ../b b .env /a/.env /a/.ENV
	~/a C:\a\b c:/a/b C:\A C:a \\h\a /a/b:c file:///a/b ["/a/b"] ["/c","/a"] https://a.example/ https://b.a.example/ https://A.example./ https://c.example/ https://é.example/ a.example //a.example
	http://localhost/ http://a.localhost/ http://b.a.localhost/ http://127.0.0.1/ http://127.0.1.1/ http://127.1/ http://0.0.0.0/ http://10.1.2.3/ http://8.8.8.8/ http://[::1]/ http://[::]/ http://[fc00::1]/
	http://[::ffff:10.1.2.3]/ http://[::ffff:127.0.0.1]/ http://[64:ff9b::10.1.2.3]/ http://[::10.1.2.3]/ http://[2002:a01:203::]/ https://u@a.example/ ["https://a.example/"] a@b.example ["a\u0040b.example"]`)

func awkwardValues() []string {
	values := strings.Fields(`0 -0 5 5.0 4 6 -5 0.1 0.10000000000000001 0.1000000000000000055 1e-400 -1e-400 1e-500 5e-324 4.99999999999999995 5.00000000000000000001 9007199254740992
		9007199254740993 9007199254740992.5 1e308 1.7976931348623158e308 1e999 -1e999 true false null [] {} [[]] [null] [5] [5,"a"] [0.1,5] [true,"ab"] ["a","b"] ["ıs"] ["is",1] {"p":"a"} {"p":null}`)
	for _, text := range append([]string{"", " ", "a b", "b a", " null", ` ["a"] `, "/a/b ", "/a/b\u00a0", "/a/.env\u2003", "/a/b\u00a0/c", "see https://a.example/ or http://localhost/"}, awkwardTexts...) {
		values = append(values, string(rawjson.Quote(text)))
	}
	return values
}

// A verdict of "same" or "stricter" rests on the proof that certain outcomes never
// come together. So whatever a real value gives must not be called impossible.
func TestTheAnalysisRulesOutNothingThatAValueGives(t *testing.T) {
	random, values := rand.New(rand.NewPCG(1, 19)), awkwardValues()
	places := []struct{ path, find, holder string }{
		{"args.p", "", `{"p":%s}`}, {"args.p", "", `{"p":%s}`}, {"args.q.p", "", `{"q":{"p":%s}}`}, {"args.p[*]", "", `{"p":[%s,%s]}`},
		{"args..p", "", `{"p":%s,"q":%s}`}, {"args.p", "links", `{"p":[%s,%s]}`}, {"caller.claims.p", "", `{"p":%s}`},
	}
	compared := 0
	for range *conditionGroups {
		place, related := places[random.IntN(len(places))], awkwardConditions[random.IntN(len(awkwardConditions))]
		var choices []Condition
		for _, op := range slices.Sorted(maps.Keys(related)) {
			for operand := range strings.FieldsSeq(related[op]) {
				choices = append(choices, Condition{Path: place.path, Find: place.find, Op: op, Value: json.RawMessage(operand)})
			}
		}
		var rule Rule
		for range 3 {
			c := choices[random.IntN(len(choices))]
			c.IgnoreCase, c.Not, c.Optional = random.IntN(3) == 0, random.IntN(5) == 0, random.IntN(5) == 0
			list := []*[]Entry{&rule.Require, &rule.DenyIf}[random.IntN(2)]
			*list = append(*list, Entry{Conditions: []Condition{c}})
		}
		p, err := Document{Version: Version, Default: Deny, Tools: Tools{{"t", rule}}}.Compile()
		if err != nil {
			continue // not every operator takes every modifier
		}
		a := newAnalyst()
		terms := a.edition(p).termsFor(&subject{Class: analysis.Class{Name: "t", Exact: true}})
		var tests []*analysis.Test
		for _, en := range terms.rules[0].entries() {
			tests = append(tests, terms.predicate(&en, false).tests...)
		}
		tried := map[string]bool{}
		for _, value := range values {
			holder := strings.Replace(strings.Replace(place.holder, "%s", values[random.IntN(len(values))], strings.Count(place.holder, "%s")-1), "%s", value, 1)
			scene := analysis.Scene{{Path: jsonpath.Path{Root: tests[0].Path.Root}, Values: []string{holder}}}
			var outcomes []operator.Outcome
			var exactly []analysis.Formula
			for _, test := range tests {
				outcome := test.Run(scene)
				outcomes, exactly = append(outcomes, outcome), append(exactly, analysis.AtLeast(test, outcome), analysis.Not(analysis.AtLeast(test, outcome+1)))
			}
			if key := fmt.Sprint(outcomes); !tried[key] {
				if tried[key] = true; a.Impossible(exactly...) {
					t.Errorf("%s gives the outcomes %d, which were ruled out for %s", holder, outcomes, jsonOf(rule))
				}
			}
		}
		compared++
	}
	require.Greater(t, compared, *conditionGroups/2)
}
