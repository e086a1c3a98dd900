// JSON that keeps its spelling. JSON.parse would reorder names that look like
// integers, round long numbers and forget the layout, and a policy needs all three.

/** A value: a literal with its `raw` text, or a container with `entries` and the space at its `end`. */
class Json {
  constructor(kind, parts) {
    Object.assign(this, { kind }, parts);
  }

  /** Throws a SyntaxError unless text is JSON. */
  static parse(text) {
    JSON.parse(text);
    const tokens = text.matchAll(/(\s*)("[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:]+)/gy);
    const next = () => tokens.next().value;
    const read = (token) => {
      const kind = { "{": "object", "[": "array", '"': "string", t: "boolean", f: "boolean", n: "null" }[token[0]] ?? "number";
      if (kind !== "object" && kind !== "array") return new Json(kind, { raw: token });
      const entries = [];
      for (;;) {
        let [, lead, first] = next();
        if (first === "}" || first === "]") return new Json(kind, { entries, end: lead });
        const entry = { lead, label: "", trail: "" };
        if (kind === "object") {
          const [colon] = next();
          const [, space, start] = next();
          [entry.name, entry.label, first] = [JSON.parse(first), first + colon + space, start];
        }
        entry.node = read(first);
        entries.push(entry);
        const [, space, mark] = next();
        if (mark !== ",") return new Json(kind, { entries, end: space });
        entry.trail = space;
      }
    };
    return read(next()[2]);
  }

  /** Converts a JavaScript value, in which each Json is copied as it is spelled. */
  static of(value) {
    const spell = (v) => {
      if (v instanceof Json) return String(v);
      if (Array.isArray(v)) return `[${v.map(spell)}]`;
      if (typeof v !== "object") return quote(v);
      return `{${Object.entries(v).map(([name, member]) => `${quote(name)}:${spell(member)}`)}}`;
    };
    return Json.parse(spell(value));
  }

  entry(step) {
    if (typeof step === "number") return this.kind === "array" ? this.entries[step] : undefined;
    return this.entries?.find((entry) => entry.name === step);
  }

  get(...path) {
    return path.reduce((node, step) => node?.entry(step)?.node, this);
  }

  get names() {
    return this.kind === "object" ? this.entries.map((entry) => entry.name) : [];
  }

  get items() {
    return this.kind === "array" ? this.entries.map((entry) => entry.node) : [];
  }

  /** A string's value, or else the JSON itself. */
  get text() {
    return this.kind === "string" ? JSON.parse(this.raw) : String(this);
  }

  get isBroken() {
    return this.entries?.some((entry) => entry.lead.includes("\n")) ?? false;
  }

  get isNested() {
    return this.entries?.some((entry) => entry.node.entries) ?? false;
  }

  toString() {
    if (!this.entries) return this.raw;
    const inside = this.entries.map((entry) => entry.lead + entry.label + entry.node + entry.trail).join(",") + this.end;
    return this.kind === "object" ? `{${inside}}` : `[${inside}]`;
  }
}

/** A JSON file whose edits leave every other byte alone. What they add follows the file's style. */
class JsonFile {
  /** A member that is removed and set again goes back to where it stands in `original`, a Json. */
  constructor(text, original) {
    this.root = Json.parse(text);
    this.original = original;
    this.before = text.slice(0, text.length - text.trimStart().length);
    this.after = text.slice(text.trimEnd().length);
    this.newline = text.includes("\r\n") ? "\r\n" : "\n";
    this.indent = /\n([ \t]+)\S/.exec(text)?.[1] ?? "  ";
    this.space = /":\s/.test(text) ? " " : "";
    this.padding = text.includes('{ "') ? " " : "";
    this.hasOneLiners = /\{ ?"/.test(text);
  }

  get(...path) {
    return this.root.get(...path);
  }

  /** Sets the value at a path, and makes the objects and lists that lead to it. */
  set(path, value) {
    let [node, margin, parentIsBroken] = [this.root, this.newline, this.root.isBroken];
    for (const [depth, step] of path.entries()) {
      if (node.kind !== (typeof step === "number" ? "array" : "object")) {
        throw new TypeError(`${pointerOf(path.slice(0, depth))} has the wrong type, so it cannot be changed here.`);
      }
      const [found, rest] = [node.entry(step), path.slice(depth + 1)];
      if (found && rest.length > 0) {
        [node, margin, parentIsBroken] = [found.node, marginOf(found) ?? margin, node.isBroken];
        continue;
      }
      const made = Json.of(rest.reduceRight((inner, key) => (typeof key === "number" ? [inner] : { [key]: inner }), value));
      const needsLines = made.isNested || (node.entries.length === 0 && !this.hasOneLiners);
      const entry = found ?? this.#restore(node, path.slice(0, depth), step) ?? this.#append(node, step, parentIsBroken && needsLines && margin);
      entry.node = this.#layOut(made, found && !found.node.isBroken ? undefined : marginOf(entry));
      return;
    }
  }

  push(path, value) {
    this.set([...path, this.get(...path)?.items.length ?? 0], value);
  }

  remove(path) {
    const parent = this.get(...path.slice(0, -1));
    const index = parent?.entries?.indexOf(parent.entry(path.at(-1))) ?? -1;
    if (index < 0) return;
    const [{ lead }] = parent.entries.splice(index, 1);
    if (parent.entries.length === 0) parent.end = "";
    const follower = parent.entries[index];
    if (follower && (index === 0 || lead.includes("\n"))) follower.lead = lead;
  }

  toString() {
    return this.before + this.root + this.after;
  }

  #restore(object, path, name) {
    const was = this.original?.get(...path);
    const position = was?.names.indexOf(name) ?? -1;
    if (position < 0) return undefined;
    const earlier = was.names.slice(0, position);
    const index = object.entries.findLastIndex((entry) => earlier.includes(entry.name)) + 1;
    const follower = object.entries[index];
    if (follower) follower.lead = was.entry(follower.name)?.lead ?? follower.lead;
    if (object.entries.length === 0) object.end = was.end;
    object.entries.splice(index, 0, { ...was.entries[position] });
    return object.entries[index];
  }

  /** Given a margin, a container that was on one line gets a line for each entry. */
  #append(node, step, margin) {
    const entry = { lead: this.space, label: "", trail: "" };
    if (node.kind === "object") Object.assign(entry, { name: step, label: `${quote(step)}:${this.space}` });
    const lastLine = node.entries.findLast(marginOf);
    node.entries.push(entry);
    if (lastLine) entry.lead = marginOf(lastLine);
    else if (margin || node.entries.length === 1) this.#spaceOut(node, margin);
    return entry;
  }

  #spaceOut(node, margin) {
    node.end = margin || (node.kind === "object" ? this.padding : "");
    for (const [i, entry] of node.entries.entries()) entry.lead = margin ? margin + this.indent : i === 0 ? node.end : this.space;
  }

  /** With no margin, the value stays on one line. */
  #layOut(node, margin) {
    if (!node.entries?.length) return node;
    this.#spaceOut(node, (node.isNested || !this.hasOneLiners) && margin);
    for (const entry of node.entries) {
      if (node.kind === "object") entry.label = `${quote(entry.name)}:${this.space}`;
      this.#layOut(entry.node, marginOf(entry));
    }
    return node;
  }
}

/** The line end and the indentation before an entry, if it starts a line. */
const marginOf = (entry) => /\r?\n[ \t]*$/.exec(entry.lead)?.[0];

const pointerOf = (path) => path.map((step) => "/" + String(step).replaceAll("~", "~0").replaceAll("/", "~1")).join("");

/** Escapes the characters that cannot be seen, so that text reads as it acts. */
function visible(text) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu, (char) => char.split("").map(escape).join(""));
}

const quote = (value) => visible(JSON.stringify(value));

/** Returns the Json that text spells, or undefined. */
function tryJson(text) {
  try {
    return Json.parse(text);
  } catch {
    return undefined;
  }
}
