// The values that the forms take: how they are typed, and what is wrong with them.
// With no engine at hand, these checks are all that stands before a download.

/** `takes` is the kind of the value, if that is not the argument's. `on` has the kinds of argument that it suits. */
const operators = {
  eq: { label: "is", on: ["string", "number", "boolean"] },
  neq: { label: "is not", on: ["string", "number", "boolean"] },
  in: { label: "is one of", on: ["string", "number"], list: "always" },
  not_in: { label: "is none of", on: ["string", "number"], list: "always" },
  lte: { label: "is at most", on: ["number"], takes: "number" },
  lt: { label: "is under", on: ["number"], takes: "number" },
  gte: { label: "is at least", on: ["number"], takes: "number" },
  gt: { label: "is over", on: ["number"], takes: "number" },
  starts_with: { label: "starts with", on: ["string"], takes: "string", fault: emptyFault },
  ends_with: { label: "ends with", on: ["string"], takes: "string", fault: emptyFault },
  contains: { label: "contains", on: ["string", "array"], fault: emptyFault },
  regex: { label: "matches the regex", on: ["string"], takes: "string", fault: regexFault, example: "^[a-z]+$" },
  path_within: { label: "is in the folder", on: ["string"], takes: "string", list: "may", fault: folderFault, example: "/srv/data" },
  path_glob: { label: "matches the glob", on: ["string"], takes: "string", list: "may", fault: globFault, example: "**/*.md" },
  host_in: { label: "is a URL on", on: ["string"], takes: "string", list: "may", fault: hostFault, example: "*.example.com" },
  exists: { label: "is given", on: ["string", "number", "boolean", "array", "object"], takes: "boolean" },
};
const modifiers = { optional: "or is missing", ignore_case: "in any case", not: "negated" };
const windowSeconds = { second: 1, minute: 60, hour: 3600, day: 86400, week: 604800 };

const operatorOf = (condition) => (Object.hasOwn(operators, wordOf(condition.get("op"))) ? operators[wordOf(condition.get("op"))] : undefined);
const argumentOf = (condition, subject) => subject.tool?.arguments.find(({ path }) => path === condition.get("path")?.text);

/** Whether the form can show all of a condition. */
const isEditable = (condition) => operatorOf(condition) && condition.names.every((name) => ["path", "op", "value", ...Object.keys(modifiers)].includes(name));

/** The kind of a condition's value, or undefined if it can be any. */
function kindOf(condition, subject) {
  const { kind } = argumentOf(condition, subject) ?? {};
  return operatorOf(condition).takes ?? (operators.eq.on.includes(kind) ? kind : undefined);
}

/** Reads typed text. What is not of the kind asked for becomes a string, for the checks to find. */
function readTyped(text, kind) {
  const literal = tryJson(text.trim());
  const fits = literal?.kind === "string" || (kind !== "string" && ["number", "boolean"].includes(literal?.kind));
  return fits ? literal : Json.of(text);
}

/** The text that readTyped reads as node. A string that would be misread stands in quotes. */
function showTyped(node, kind) {
  if (node?.kind !== "string") return String(node ?? "");
  const isPlain = node.text !== "" && node.text === visible(node.text.trim()) && !/[\n\t]/.test(node.text);
  return isPlain && String(readTyped(node.text, kind)) === quote(node.text) ? node.text : quote(node.text);
}

function maxFault(max) {
  const valid = max?.kind === "number" && Number(max.raw) >= 0 && Number(max.raw) <= 9e11 && !/\.\d{4}\d*[1-9]\d*$/.test(max.raw);
  return valid && Number(Number(max.raw).toFixed(4)) === Number(max.raw) ? undefined : "A limit is a number from 0 to 900000000000, with at most four decimals.";
}

function windowFault(window, isCalendar) {
  const word = wordOf(window) ?? "";
  if (Object.hasOwn(windowSeconds, word) || (isCalendar && word === "month")) return undefined;
  if (isCalendar) return "A calendar window is second, minute, hour, day, week or month.";
  const units = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };
  const parts = [...word.matchAll(/(\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h)/gy)];
  let seconds = NaN;
  if (tryJson(word)?.kind === "number") seconds = Number(word);
  else if (/^\d+d$/.test(word)) seconds = parseInt(word) * windowSeconds.day;
  else if (parts.map(([part]) => part).join("") === word && !/^\s*[\d.]+M\s*$/.test(window?.text)) {
    seconds = parts.reduce((sum, [, count, unit]) => sum + count * units[unit], 0);
  }
  return seconds >= 1 && seconds <= 366 * windowSeconds.day ? undefined : "A window is second, minute, hour, day, week, or a length such as 15m or 30d, up to 366 days.";
}

function pathFault(path, doc) {
  const [, root, name] = /^(history|facts)\.([^.[]+)/.exec(path) ?? [];
  if (root && ![...(doc.get(root)?.names ?? []), ...textsOf(doc.get(root))].includes(name)) return `The policy does not declare ${quote(name)} under "${root}".`;
  const [bare, quoted, element] = [String.raw`[^\s.[\]*"'\\=#]+`, String.raw`\["([^"\\]|\\.)*"\]`, String.raw`(\[(\d+|\*)\])`];
  const key = String.raw`(\.${bare}|${quoted})`;
  const step = String.raw`(${key}|${element}|\.\.(${bare}|${quoted}))`;
  const roots = String.raw`(args|caller\.claims)(?!\[[\d*])${step}*|caller\.scopes${element}?|facts${key}${step}*|history${key}|caller\.grant|time\.(weekday|hour|minute|date)|tool`;
  return new RegExp(`^(${roots})$`).test(path) ? undefined : "A path looks like args.name, args.items[*].price or caller.claims.team.";
}

function emptyFault(text) {
  return text === "" ? "The value cannot be empty." : undefined;
}

function regexFault(text) {
  const bare = text.replace(/\\Q.*?(\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\x[\da-fA-F]{2}|\\[0-7]{2,3}|\\[0aftnrvdDsSwWbBAz\W_]/gs, "x");
  if (bare.includes("\\")) return "RE2 has no such escape, and no backreferences.";
  const outside = bare.replace(/\[\^?\]?(\[:\^?\w+:\]|[^\]])*\]/g, "x");
  if (/\(\?<?[=!]/.test(outside)) return "RE2 has no lookahead or lookbehind.";
  if ([...outside.matchAll(/\{(\d+),?(\d*)\}/g)].some(([, from, to]) => Math.max(from, to) > 1000)) return "RE2 repeats at most 1,000 times.";
  const isBackwards = ([, set]) => [...set.matchAll(/(.)-(.)/gu)].some(([, from, to]) => from.codePointAt(0) > to.codePointAt(0));
  if ([...text.matchAll(/\[\^?([^\]\\]*)\]/g)].some(isBackwards)) return "A range of characters runs backwards.";
  try {
    new RegExp(outside.replace(/[$^]/g, "x").replace(/\(\?[imsU-]+\)/g, "").replace(/\(\?([imsU-]+:|P?<\w+>)/g, "("));
  } catch (error) {
    return `This is not a regular expression: ${error.message.split(": ").at(-1).toLowerCase()}.`;
  }
  return emptyFault(text);
}

function folderFault(text) {
  return /^(\/[^\\\0]*|[a-z]:[\\/][^:\0]*)$/i.test(text) ? undefined : "A folder is an absolute path, such as /srv/data or C:\\data.";
}

function globFault(text) {
  const isBad = (segment) => segment === ".." || (segment.includes("**") && segment !== "**");
  return text === "" || /[\\\0]/.test(text) || text.split("/").some(isBad) ? "A glob looks like docs/**/*.md: forward slashes, no .., and ** only as a whole segment." : undefined;
}

function hostFault(text) {
  const [, address, bits] = /^(.*?)(?:\/(0|[1-9]\d*))?$/s.exec(text);
  const isName = /^(\*\.)?([\w-]+\.)*(?!\d+\.?$|0x[\da-f]*\.?$)[\w-]+\.?$/i.test(text);
  const binary = binaryOf(address);
  const isRange = binary && (!bits || (bits <= binary.length && !binary.includes("1", Number(bits))));
  return isName || isRange ? undefined : "A host looks like example.com or *.example.com, with no scheme or port. A range starts at its first address, as 10.0.0.0/8 does.";
}

/** The bits of an IP address, or undefined for other text. */
function binaryOf(address) {
  const join = (parts, radix, width) => parts.map((part) => parseInt(part, radix).toString(2).padStart(width, "0")).join("");
  if (/^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/.test(address)) return join(address.split("."), 10, 8);
  const url = `http://[${address.replace(/^\[(.*)\]$/, "$1")}]`;
  if (!URL.canParse(url)) return undefined;
  const [head, tail = ""] = new URL(url).hostname.slice(1, -1).split("::").map((half) => join(half.split(":").filter(Boolean), 16, 16));
  return head + tail.padStart(128 - head.length, "0");
}

function valueFault(condition) {
  const [operator, value] = [operatorOf(condition), condition.get("value")];
  const values = operator.list && value?.kind === "array" ? value.items : value ? [value] : [];
  if (values.length === 0) return "The condition needs a value.";
  const kinds = operator.takes ? [operator.takes] : operators.eq.on;
  if (values.some(({ kind }) => !kinds.includes(kind))) return `The value must be a ${kinds.join(" or a ")}.`;
  if (values.some(({ kind, raw }) => kind === "number" && /^.{101}|e[-+]?0*(40[1-9]|4[1-9]\d|[5-9]\d\d|[1-9]\d{3,})$/i.test(raw))) return "The number is too long or too large.";
  return values.map(({ text }) => operator.fault?.(text)).find(Boolean);
}

/** The editable conditions of a subject's rule, each as [path, condition]. */
function conditionsOf(doc, subject) {
  return Object.keys(entryLists)
    .flatMap((list) => itemsOf(doc.get(...subject.path, list)).map((_, i) => [...subject.path, list, i, "conditions"]))
    .flatMap((path) => itemsOf(doc.get(...path)).map((condition, i) => [[...path, i], condition]))
    .filter(([, condition]) => isEditable(condition));
}

const faultAt = (path, message) => (message ? [{ pointer: pointerOf(path), message }] : []);

/** What the engine would refuse in the fields that the forms write. */
function formFaults(doc, subject) {
  return [
    ...limitsOf(doc, subject.path).flatMap((path) => [
      ...faultAt([...path, "max"], maxFault(doc.get(...path, "max"))),
      ...faultAt([...path, "window"], windowFault(doc.get(...path, "window"), wordOf(doc.get(...path, "align")) === "calendar")),
    ]),
    ...conditionsOf(doc, subject).flatMap(([path, condition]) => [
      ...faultAt([...path, "path"], pathFault(condition.get("path")?.text ?? "", doc)),
      ...faultAt([...path, "value"], valueFault(condition)),
    ]),
  ];
}

/** New conditions that would load, but compare an argument with what it can never be. */
function mismatches(doc, subject) {
  const before = String(doc.original?.get(...subject.path));
  return conditionsOf(doc, subject).flatMap(([path, condition]) => {
    const [kind, value] = [kindOf(condition, subject), condition.get("value")];
    const isWrong = kind && value && !operatorOf(condition).takes && (value.entries ? value.items : [value]).some((item) => item.kind !== kind);
    return faultAt([...path, "value"], isWrong && !before.includes(condition) && `${condition.get("path").text} is a ${kind}, so the value must be one.`);
  });
}
