package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// readings lists strings for args.x, with " | " between them, by how they come
// out. One in doubt refuses as it is written, and is undecidable otherwise.
type readings struct{ isTrue, trueInDoubt, falseInDoubt, isFalse string }

func (r readings) assert(t *testing.T, condition string) {
	t.Helper()
	for want, texts := range map[string]string{"TT": r.isTrue, "?T": r.trueInDoubt, "F?": r.falseInDoubt, "FF": r.isFalse} {
		for text := range strings.SplitSeq(texts, " | ") {
			if quoted, _ := json.Marshal(text); texts != "" {
				assert.Equal(t, want, outcomesOf(t, `"path": "args.x", `+condition, fmt.Sprintf(`{"x": %s}`, quoted)), "%s on %q", condition, text)
			}
		}
	}
}

// outcomesOf returns how a condition comes out in require, and in deny_if.
func outcomesOf(t *testing.T, condition, arguments string) string {
	t.Helper()
	return outcomeIn(t, "require", condition, callOf("t", arguments), policy.Facts{}) + outcomeIn(t, "deny_if", condition, callOf("t", arguments), policy.Facts{})
}

func TestPathGlobInEveryFormThatAServerResolves(t *testing.T) {
	for glob, r := range map[string]readings{
		"/home/ann/private/**": {
			isTrue:      "/home/ann/private/a | //home/ann/private/10:30.log | /home/ann/private/100%25",
			trueInDoubt: "/home/ann/private/%2e%2e/a | /home/ann/private/..  | /home/ann/private/a%5cb",
			falseInDoubt: `private/a | a | ~/private/a | ~ann/private/a | ~/../ann/private/a | $HOME/private/a | /home/ann/Private/a | /home/ann/private./a | ` +
				`/home/ann/private:x/a | /home/ann/privat%65/a | /home/ann/%zz/../privat%65/a | file:///home/ann/private/a | "/home/ann/private/a" | ` +
				` /home/ann/private/a | /home/ann/PRIVAT~1/a | C:/home/ann/private/a | //host/c$/home/ann/private/a | /home/ann/a%2fb/../private./a`,
			isFalse: "/home/ann/public/a | /home/ann/private.txt | /tmp/a b.txt | /tmp/50% off | /tmp/10:30 | C:/tmp/a | //tmp/a",
		},
		"/etc/shadow":        {falseInDoubt: "shadow | ./etc/shadow | ~/../etc/shadow | %ROOT%/etc/shadow", isFalse: "src/main.go | ~/notes"},
		"/srv/caf\u00e9/**":  {isTrue: "/srv/caf\u00e9/a", falseInDoubt: "/srv/cafe\u0301/a", isFalse: "/srv/cafe/a | /srv/th\u00e9/a | /srv/a/e\u0301"},
		"/srv/cafe\u0301/**": {isTrue: "/srv/cafe\u0301/a", falseInDoubt: "/srv/caf\u00e9/a", isFalse: "/srv/cafe/a"},
		"/mnt/c/keys/**":     {falseInDoubt: "C:/keys/a", isFalse: "D:/keys/a"},
		"~/private/**": {
			isTrue:       "~/private/a",
			trueInDoubt:  "/~/private/a",
			falseInDoubt: "/home/ann/private/a | private/a | ~/../ann/private/a | ~ann/private/a | C:/Users/Ann/Private/a",
			isFalse:      "~/public/a | /etc/hosts",
		},
		"C:/Secret/**": {
			isTrue:       "C:/Secret/a",
			trueInDoubt:  "C:/Secret/.. /a",
			falseInDoubt: "c:/secret/a | C:Secret/a | /Secret/a | /mnt/c/secret/a | //?/C:/Secret/a | //host/share/a | C:/../Secret/a | C:/Secret /a | file:///c:/Secret/a | Secret/a",
			isFalse:      "D:/Secret/a | C:/Public/a | /tmp/a",
		},
		"*:/Secret/**": {isTrue: "D:/Secret/a", falseInDoubt: "d:/secret/a", isFalse: "d:/public/a"},
		"**/*.pem": {
			isTrue:       "a.pem | /k/a.pem | ~/a.pem | C:/k/a.pem | logs/10:30:00.pem",
			trueInDoubt:  "id_rsa:a.pem",
			falseInDoubt: "C:/k/a.pem. | a.pem::$DATA | a.pem:x | a.pem  | a.PEM | C:a.pem. | file:///k/a.pem?x | file:///k/a.p%65m | 'a.pem'",
			isFalse:      "a.pem.txt | src/main.go | ~/a | https://example.com/a",
		},
		"**/.env":          {isTrue: ".env | /a/.env", falseInDoubt: `.ENV | a/ENV~1 | C:.env | ["a/.env"]`, isFalse: "src/main.go | .envrc | a~ | ~$a.docx"},
		"**/.git/**":       {falseInDoubt: "/a/.git /b | /a/.git\u00a0/b | /a/.git\u3000./b | /a/.git%C2%A0/b", isFalse: "src/main.go | ~/a | /srv/a | /a\u00a0/b | /.git\u00a0x/b"},
		"**/.aws/config":   {falseInDoubt: "config", isFalse: "src/config"},
		"**/docs/**":       {isTrue: "/a/docs/b | docs/[id].md", trueInDoubt: `["/etc/passwd","/docs/a"]`},
		"etc/**":           {isTrue: "etc/a | ./etc/a", trueInDoubt: "/etc/shadow | ~/../etc/a", falseInDoubt: "/srv/repo/etc/a | ~/repo/etc/a | ETC/a", isFalse: "a/etc/b | /srv/a"},
		"*/*":              {isTrue: "a/b | routes/$id.tsx", trueInDoubt: "/etc/passwd | ~/.netrc"},
		"s3://bucket/**":   {isTrue: "s3://bucket/a", isFalse: "s3://other/a"},
		"file:///srv/a/**": {isTrue: "file:///srv/a/b%20c", trueInDoubt: "file:///srv/a/%2E%2E/b", falseInDoubt: "/srv/a/b | FILE:///srv/%61/b", isFalse: "/srv/b"},
	} {
		r.assert(t, fmt.Sprintf(`"op": "path_glob", "value": %q`, glob))
	}
}

func TestPathWithinInEveryFormThatAServerResolves(t *testing.T) {
	readings{
		isTrue:       "/srv/data/a | /srv/data/a b%20c. | /srv/data/10:30",
		trueInDoubt:  "/srv/data/..  | /srv/data/%2e%2e/a | /srv/a%2fb/../data/a | /srv/data/a%00 | /srv/data/..\u00a0/a",
		falseInDoubt: "/srv/DATA/a | /srv/data  | /srv/data./a | /srv/d%61ta/a | /srv/DATA~1/a | /srv/data\u00a0/a",
		isFalse:      "/srv/database | /tmp/a.",
	}.assert(t, `"op": "path_within", "value": "/srv/data"`)
	readings{falseInDoubt: `D:/etc | /mnt/c/windows/a | C:\WINDOW~1\a`, isFalse: `C:\Users`}.assert(t, `"op": "path_within", "value": ["/etc", "C:/Windows"]`)
}

func TestAStoredRootThatEndsInANoBreakSpaceStillLoads(t *testing.T) {
	readings{isTrue: "C:/Data/a", isFalse: "C:/Other/a"}.assert(t, `"op": "path_within", "value": ["C:/Data", "C:/Notes\u00a0"]`)
}

func TestJSONInAString(t *testing.T) {
	for condition, r := range map[string]readings{
		`"op": "contains", "value": "admin"`: {
			isTrue:       `["admin"] | {"role": "admin"} | an admin`,
			trueInDoubt:  `["not admin"]`,
			falseInDoubt: `["\u0061dmin"] |  ["a", "\u0061dmin"] ` + "\n" + ` | ["\u0061dmin", NaN] | ["\u0061dmin", "\ud800"] | ["\u0061dmin", {"a": 1, "a": 2}]`,
			isFalse:      `["user"] | [1, 2] | [{"a": 1}] | {"a": 1, "a": 2} | [user] | null | [`,
		},
		`"op": "exists", "value": true`:                  {isTrue: `[] | {} | nullable | "null"`, trueInDoubt: "null |  null\n"},
		`"op": "exists", "value": false`:                 {falseInDoubt: "null"},
		`"op": "eq", "value": "a", "optional": true`:     {falseInDoubt: `null | ["a"]`, isFalse: `["b"] | {"a": "a"}`},
		`"op": "not_in", "value": ["admin"]`:             {isTrue: `["user"]`, trueInDoubt: `["admin"] | null`},
		`"op": "regex", "value": "^\\[|secret"`:          {isTrue: `["a"] | [1]`, falseInDoubt: ` ["\u0073ecret"]`, isFalse: `{"a": [1]}`},
		`"op": "schema", "value": {"type": "string"}`:    {isTrue: `{"a": 1} | []`, trueInDoubt: "null"},
		`"op": "schema", "value": {"maxItems": 1}`:       {isTrue: `[1]`, trueInDoubt: `[1, 2]`},
		`"op": "schema", "value": {"required": ["why"]}`: {trueInDoubt: `{}`},
	} {
		r.assert(t, condition)
	}
	const whole = `"path": "args", "op": "schema", "value": {"properties": {"to": {"maxItems": 1}, "content": {"type": "string"}}}`
	const anywhere = `"path": "args..force", "op": "eq", "value": true`
	for _, row := range [][3]string{
		{whole, `{"to": "[1]", "content": "{\"a\": 1}"}`, "TT"},
		{whole, `{"to": "[1, 2]"}`, "?T"},
		{anywhere, `{"options": "{\"a\": [{\"force\": true}]}"}`, "F?"},
		{anywhere, `{"options": "{\"force\": \"yes\"}"}`, "F?"},
		{anywhere, `{"force": true, "content": "{\"a\": 1}"}`, "TT"},
		{anywhere, `{"content": "{\"force\": false}"}`, "FF"},
		{`"path": "args.a.b", "op": "exists", "value": true`, `{"a": {"b": "null"}}`, "TT"},
	} {
		assert.Equal(t, row[2], outcomesOf(t, row[0], row[1]), "%s on %s", row[0], row[1])
	}
}

func TestOtherWaysToIgnoreCase(t *testing.T) {
	readings{isTrue: "ADMIN", falseInDoubt: "admın | ADMİN", isFalse: "straße"}.assert(t, `"op": "eq", "value": "admin", "ignore_case": true`)
	readings{isTrue: "ı", trueInDoubt: "admın"}.assert(t, `"op": "not_in", "value": ["admin"], "ignore_case": true`)
	readings{falseInDoubt: "paßword | conﬁg"}.assert(t, `"op": "regex", "value": "(?i)password|config"`)
	readings{falseInDoubt: "paßword | the paßword is"}.assert(t, `"op": "regex", "value": "(?si)password"`)
	assert.Equal(t, "F?", outcomesOf(t, `"path": "args.x", "op": "contains", "value": "admin", "ignore_case": true`, `{"x": ["admın"]}`))
}

func TestRangesAndOtherNamesOfAHost(t *testing.T) {
	readings{
		isTrue:       "http://10.1.2.3:81/ | http://[::ffff:10.0.0.1]/ | http://127.0.0.2 | http://[fd00::1]/ | http://192.168.0.1",
		falseInDoubt: "http://[64:ff9b::a00:1]/ | http://[2002:a00:1::]/ | http://[::a00:1]/ | http://0.0.0.0/ | http://[::1]/ | http://LOCALHOST./ | http://a.localhost",
		isFalse:      "http://11.0.0.1 | https://example.com | http://[2001:db8::a00:1]/ | http://[64:ff9b::b00:1]/",
	}.assert(t, `"op": "host_in", "value": ["10.0.0.0/8", "127.0.0.0/8", "fc00::/7", "::ffff:192.168.0.0/112"]`)
	for _, addresses := range []string{"10.0.0.1/8", "10.0.0.0/33", "example.com/8", "::ffff:0.0.0.0/95"} {
		_, err := policy.Parse([]byte(denying(`"all_tools": {` + entryOf("require", `"path": "args.x", "op": "host_in", "value": "`+addresses+`"`) + `}`)))
		assert.ErrorContains(t, err, "ranges from their first address", addresses)
	}
}

func TestDoubtRefusesOnlyWhatNothingElseDoes(t *testing.T) {
	const private = `"path": "args.path", "op": "path_glob", "value": "/private/**"`
	assertVerdicts(t, policyOf(t, "deny", `"tools": {
		"t": {"deny_if": [{"conditions": [{`+private+`}]}, {"conditions": [{"path": "args.force", "op": "eq", "value": true}]}]},
		"both": {"deny_if": [{"conditions": [{`+private+`}, {"path": "args.force", "op": "eq", "value": true}]}]},
		"held": {`+entryOf("approval_if", private)+`},
		"counted": {"limits": [{"counter": "c", "max": 1, "window": 1, "when": [{`+private+`}]}]}}`), policy.Facts{}, map[string]string{
		`t {"path": "a"}`:                                  "invalid_call /tools/t/deny_if/0",
		`t {"path": "a", "force": true}`:                   "condition /tools/t/deny_if/1",
		`both {"path": "a"}`:                               "allow",
		`held {"path": "a"}`:                               "invalid_call /tools/held/approval_if/0",
		`counted {"path": "a"}`:                            "invalid_call /tools/counted/limits/0",
		`t {"path": "/a", "__proto__": {"force": true}}`:   "invalid_call",
		`t {"path": "/private/a", "__proto__": {}}`:        "condition /tools/t/deny_if/0",
		`t {"path": "/a", "unread": {"__proto__": "any"}}`: "allow",
	})
}

func TestPerChargesWhatAStringMayBecome(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 1, "window": 1, "per": "args.id"}]`)
	for id, want := range map[string]string{
		`13`: "13", `"13"`: "13", `"Repo"`: "repo", `"1.2.3"`: "1.2.3", `"0"`: "0", `"12345678901234567891"`: "12345678901234567891",
		`"013"`: "013 13", `"+13.0"`: "+13.0 13", `"1_3"`: "1_3 13", `"1.3e1"`: "1.3e1 13", `"0xD"`: "0xd 13", `"-0"`: "-0 0",
		`"repo\n"`: "repo\n repo", `"012345678901234567891"`: "012345678901234567891 12345678901234567891", `"[13]"`: "", `"null"`: "",
	} {
		var partitions []string
		for _, charge := range p.Evaluate(callOf("t", `{"id": `+id+`}`), policy.Facts{}).Charges {
			partitions = append(partitions, strings.TrimPrefix(charge.Key.Partition, "args.id="))
		}
		assert.Equal(t, want, strings.Join(partitions, " "), id)
	}
}

func TestReasonsNameTheTypeThatIsWrong(t *testing.T) {
	p := ruleForT(t, `"require": [{"conditions": [{"path": "args.n", "op": "lte", "value": 100, "optional": true},
			{"path": "args.to[*]", "op": "ends_with", "value": "@a.test", "optional": true}, {"path": "args.user.id", "op": "eq", "value": 1, "optional": true}]}],
		"limits": [{"counter": "c", "max": 1, "window": 1, "increment_from": "args.cost"}]`)
	for arguments, want := range map[string]string{
		`{"n": "75"}`:             "args.n must be a number, not a string.",
		`{"n": 1e999}`:            "args.n must be a number that reads the same as a float64.",
		`{"to": "b@a.test"}`:      "args.to must be an array, not a string.",
		`{"to": ["b@a.test", 1]}`: "args.to[*] must be a string, not a number.",
		`{"user": [1]}`:           "args.user must be an object, not an array.",
		`{"cost": "75"}`:          "args.cost must be a number, not a string.",
	} {
		assert.Contains(t, p.Evaluate(callOf("t", arguments), policy.Facts{}).Reason, want)
	}
}

func TestASourceThatHoldsNullMayBeMissing(t *testing.T) {
	const differs = `"path": "args.x", "op": "neq", "value_from": "args.y"`
	assert.Equal(t, "??", outcomesOf(t, differs, `{"x": "a", "y": "null"}`))
	assert.Equal(t, "TT", outcomesOf(t, differs, `{"x": "a", "y": "nullable"}`))
}
