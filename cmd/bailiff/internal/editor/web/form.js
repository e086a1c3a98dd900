// The form for one rule. Each control writes one value of the document, and its
// data-key is that value's JSON Pointer, by which a fault finds it.

const scopes = { grant: "for each caller", session: "for each session", server: "for all callers", caller: "for each caller, on all servers", global: "for everyone, on all servers" };

class RuleForm {
  constructor(draft, subject) {
    Object.assign(this, { draft, subject, arguments: subject.tool?.arguments ?? [] });
  }

  render() {
    const { path } = this.subject;
    const rule = this.#get(path);
    const lists = Object.keys(entryLists);
    const addLimitTo = (doc) => addLimit(doc, this.subject, 10, "minute");
    return [
      (actionOf(rule) !== "allow" || rule?.get("reason")) && el("label.line", {}, "Reason", this.#message([...path, "reason"], "Reason", "Told to the agent, and to the approver")),
      limitsOf(this.draft.doc, path).map((at) => this.#limit(at)),
      lists.map((list) => itemsOf(rule?.get(list)).map((_, i) => this.#entry([...path, list, i]))),
      this.#kept(rule, ["action", "reason", "limits", "rate_limit", ...lists]),
      el("p.buttons", {},
        this.#adder("+ Limit", [...path, "limits"], addLimitTo, "max"),
        lists.map((list) => this.#adder(`+ ${entryLists[list]}`, [...path, list], (doc) => doc.push([...path, list], { conditions: [this.#newCondition(list)] }), "conditions", 0, "path")),
        rule && this.#remover("Remove the rule", path, "Remove the rule")),
    ];
  }

  #get(path) {
    return this.draft.doc.get(...path);
  }

  #edit(change, typingIn) {
    this.draft.edit((doc) => {
      ensureRule(doc, this.subject);
      change(doc);
    }, typingIn);
  }

  /** A text control for the value at path. Emptying it removes the value. */
  #field(tag, path, shown, read, attributes) {
    const key = pointerOf(path);
    const oninput = () => this.#edit((doc) => (control.value === "" ? doc.remove(path) : doc.set(path, read(control.value))), key);
    const control = el(tag, { "data-key": key, autocomplete: "off", autocapitalize: "off", spellcheck: "false", oninput, ...attributes });
    control.value = shown;
    return control;
  }

  #typed(path, kind, attributes) {
    return this.#field("input", path, showTyped(this.#get(path), kind), (text) => readTyped(text, kind), attributes);
  }

  #message(path, label, placeholder) {
    return this.#typed(path, "string", { "aria-label": label, placeholder, class: "wide" });
  }

  #choice(path, label, options, chosen, write = (doc, value) => doc.set(path, value)) {
    return select(options, chosen, { "data-key": pointerOf(path), "aria-label": label, onchange: ({ target }) => this.#edit((doc) => write(doc, target.value)) });
  }

  /** A button that adds to a list, and moves on to a field of the new item. */
  #adder(label, list, add, ...field) {
    return button(label, () => {
      this.#edit(add);
      controlOf(pointerOf([...list, this.#get(list).items.length - 1, ...field]))?.focus();
    });
  }

  #remover(label, path, text = "×") {
    const remove = ({ target }) => {
      const summary = target.closest("details").firstChild;
      this.#edit((doc) => removeItem(doc, path));
      summary.focus();
    };
    return button(text, remove, { "aria-label": label, title: label, class: "remove" });
  }

  /** Shows the members that the form has no control for. */
  #kept(node, shown) {
    const others = node?.entries?.filter(({ name }) => !shown.includes(name)) ?? [];
    return others.length > 0 && el("dl.kept", { "aria-label": "Kept as it is" }, others.map(({ name, node }) => [el("dt", {}, name), el("dd", {}, oneLine(node))]));
  }

  #limit(path) {
    const limit = this.#get(path);
    const isShort = path.at(-1) === "rate_limit";
    const amounts = this.arguments.filter(({ kind }) => kind === "number").map(({ path }) => [path, `of ${path}`]);
    const cost = [...path, "increment_from"];
    const setCost = (doc, from) => (from === "" ? doc.remove(cost) : doc.set(cost, from));
    const hasChoice = !isShort && !limit.get("increment") && (amounts.length > 0 || this.#get(cost));
    return el("div.item", { role: "group", "aria-label": "Limit" },
      el("p.line", {},
        el("b", {}, "At most"),
        this.#typed([...path, "max"], "number", { "aria-label": "Maximum", inputmode: "decimal", class: "short" }),
        hasChoice ? this.#choice(cost, "What is counted", [["", "calls"], ...amounts], this.#get(cost)?.text ?? "", setCost) : el("span", {}, limit.get("increment") ? "units" : "calls"),
        el("span", {}, "per ", this.#typed([...path, "window"], undefined, { "aria-label": "Window", list: "windows", class: "short" })),
        this.#choice([...path, "scope"], "Scope", Object.entries(scopes), wordOf(limit.get("scope")) ?? (isShort ? "session" : "grant"))),
      this.#remover("Remove the limit", path),
      this.#kept(limit, ["max", "window", "scope", "increment_from"]));
  }

  #entry(path) {
    const entry = this.#get(path);
    const [list, conditions] = [path.at(-2), itemsOf(entry.get("conditions"))];
    const joiner = wordOf(entry.get("match")) === "any" ? "or" : "and";
    return el("div.item", { role: "group", "aria-label": entryLists[list] },
      el("b", {}, entryLists[list], conditions.length === 0 && " (always true)"),
      this.#remover("Remove these conditions", path),
      conditions.map((_, i) => el("p.line", {},
        i > 0 && el("span", {}, joiner),
        this.#condition([...path, "conditions", i]),
        conditions.length > 1 && this.#remover("Remove this condition", [...path, "conditions", i]))),
      el("p.line", {},
        this.#adder(`+ ${joiner}`, [...path, "conditions"], (doc) => doc.push([...path, "conditions"], this.#newCondition(list)), "path"),
        this.#message([...path, "on_deny"], "Message", "Message for the agent (optional)")),
      this.#kept(entry, ["conditions", "match", "on_deny"]));
  }

  #newCondition(list) {
    const [argument = { path: "args." }] = this.arguments;
    return { path: argument.path, op: firstOperator(argument, list) };
  }

  #condition(path) {
    const condition = this.#get(path);
    if (!isEditable(condition)) return el("code.wide", {}, oneLine(condition));
    const argument = argumentOf(condition, this.subject);
    const suitable = Object.entries(operators).filter(([, operator]) => suits(operator, argument) || operator === operatorOf(condition));
    const paths = this.arguments.map(({ path, kind, required }) => [path, `${path} (${kind || "any"}${required ? "" : ", optional"})`]);
    return [
      argument
        ? this.#choice([...path, "path"], "Argument", [...paths, ["args.", "Another path…"]], argument.path, (doc, value) => this.#recast(doc, path, "path", value))
        : this.#typed([...path, "path"], "string", { "aria-label": "Argument", class: "path" }),
      this.#choice([...path, "op"], "Operator", suitable.map(([op, { label }]) => [op, label]), wordOf(condition.get("op")), (doc, value) => this.#recast(doc, path, "op", value)),
      this.#value([...path, "value"], condition, argument),
      el("span.modifiers", {}, Object.entries(modifiers).map(([name, label]) => this.#modifier([...path, name], label, condition))),
    ];
  }

  #modifier(path, label, condition) {
    const checked = this.#get(path)?.raw === "true";
    const onchange = () => this.#edit((doc) => (checked ? doc.remove(path) : doc.set(path, true)));
    return (checked || takesModifier(condition, this.subject, path.at(-1))) && el("label", {}, el("input", { type: "checkbox", "data-key": pointerOf(path), checked, onchange }), label);
  }

  #value(path, condition, argument) {
    const [operator, kind, value] = [operatorOf(condition), kindOf(condition, this.subject), this.#get(path)];
    const known = kind === "boolean" ? ["true", "false"] : (!operator.takes && !operator.fault && argument?.values) || [];
    const choices = known.map((json) => [json, showTyped(Json.parse(json), kind)]);
    if (operator.list) {
      const lines = linesOf(value, kind);
      const placeholder = `One on each line: ${operator.example ?? (choices.map(([, label]) => label).join(", ") || "a value")}`;
      return this.#field("textarea.wide", path, lines, (text) => readLines(text, kind, operator), { "aria-label": "Value", placeholder, rows: Math.min(lines.split("\n").length + 1, 8) });
    }
    if (choices.length === 0) return this.#typed(path, kind, { "aria-label": "Value", placeholder: operator.example ?? kind ?? "value", class: "value" });
    return this.#choice(path, "Value", value ? choices : [["", "Choose…"], ...choices], String(value ?? ""), (doc, json) => doc.set(path, Json.parse(json)));
  }

  /** Sets a condition's path or operator, and fits the rest of it to that. */
  #recast(doc, path, member, to) {
    const condition = doc.get(...path);
    const typed = linesOf(condition.get("value"), kindOf(condition, this.subject));
    doc.set([...path, member], to);
    const argument = argumentOf(condition, this.subject);
    const isFresh = member === "path" && argument && typed === "";
    if (isFresh || !suits(operatorOf(condition), argument)) doc.set([...path, "op"], firstOperator(argument, path.at(-4)));
    const [operator, kind] = [operatorOf(condition), kindOf(condition, this.subject)];
    if (operator === operators.exists && member === "op") doc.set([...path, "value"], true);
    else if (typed === "" || (!operator.list && typed.includes("\n"))) doc.remove([...path, "value"]);
    else doc.set([...path, "value"], readLines(typed, kind, operator));
    for (const name of Object.keys(modifiers)) if (!takesModifier(condition, this.subject, name)) doc.remove([...path, name]);
  }
}

const suits = (operator, argument) => !argument?.kind || operator.on.includes(argument.kind);
const oneLine = (node) => node.text.replace(/\r?\n\s*/g, " ");
const linesOf = (value, kind) => (value?.kind === "array" ? value.items : [value]).map((item) => showTyped(item, kind)).join("\n");

function readLines(text, kind, operator) {
  const values = text.split("\n").filter((line) => line.trim()).map((line) => readTyped(line.trim(), kind));
  return values.length === 1 && operator.list !== "always" ? values[0] : values;
}

function firstOperator(argument, list) {
  return { number: list === "require" ? "lte" : "gt", array: "contains", object: "exists" }[argument.kind] ?? "eq";
}

function takesModifier(condition, subject, name) {
  if (name === "optional") return operatorOf(condition) !== operators.exists;
  return name === "not" || (kindOf(condition, subject) ?? "string") === "string";
}
