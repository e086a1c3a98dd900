// The list of tools: a row for each subject, the search, and changes to all that are shown.

const categories = ["read", "write", "execute", "destructive", "financial"];

class Row {
  found = [];

  constructor(draft, subject) {
    Object.assign(this, { draft, subject });
    const { tool, label } = subject;
    this.prefix = subject.path && `${pointerOf(subject.path)}/`;
    this.settings = el("div.settings", { role: "radiogroup", "aria-label": label });
    this.notes = el("div.notes", {});
    this.problems = el("ul.problems", {});
    this.summary = el("summary", {});
    this.form = el("div.form", {});
    this.details = el("details.rule", { ontoggle: () => this.form.hasChildNodes() || this.#drawForm() }, this.summary, this.form);
    this.element = el(`article.${tool?.category ?? "unlisted"}`, {},
      el("div.head", {},
        el("div.name", {}, el("h2", {}, label), tool && el("p", {}, el("span.tag", {}, tool.category), el("span.quiet", {}, ` ${tool.risk} risk, ${tool.confidence} confidence`))),
        subject.path && this.settings),
      tool && el("details.about", {}, el("summary", {}, new Text(tool.evidence)), el("pre", {}, new Text(tool.description || "The server does not describe it."))),
      tool?.findings.map(findingNote),
      this.notes,
      subject.path && this.details,
      this.problems);
  }

  /** The control that is being typed in is left alone. */
  update(typingIn, index) {
    const { doc } = this.draft;
    const { path } = this.subject;
    const [rule, others] = [path && doc.get(...path), inherited(doc, this.subject, index)];
    const isEdited = Boolean(path) && String(rule) !== String(doc.original?.get(...path));
    const state = JSON.stringify([String(rule), others, isEdited]);
    if (state === this.state) return;
    this.state = state;

    const own = rule ? actionOf(rule) : undefined;
    this.action = [own, ...others.map(({ action }) => action)].sort((a, b) => strictness(b) - strictness(a)).find(Boolean);
    this.element.classList.toggle("edited", isEdited);
    fill(this.notes, this.#notes(rule, own, others));
    if (!path) return;
    fill(this.summary, this.#summarize(rule));
    this.settings.classList.toggle("inherited", !rule);
    fill(this.settings, Object.entries(actions).map(([action, label]) => this.#radio(action, label, action === (own ?? this.action))));
    if (!typingIn || !controlOf(typingIn, this.form)) this.#drawForm();
  }

  open() {
    this.details.open = true;
    this.#drawForm();
  }

  showProblems(problems) {
    if (problems.length + this.found.length === 0) return;
    this.found = problems;
    const faults = problems.filter((problem) => !problem.check);
    fill(this.problems, problems.map((problem) => el(problem.check ? "li.warning" : "li.fault", {}, problem.message)));
    for (const control of this.form.querySelectorAll("[data-key]")) {
      const { key } = control.dataset;
      const isMissingFrom = (pointer) => control.value === "" && /\/(value|max|window|path)$/.test(key) && key.replace(/\/\w+$/, "") === pointer;
      control.ariaInvalid = faults.some(({ pointer }) => (pointer + "/").startsWith(key + "/") || isMissingFrom(pointer)) ? "true" : null;
    }
  }

  #drawForm() {
    fill(this.form, this.details.open && new RuleForm(this.draft, this.subject).render());
    this.showProblems(this.found);
  }

  #radio(action, label, checked) {
    const name = pointerOf([...this.subject.path, "action"]);
    const onclick = () => this.draft.edit((doc) => setAction(doc, this.subject, action));
    return el(`label.${action}`, {}, el("input", { type: "radio", name, "data-key": `${name}=${action}`, checked, onclick }), label);
  }

  #summarize(rule) {
    const { doc } = this.draft;
    const limits = limitsOf(doc, this.subject.path).map((path) => doc.get(...path));
    const conditions = Object.keys(entryLists).flatMap((list) => itemsOf(rule?.get(list)).flatMap((entry) => itemsOf(entry.get("conditions"))));
    const chips = [
      ...limits.map((limit) => `${limit.get("max")?.text ?? "?"} per ${limit.get("window")?.text ?? "?"}${limit.get("max")?.text === "0" ? ": refuses every call" : ""}`),
      ...(conditions.length > 0 ? [plural(conditions.length, "condition")] : []),
      ...["pin", "validate_args", "throttle", "forwards", "records", "remembers", "result"].filter((name) => rule?.get(name)),
    ];
    return ["Limits and conditions", chips.map((chip) => el("span.chip", {}, chip))];
  }

  #notes(rule, own, others) {
    const { tool, path } = this.subject;
    const sources = (list) => list.map(({ source }) => source).join(", ");
    const stricter = others.filter(({ action }) => rule && strictness(action) > strictness(own));
    return [
      ["restrictions", "all_tools"].includes(path?.[0]) && el("p.quiet", {}, "It adds checks, and allows no tool by itself."),
      !path && el("p.warning", {}, "No rule can name this tool exactly."),
      others.length > 0 && el("p.quiet", {}, `${rule ? "Also under" : "No rule of its own. It follows"} ${sources(others)}.`),
      stricter.length > 0 && el("p.warning", {}, `It stays at “${actions[this.action]}”, because of ${sources(stricter)}.`),
      tool?.multiplexer && !rule?.get("forwards") && strictness(this.action) < strictness("deny") && el("p.warning", {}, 'Its inner calls are not judged unless a rule for it has "forwards".'),
    ];
  }
}

function findingNote({ severity, kind, where, evidence }) {
  return el(severity === "high" ? "p.finding.fault" : "p.finding.warning", {}, el("b", {}, `Finding, ${severity}: ${kind} in ${where}. `), evidence);
}

class ToolList {
  rows = new Map();

  constructor(draft, tools) {
    Object.assign(this, { draft, tools });
    this.#drawFilters();
    byID("search").addEventListener("input", () => this.filter());
    byID("default").addEventListener("change", ({ target }) => draft.edit((doc) => doc.set(["default"], target.value)));
    fill(byID("set-all"), Object.entries(actions).map(([action, label]) => button(label, () => this.#changeShown((doc, subject) => setAction(doc, subject, action)))));
    this.#onSubmit("limit-all", (form) => this.#limitShown(readTyped(form.max.value), readTyped(form.window.value)));
    this.#onSubmit("add-rule", (form) => this.#addRule(form.tool.value.trim()));
  }

  update(typingIn) {
    const { doc } = this.draft;
    byID("editable").hidden = !doc;
    byID("unreadable").hidden = Boolean(doc);
    if (!doc) return;
    byID("default").value = wordOf(doc.get("default"));
    const before = this.rows;
    this.rows = new Map(subjectsOf(doc, this.tools).map((subject) => {
      const key = JSON.stringify([subject.path, subject.label]);
      return [key, before.get(key) ?? new Row(this.draft, subject)];
    }));
    const index = nameIndex(doc);
    for (const row of this.rows.values()) row.update(typingIn, index);
    if (String([...before.keys()]) !== String([...this.rows.keys()])) {
      const elements = (isShared) => this.#all().filter((row) => Boolean(row.subject.isShared) === isShared).map((row) => row.element);
      fill(byID("rows"), elements(false));
      fill(byID("shared-rows"), elements(true));
      this.filter();
    }
    const counts = Object.entries(actions).map(([action, label]) => `${this.#all().filter((row) => !row.subject.isShared && row.action === action).length} ${label}`);
    fill(byID("counts"), counts.join(" · "));
  }

  /** Shows the rows that have every word of the search, in the chosen categories. */
  filter() {
    const fold = (text) => text.normalize("NFKC").toLowerCase();
    const words = fold(byID("search").value).split(/[\s_]+/);
    const chosen = [...byID("filters").querySelectorAll("[aria-pressed=true]")].map(({ value }) => value);
    for (const { element, subject: { label, tool } } of this.#all()) {
      const text = fold(`${label} ${tool?.description ?? ""}`);
      const isChosen = chosen.length === 0 || chosen.includes(tool?.category) || (chosen.includes("findings") && tool?.findings.length > 0);
      element.hidden = !isChosen || !words.every((word) => text.includes(word));
    }
    const count = this.#shown().length;
    fill(byID("shown"), `Change the ${plural(count, "tool")} shown`);
    byID("bulk").hidden = count === 0;
    byID("none").hidden = this.#all().some((row) => !row.element.hidden);
    byID("shared").hidden = !byID("shared-rows").querySelector("article:not([hidden])");
  }

  /** The row whose rule holds the place that a JSON Pointer names. */
  rowAt(pointer) {
    return this.#all().find(({ prefix }) => prefix && `${pointer}/`.startsWith(prefix));
  }

  showProblems(problems) {
    const byRow = Map.groupBy(problems, ({ pointer }) => this.rowAt(pointer));
    for (const row of this.#all()) row.showProblems(byRow.get(row) ?? []);
  }

  reveal(row, pointer) {
    row.element.hidden = false;
    if (row.subject.isShared) byID("shared").hidden = false;
    row.open();
    const control = controlOf(pointer, row.form) ?? row.form.querySelector("[aria-invalid]") ?? row.summary;
    control.focus();
    control.scrollIntoView({ block: "center" });
  }

  #all() {
    return [...this.rows.values()];
  }

  #shown() {
    return this.#all().filter(({ element, subject }) => !element.hidden && subject.path && !subject.isShared);
  }

  #changeShown(change) {
    this.draft.edit((doc) => this.#shown().forEach(({ subject }) => change(doc, subject)));
  }

  #limitShown(max, window) {
    const fault = maxFault(max) ?? windowFault(window);
    const taken = countersOf(this.draft.doc);
    if (!fault) this.#changeShown((doc, subject) => setLimit(doc, subject, max, window, taken));
    return fault;
  }

  #addRule(name) {
    if (name === "" || /\p{Cc}/u.test(name) || new Blob([name]).size > 1024) return "Give a tool's name, or a pattern such as list_*.";
    const path = /^\*+$/.test(name) ? ["all_tools"] : ["tools", name];
    const subject = this.rowAt(pointerOf(path))?.subject ?? { name, path, isShared: name.includes("*") };
    this.draft.edit((doc) => ensureRule(doc, subject));
    this.reveal(this.rowAt(pointerOf(path)), "");
    return undefined;
  }

  /** `act` returns what is wrong with the form, if anything. */
  #onSubmit(id, act) {
    const form = byID(id);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      fill(form.querySelector(".fault"), act(form.elements));
    });
  }

  #drawFilters() {
    const counts = categories.map((name) => [name, this.tools.filter((tool) => tool.category === name).length]);
    const toggle = ({ currentTarget }) => {
      currentTarget.ariaPressed = String(currentTarget.ariaPressed !== "true");
      this.filter();
    };
    const filters = [...counts, ["findings", this.tools.filter((tool) => tool.findings.length > 0).length]].filter(([, count]) => count > 0);
    fill(byID("filters"), filters.map(([name, count]) =>
      button([el("b", {}, `${count} `), name === "findings" ? "with findings" : name], toggle, { class: name, value: name, "aria-pressed": "false" })));
    for (const [name, count] of counts) if (count > 0) byID("breakdown").appendChild(el(`span.${name}`, {})).style.flexGrow = count;
  }
}
