// Tests the editor's scripts that need no browser. Then it prints, for each policy
// on standard input, whether the offline page finds a fault in its all_tools.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

for (const name of ["json", "diff", "rules", "values"]) runInThisContext(readFileSync(`${process.argv[2]}/${name}.js`, "utf8"));

let seed = 1;
const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
const pick = (list) => list[below(list.length)];
const some = (max, make) => Array.from({ length: below(max + 1) }, make);
const space = () => pick(["", "", " ", "\n  ", "\r\n\t"]);

function randomJson(depth) {
  if (depth === 0) return pick(["1.50", "9007199254740993", "1E+2", "true", "null", '"a\\"\\u0041 ,]"', '"\\\\"']);
  const names = ["10", "2", "__proto__", "a/b"].filter(() => below(2));
  const member = (label) => space() + label + randomJson(below(depth)) + space();
  return below(2) ? `[${some(3, () => member(""))}]` : `{${names.map((name) => member(`"${name}"${space()}:${space()}`))}${space()}}`;
}

// An edit changes the one value, and what is read is written back as it was.
for (let round = 0; round < 2000; round++) {
  const text = `${space()}{"first":${randomJson(3)},${space()}"it":${randomJson(2)},"last":${randomJson(3)}}${space()}`;
  const doc = new JsonFile(text, Json.parse(text));
  assert.equal(String(doc), text);
  const others = () => [String(doc.get("first")), String(doc.get("last"))];
  const [before, want] = [others(), JSON.parse(text)];
  doc.set(["new", "list", 0], { a: [1] });
  doc.remove(["it"]);
  doc.set(["it"], "x");
  assert.deepEqual(JSON.parse(String(doc)), { ...want, it: "x", new: { list: [{ a: [1] }] } });
  assert.deepEqual(doc.root.names, ["first", "it", "last", "new"]);
  assert.deepEqual(others(), before);
}

// A diff holds both texts, and is as short as can be.
for (let round = 0; round < 2000; round++) {
  const [a, b] = [0, 1].map(() => ["", ...some(8, () => pick(["a", "b", "c"]))].reverse());
  const lines = diffLines(a.join("\n"), b.join("\n"));
  const without = (dropped) => lines.filter(([mark]) => mark !== dropped).map(([, line]) => line);
  assert.deepEqual([without("+"), without("-")], [a, b]);
  const common = a.reduce((above, x) => b.reduce((row, y, j) => [...row, x === y ? above[j] + 1 : Math.max(row[j], above[j + 1])], [0]), Array(b.length + 1).fill(0));
  assert.equal(lines.length, a.length + b.length - common.at(-1));
}

const nested = 'a:\n  "b": {\n    c: 1\n    d: 1\n    e: 1\nf:\ng:';
assert.deepEqual(nearChanges(diffLines(nested, nested.replace("e: 1", "e: 2")), 1).map((line) => line.join("")), ["…a › b", "     d: 1", "-    e: 1", "+    e: 2", " f:", "…"]);

// Any string comes back from a field as it went in.
for (const text of ["", " a", "a\nb", "5", "true", '"a"', "a\u202e", "\\d+"]) {
  for (const kind of ["string", undefined]) assert.equal(readTyped(showTyped(Json.of(text), kind), kind).raw, quote(text));
}

function edited(text, change) {
  const doc = new JsonFile(text, Json.parse(text));
  change(doc, { name: "t", path: ["tools", "t"], tool: { category: "write" } });
  return String(doc);
}
const limitIt = (doc, subject) => addLimit(doc, subject, 1, "day");
const limits = '"limits":[{"counter":"t_rate","max":1,"window":"day","scope":"grant"}]';

// A first limit neither lifts the default's refusal nor drops the category's checks.
assert.equal(edited('{"default":"deny"}', limitIt), `{"default":"deny","tools":{"t":{"action":"deny",${limits}}}}`);
assert.equal(edited('{"default":"deny","tools":{"t*":{}}}', limitIt), `{"default":"deny","tools":{"t*":{},"t":{${limits}}}}`);
assert.equal(edited('{"categories":{"write":{"x":1.0}}}', limitIt), `{"categories":{"write":{"x":1.0}},"tools":{"t":{"x":1.0,${limits}}}}`);
assert.equal(edited('{"hide":["t","u"]}', (doc, subject) => setAction(doc, subject, "allow")), '{"hide":["u"],"tools":{"t":{}}}');

// Nor does it lift a refusal that depends on letter case, which the tool's row names.
for (const given of ['"categories":{" Write":{"action":"deny"}}', '"hide":["T"]', '"restrictions":[{"tools":["T*"]}],"categories":{"write":{}}']) {
  const text = `{"default":"allow",${given}}`;
  assert.equal(edited(text, limitIt), `{"default":"allow",${given},"tools":{"t":{"action":"deny",${limits}}}}`);
  edited(text, (doc, subject) => assert.ok(inherited(doc, subject).some(({ action }) => action === "deny"), given));
}
assert.equal(edited('{"default":"allow","tools":{"T*":{},"t*":{}}}', limitIt), `{"default":"allow","tools":{"T*":{},"t*":{},"t":{${limits}}}}`);

// A rule on one line is broken when it gains a list, and a new counter is no other limit's.
assert.equal(edited('{\n "tools": {\n  "t": { "counter": "t_rate" }\n }\n}', limitIt),
  '{\n "tools": {\n  "t": {\n   "counter": "t_rate",\n   "limits": [\n    { "counter": "t_rate_2", "max": 1, "window": "day", "scope": "grant" }\n   ]\n  }\n }\n}');

// Choosing another action and then the first one leaves no trace.
for (const rule of ["{}", '{ "action": " Deny", "reason": "r" }', '{\r\n\t"action": "hide"\r\n}', '{"action":"allow"}']) {
  const text = `{\n "tools": {\n  "t": ${rule}\n }\n}`;
  assert.equal(edited(text, (doc, subject) => [...Object.keys(actions), actionOf(Json.parse(rule))].forEach((action) => setAction(doc, subject, action))), text);
}

const policies = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(policies.map((text) => formFaults(new JsonFile(text), { path: ["all_tools"] }).length > 0)));
