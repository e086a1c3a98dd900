// What a policy says about each tool, and the edits that change it. A subject is
// what one row is about: {label, path} of a rule, with `name` if it stands under
// "tools" and `tool` if the server lists it.

/** From the loosest to the strictest. */
const actions = { allow: "allow", require_approval: "approve", deny: "deny", hide: "hide" };
const entryLists = { require: "Allow only if", deny_if: "Refuse if", approval_if: "Ask for approval if" };

/** A fixed word of the format, which may be written in any case. */
const plainWord = (text) => text?.trim().toLowerCase();
const wordOf = (node) => plainWord(node?.text);
const actionOf = (rule) => wordOf(rule?.get("action")) ?? "allow";
const itemsOf = (node) => node?.items ?? [];
const textsOf = (node) => itemsOf(node).map((item) => item.text);
const strictness = (action) => Object.keys(actions).indexOf(action);

function matches(pattern, name) {
  if (!pattern.includes("*")) return pattern === name;
  const [first, ...parts] = pattern.split("*");
  const last = parts.pop();
  let at = first.length;
  for (const part of parts) {
    at = name.indexOf(part, at);
    if (at < 0) return false;
    at += part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}

/** The server's tools, the policy's other names, and then the rules that many tools share. */
function subjectsOf(doc, tools) {
  const named = (name) => ({ name, label: name, path: ["tools", name] });
  const listed = new Set(tools.filter((tool) => tool.nameable).map((tool) => tool.name));
  const others = (doc.get("tools")?.names ?? []).filter((name) => !listed.has(name));
  const shared = (label, ...path) => ({ label, path, isShared: true });
  const reach = (rule) => [...textsOf(rule.get("tools")), ...textsOf(rule.get("categories"))].join(", ");
  return [
    ...tools.map((tool) => ({ ...(tool.nameable && named(tool.name)), label: tool.label, tool })),
    ...others.map((name) => ({ ...named(name), isShared: name.includes("*") })),
    ...(doc.get("categories")?.names ?? []).map((name) => shared(`Category ${name}`, "categories", name)),
    ...itemsOf(doc.get("restrictions")).map((rule, i) => shared(`Restriction ${i + 1} on ${reach(rule)}`, "restrictions", i)),
    ...(doc.get("all_tools") ? [shared("All tools", "all_tools")] : []),
  ];
}

const categoryRule = (doc, tool) => tool && doc.get("categories")?.entries?.find(({ name }) => plainWord(name) === tool.category)?.node;

/** What every tool's row needs of a policy: its rules for patterns, and all the names and patterns that it gives. */
function nameIndex(doc) {
  const restricted = itemsOf(doc.get("restrictions")).flatMap((rule) => textsOf(rule.get("tools")));
  const given = [...(doc.get("tools")?.names ?? []), ...textsOf(doc.get("hide")), ...restricted];
  return {
    patternRules: (doc.get("tools")?.entries ?? []).filter((entry) => entry.name?.includes("*")),
    given: given.map((text) => ({ text, lower: text.toLowerCase() })),
  };
}

/** The name or pattern that gives a name only in another letter case. The engine refuses such a name. */
function otherSpelling(name, { given }) {
  const lowerName = name.toLowerCase();
  const inAnyCase = given.filter(({ lower }) => matches(lower, lowerName));
  const asWritten = inAnyCase.filter(({ text }) => matches(text, name));
  if (asWritten.some(({ text }) => text === name)) return undefined;
  return inAnyCase.find(({ lower }) => !asWritten.some((other) => other.lower === lower))?.text;
}

/**
 * What applies to a tool besides its own rule, each as {source, action}. A first
 * rule of its own displaces its category's, and those marked `untilNamed`.
 */
function inherited(doc, { name, tool, path, isShared }, index = nameIndex(doc)) {
  if (isShared) return [];
  name ??= tool.name;
  const lists = (node) => textsOf(node).some((pattern) => matches(pattern, name));
  const from = (source, rule) => ({ source, action: actionOf(rule) });
  const hasRule = path && doc.get(...path);

  const found = index.patternRules.filter((entry) => matches(entry.name, name)).map((entry) => from(entry.name, entry.node));
  const category = !hasRule && categoryRule(doc, tool);
  if (category) found.push(from(`category ${tool.category}`, category));
  if (!hasRule && found.length === 0) found.push({ source: "the default", action: wordOf(doc.get("default")), untilNamed: true });
  const spelling = otherSpelling(name, index);
  if (spelling) found.push({ source: `${spelling}, which refuses names in another letter case`, action: "deny", untilNamed: true });
  for (const [i, rule] of itemsOf(doc.get("restrictions")).entries()) {
    const reaches = lists(rule.get("tools")) || itemsOf(rule.get("categories")).some((item) => wordOf(item) === tool?.category);
    if (reaches && !lists(rule.get("except"))) found.push(from(`restriction ${i + 1}`, rule));
  }
  if (doc.get("all_tools")) found.push(from("the rule for all tools", doc.get("all_tools")));
  if (lists(doc.get("hide"))) found.push({ source: 'the "hide" list', action: "hide" });
  return found;
}

/**
 * A tool's first rule displaces its category's and the default, so it starts out
 * saying what they said. If that depends on a category that is not known, it denies.
 */
function ensureRule(doc, subject) {
  if (doc.get(...subject.path)) return;
  const isDenied = inherited(doc, subject).some(({ untilNamed, action }) => untilNamed && action === "deny");
  const isUnclear = !subject.tool && !subject.isShared && doc.get("categories");
  doc.set(subject.path, isDenied || isUnclear ? { action: "deny" } : categoryRule(doc, subject.tool) ?? {});
}

function setAction(doc, subject, action) {
  const hidden = subject.isShared ? -1 : textsOf(doc.get("hide")).indexOf(subject.name);
  if (hidden >= 0 && action === "hide") return;
  if (hidden >= 0) doc.remove(["hide", hidden]);
  ensureRule(doc, subject);
  const path = [...subject.path, "action"];
  const spelled = doc.original?.get(...path);
  if (wordOf(spelled) === action) doc.set(path, spelled);
  else if (action === "allow") doc.remove(path);
  else doc.set(path, action);
}

function countersOf(doc) {
  const counters = new Set();
  JSON.parse(String(doc), (name, value) => name === "counter" && counters.add(value));
  return counters;
}

/** Limits with one counter share their count, so a new one gets a name that no other has. */
function addLimit(doc, subject, max, window, taken = countersOf(doc)) {
  ensureRule(doc, subject);
  const stem = `${subject.name ?? subject.path.join("_")}_rate`;
  let counter = stem;
  for (let n = 2; taken.has(counter); n++) counter = `${stem}_${n}`;
  taken.add(counter);
  doc.push([...subject.path, "limits"], { counter, max, window, scope: "grant" });
}

/** Changes the rule's plain limit on calls in that window, or adds one. */
function setLimit(doc, subject, max, window, taken) {
  ensureRule(doc, subject);
  const isPlain = (limit) => limit.names.every((name) => ["counter", "max", "window", "scope", "on_deny"].includes(name));
  const index = itemsOf(doc.get(...subject.path, "limits")).findIndex((limit) => isPlain(limit) && wordOf(limit.get("window")) === wordOf(window));
  if (index < 0) addLimit(doc, subject, max, window, taken);
  else doc.set([...subject.path, "limits", index, "max"], max);
}

/** The paths of a rule's limits. */
function limitsOf(doc, path) {
  const short = doc.get(...path, "rate_limit") ? [[...path, "rate_limit"]] : [];
  return [...short, ...itemsOf(doc.get(...path, "limits")).map((_, i) => [...path, "limits", i])];
}

/** Removes a value, and the list that this leaves empty. */
function removeItem(doc, path) {
  doc.remove(path);
  if (typeof path.at(-1) === "number" && doc.get(...path.slice(0, -1)).items.length === 0) doc.remove(path.slice(0, -1));
}
