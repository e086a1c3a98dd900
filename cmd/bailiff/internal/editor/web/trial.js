// Trying a call against the draft. Nothing runs, and nothing is charged.

class Trial {
  #turn = 0;

  constructor(served, draft, tools) {
    Object.assign(this, { served, draft, fields: byID("trial").elements });
    fill(byID("tool-names"), tools.map(({ name }) => el("option", { value: name })));
    this.fields.tool.addEventListener("input", () => {
      const tool = tools.find(({ name }) => name === this.fields.tool.value);
      if (tool && [this.suggested, ""].includes(this.fields.arguments.value)) this.fields.arguments.value = this.suggested = blankArguments(tool);
    });
    byID("trial").addEventListener("submit", (event) => {
      event.preventDefault();
      this.call = Object.fromEntries(new FormData(event.target));
      this.repeat();
    });
  }

  /** Tries the last call again, so that its answer follows the edits. */
  async repeat() {
    if (!this.call) return;
    const turn = ++this.#turn;
    const shown = await this.served.ask("try", { ...this.call, text: this.draft.text }).then(describeTrial, (error) => el("p.fault", {}, error.message));
    if (turn === this.#turn) fill(byID("outcome"), shown);
  }
}

function describeTrial({ allowed, code, reason, trace }) {
  const [tone, verdict] = allowed ? ["read", "Allowed"] : code === "approval_required" ? ["execute", "Held for approval"] : ["destructive", "Refused"];
  return [el(`p.verdict.${tone}`, {}, el("b", {}, verdict), reason && ` ${reason}`), el("pre", {}, trace)];
}

function blankArguments(tool) {
  const blanks = { number: "0", boolean: "false", array: "[]", object: "{}" };
  const members = tool.arguments.filter(({ name, required }) => name && required).map(({ name, kind, values }) => `${quote(name)}: ${values?.[0] ?? blanks[kind] ?? '""'}`);
  return `{${members.join(", ")}}`;
}
