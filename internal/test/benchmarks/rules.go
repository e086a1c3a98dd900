package main

import (
	"fmt"
	"slices"
	"strings"
)

// A rule is one demand on a call, in the language of each engine that can
// express it. In those, and in the examples, $bound is a number that differs
// from tool to tool, and $over is one more.
type rule struct {
	name  string
	tools int // how many have the rule, if more than one

	bailiff, cel, cedar, rego string
	reads                     []string                // the attributes that the peers are given
	custom                    func() (decider, error) // in place of bailiff

	allowed, refused []string // examples that every engine must get right
	inputs           []input  // what is timed
}

// An input makes a row of the table.
type input struct {
	name    string
	json    []byte
	refused bool
	called  int // how many different tools get calls, if more than one
}

func rules() []rule {
	return slices.Concat(
		[]rule{refund(10), refund(1000), refund(10_000)},
		[]rule{
			forbidden("password", `(?i)password`, `my PassW\u006frd`, "pass word |Passport |passwd |sword |PASSWOR "),
			forbidden("digits", `[0-9]{12,19}`, "no. 123456789012", "12345678901 |2030-01-07 |4,000,000.25 |+44 20 7946 0000 |98765432109, "),
			forbidden("sql", `(?i)\b(drop|truncate|alter)\s+(table|schema)\b`, `1; DROP\n table x`, "drop tables |backdrop table |ALTER view |truncate  schemas |alternate "),
			forbidden("base64", `[A-Za-z0-9+/]{40,}`, strings.Repeat("Ab1+", 10), strings.Repeat("Ab1", 13)+" |src/main/java/com/example/shop/Order.java |d41d8cd98f00b204e9800998ecf8427e "),
			forbidden("ssn", `\b\d{3}-\d{2}-\d{4}\b`, "is 000-12-3456.", "000-12-345 |2030-01-07 |555-010-0199 |1000-12-3456 |000-12-34567 "),
			forbidden("ipv4", `\b(\d{1,3}\.){3}\d{1,3}\b`, "at 192.0.2.1", "1.26.8 |192.0.2.x |v1.2.3.4 |3.14159 |10.20.30.4000 "),
			forbidden("email", `[\w.+-]+@[\w-]+\.[a-z]{2,}`, "to ann@example.com", "@ann |left-pad@1.3.0 |root@localhost |example.com |first.last@host.x "),
			forbidden("shell", `\brm\s+-[a-z]*[rf]|\bsudo\s|\|\s*(ba)?sh\b`, "cat x | sh", "rm -i x |form -rf |sudoku |pseudo |bash "),
			forbidden("prefix", `EMP-[0-9]{6}`, "EMP-123456", "EMP-12345 |EMP-ABC |TEMP-1 |EMPTY |123456 "),
			required("anchored", `^[^<>]*$`, "a <b>", "&lt;b&gt; |‹b› |[b] |a = b; "),
		},
		[]rule{within, globs, everyPath, hosts, everyHost, recipients, validated, limited, contained, redacted},
	)
}

func refund(tools int) rule {
	call := func(amount, currency, note string) string {
		return fmt.Sprintf(`{"amount":%s,"currency":"%s","note":"%s"}`, amount, currency, note)
	}
	r := rule{
		name: fmt.Sprintf("refund/%d-tools", tools), tools: tools,
		bailiff: `"require": [{"conditions": [
			{"path": "args.amount", "op": "lte", "value": $bound}, {"path": "args.currency", "op": "in", "value": ["usd", "eur", "gbp"]}]}],
			"deny_if": [{"conditions": [{"path": "args.note", "op": "regex", "value": "(?i)password"}]}]`,
		cel:     `amount <= $bound && currency in ["usd", "eur", "gbp"] && !lower_note.contains("password")`,
		cedar:   `context.amount <= $bound && ["usd", "eur", "gbp"].contains(context.currency) && !(context.lower_note like "*password*")`,
		rego:    `input.amount <= $bound; input.currency in {"usd", "eur", "gbp"}; not contains(input.lower_note, "password")`,
		reads:   []string{"amount", "currency", "lower_note"},
		allowed: []string{call("$bound", "usd", "pass word"), call("1", "gbp", "")},
		refused: []string{call("$over", "usd", ""), call(`"1"`, "usd", ""), call("1", "jpy", ""), call("1", "usd", `my PassW\u006frd`), call("1,", "usd", "")},
		inputs:  []input{{name: "170B", json: withNote(small), called: 10}},
	}
	if tools > 10 {
		r.inputs = append(r.inputs, input{name: "all-called/170B", json: withNote(small), called: tools})
		return r
	}
	r.inputs = append(r.inputs,
		input{name: "refused/170B", json: filled(strings.Replace(refundStart, "eur", "jpy", 1)+`"note":"%s"}`, prose, small), refused: true},
		input{name: "note/64KiB", json: withNote(large)},
		input{name: "other-text/64KiB", json: withText(large)},
		input{name: "records/64KiB", json: withRecords(large)})
	return r
}

func condition(entry, path, op, value string) string {
	return fmt.Sprintf(`%q: [{"conditions": [{"path": %q, "op": %q, "value": %s}]}]`, entry, path, op, value)
}

// required is the rule that a note matches a pattern. nearMisses are separated by bars.
func required(name, pattern, refused, nearMisses string) rule {
	const form = `{"id":1042,"note":"%s"}`
	quoted := fmt.Sprintf("%q", pattern)
	return rule{
		name:    "regex/" + name,
		bailiff: condition("require", "args.note", "regex", quoted),
		cel:     "note.matches(" + quoted + ")",
		rego:    "regex.match(" + quoted + ", input.note)",
		reads:   []string{"note"},
		refused: []string{fmt.Sprintf(form, refused), string(filled(fmt.Sprintf(form, "%s "+refused), prose, large))},
		inputs: slices.Concat(inBothSizes("prose", form, prose), inBothSizes("code", form, code),
			inBothSizes("near-misses", form, strings.Split(nearMisses, "|"))),
	}
}

// forbidden is the rule that it does not.
func forbidden(name, pattern, refused, nearMisses string) rule {
	r := required(name, pattern, refused, nearMisses)
	r.bailiff, r.cel, r.rego = strings.Replace(r.bailiff, "require", "deny_if", 1), "!"+r.cel, "not "+r.rego
	if word, _ := strings.CutPrefix(pattern, "(?i)"); word == name { // the peers are faster without a regex, and Cedar has none
		r.cel, r.rego = fmt.Sprintf("!lower_note.contains(%q)", word), fmt.Sprintf("not contains(input.lower_note, %q)", word)
		r.cedar, r.reads = `!(context.lower_note like "*`+word+`*")`, []string{"lower_note"}
	}
	return r
}

// examples returns form with each of the values in it.
func examples(form string, values ...string) (all []string) {
	for _, value := range values {
		all = append(all, fmt.Sprintf(form, value))
	}
	return all
}

const (
	writeFile    = `{"path":"/srv/data/projects/shop/internal/orders/refund.go","content":"%s"}`
	privateFiles = `["**/.env", "**/*.pem", "**/.git/**", "**/.ssh/**"]`
	ownHosts     = `["example.com", "*.example.com", "api.partner.example"]`
)

var within = rule{
	name:    "path/within",
	bailiff: condition("require", "args.path", "path_within", `"/srv/data"`),
	cel:     `path.startsWith("/srv/data/") || path == "/srv/data"`,
	cedar:   `context.path like "/srv/data/*" || context.path == "/srv/data"`,
	rego:    `startswith(concat("", [input.path, "/"]), "/srv/data/")`,
	reads:   []string{"path"},
	allowed: examples(`{"path":%q}`, "/srv/data", "/srv/x/../data/a"),
	refused: examples(`{"path":%q}`, "/srv/database", "/srv/data/../a", "data/a"),
	inputs:  inBothSizes("write", writeFile, code),
}

var globs = rule{
	name:    "path/glob",
	bailiff: condition("deny_if", "args.path", "path_glob", privateFiles),
	cel:     `!(path.endsWith("/.env") || path.endsWith(".pem") || path.contains("/.git/") || path.contains("/.ssh/"))`,
	cedar:   `!(context.path like "*/.env" || context.path like "*.pem" || context.path like "*/.git/*" || context.path like "*/.ssh/*")`,
	rego:    `not strings.any_suffix_match(input.path, ["/.env", ".pem"]); not contains(input.path, "/.git/"); not contains(input.path, "/.ssh/")`,
	reads:   []string{"path"},
	allowed: examples(`{"path":%q}`, "/a/.envrc", "/a/.git/../b"),
	refused: examples(`{"path":%q}`, "/a/.env", "/a/b.pem", "/a/.git/config", "/a/.ssh/./b"),
	inputs:  inBothSizes("write", writeFile, code),
}

var everyPath = rule{
	name:    "path/list",
	bailiff: condition("require", "args.paths[*]", "path_within", `"/srv/data"`) + "," + condition("deny_if", "args.paths[*]", "path_glob", privateFiles),
	cel:     fmt.Sprintf(`paths.all(path, (%s) && %s)`, within.cel, globs.cel),
	rego:    strings.ReplaceAll(fmt.Sprintf(`every path in input.paths { %s; %s }`, within.rego, globs.rego), "input.path,", "path,"),
	reads:   []string{"paths"},
	refused: examples(`{"paths":["/srv/data/a",%q]}`, "/srv/a", "/srv/data/.env"),
	inputs:  []input{{name: "100", json: []byte(`{"paths":[` + listed(`"/srv/data/projects/shop/internal/orders/file#.go"`, 100) + `]}`)}},
}

var hosts = rule{
	name:    "host/one",
	bailiff: condition("require", "args.url", "host_in", ownHosts),
	cel:     `host.endsWith(".example.com") || host in ["example.com", "api.partner.example"]`,
	cedar:   `context.host like "*.example.com" || ["example.com", "api.partner.example"].contains(context.host)`,
	rego:    `strings.any_suffix_match(concat("", ["/", input.host]), [".example.com", "/example.com", "/api.partner.example"])`,
	reads:   []string{"host"},
	allowed: examples(`{"url":%q}`, "http://EXAMPLE.com:8080", "https://api.partner.example/a"),
	refused: examples(`{"url":%q}`, "https://notexample.com", "https://example.com@other.example/", "ftp://example.com/"),
	inputs:  inBothSizes("post", `{"url":"https://docs.example.com/guides/refunds?lang=en&page=2","body":"%s"}`, prose),
}

var everyHost = rule{
	name:    "host/list",
	bailiff: condition("require", "args.urls[*]", "host_in", ownHosts),
	cel:     `hosts.all(host, ` + hosts.cel + `)`,
	rego:    `every host in input.hosts { ` + strings.ReplaceAll(hosts.rego, "input.", "") + ` }`,
	reads:   []string{"hosts"},
	refused: []string{`{"urls":["https://example.com","https://other.example"]}`},
	inputs:  []input{{name: "100", json: []byte(`{"urls":[` + listed(`"https://docs.example.com/guides/refunds?lang=en&page=#"`, 100) + `]}`)}},
}

var colleagues = "[" + listed(`"user#@example.com"`, 50) + "]"

var recipients = rule{
	name:    "list/recipients",
	bailiff: condition("require", "args.to[*]", "in", colleagues),
	cel:     `to.all(address, address in ` + colleagues + `)`,
	cedar:   colleagues + `.containsAll(context.to)`,
	rego:    `every address in input.to { address in {` + strings.Trim(colleagues, "[]") + `} }`,
	reads:   []string{"to"},
	refused: []string{`{"to":["user1@example.com","eve@other.example"]}`},
	inputs:  []input{{name: "170B", json: filled(`{"to":[`+listed(`"user#@example.com"`, 3)+`],"body":"%s"}`, prose, small)}},
}

const refundSchema = `{"type": "object", "required": ["amount", "currency"], "additionalProperties": false, "properties": {
	"amount": {"type": "integer", "minimum": 1}, "currency": {"enum": ["usd", "eur", "gbp"]}, "notify": {"type": "boolean"},
	"customer": {"type": "string", "pattern": "^cus_[0-9a-f]+$"}, "order": {"type": "string", "maxLength": 40}, "note": {"type": "string"},
	"items": {"type": "array", "items": {"type": "object", "required": ["sku"], "properties": {
		"sku": {"type": "string"}, "quantity": {"type": "integer", "minimum": 1}, "price": {"type": "number"}, "gift": {"type": "boolean"}}}}}}`

var validated = rule{
	name:    "validate_args/refund",
	custom:  newValidating,
	rego:    `json.match_schema(input.raw, ` + fmt.Sprintf("%q", refundSchema) + `)[0]`,
	reads:   []string{"raw"},
	refused: examples(`{"currency":"eur",%s}`, `"amount":1.5`, `"note":""`, `"amount":1,"customer":"x"`, `"amount":1,"items":[{}]`),
	inputs:  []input{{name: "170B", json: withNote(small)}, {name: "note/64KiB", json: withNote(large)}, {name: "records/64KiB", json: withRecords(large)}},
}

// No peer keeps a count or a history, or changes a result.

var limited = rule{
	name: "limits/three",
	bailiff: `"limits": [{"counter": "calls", "max": 9e11, "window": "minute"}, {"counter": "each", "max": 9e11, "window": "hour", "per": "args.customer"},
		{"counter": "sum", "max": 9e11, "window": "day", "increment_from": "args.amount"}]`,
	refused: []string{`{"amount":900000000001,"customer":"c"}`},
	inputs:  []input{{name: "170B", json: withNote(small)}},
}

const mail = `{"to":"ann@example.com","body":"See https://example.com/orders and %s"}`

var contained = rule{
	name:    "contain/send_mail",
	custom:  newContaining,
	refused: []string{`{"to":"eve@other.example","body":""}`, fmt.Sprintf(mail, "https://other.example/a")},
	inputs:  slices.Concat(inBothSizes("prose", mail, prose), inBothSizes("code", mail, code)),
}

// The inputs of redacted are results. One that is changed counts as refused.
var redacted = rule{
	name:    "redact/result",
	custom:  newRedacting,
	refused: examples(textResult, "ann@example.com"),
	inputs: slices.Concat(inBothSizes("prose", textResult, prose), inBothSizes("code", textResult, code),
		[]input{{name: "addresses/64KiB", json: withAddresses(large), refused: true}}),
}
