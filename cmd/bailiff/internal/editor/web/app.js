// The page as a whole: the toolbar, the keys, and the check after each edit.

const checkDelay = 150; // milliseconds after the last keystroke

class App {
  #timer;
  #turn = 0;

  constructor(storage, { file, tools, findings, key }) {
    this.storage = storage;
    this.draft = new Draft(file, key);
    this.list = new ToolList(this.draft, tools);
    this.trial = storage instanceof Served ? new Trial(storage, this.draft, tools) : undefined;
    fill(byID("server-findings"), findings.map(findingNote));
    byID("no-tools").hidden = tools.length > 0 || !this.trial;
    this.#listen();
    this.#update();
  }

  #listen() {
    const { draft } = this;
    draft.addEventListener("change", ({ detail }) => this.#update(detail.typingIn));
    const commands = { save: () => this.#save(), undo: () => draft.undo(), redo: () => draft.redo(), reset: () => this.#reset(), copy: () => this.#copy(), open: () => byID("chosen").click() };
    for (const [id, command] of Object.entries(commands)) byID(id)?.addEventListener("click", command);
    for (const tab of byID("tabs").children) tab.addEventListener("click", () => showPanel(tab.value));
    byID("chosen")?.addEventListener("change", ({ target }) => this.#open(target));
    byID("text").addEventListener("input", ({ target }) => draft.write(draft.file.text.includes("\r\n") ? target.value.replaceAll("\n", "\r\n") : target.value, "text"));
    addEventListener("focus", () => this.#checkSoon());
    addEventListener("beforeunload", (event) => draft.isChanged && !draft.isKept && event.preventDefault());
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("textarea, input:not([type=radio], [type=checkbox])");
      const keys = `${event.ctrlKey || event.metaKey ? "ctrl+" : ""}${event.shiftKey && event.key !== "/" ? "shift+" : ""}${event.key?.toLowerCase()}`;
      const findTool = () => (showPanel("tools"), byID("search").focus());
      const command = { "ctrl+s": commands.save, ...(!isTyping && { "ctrl+z": commands.undo, "ctrl+shift+z": commands.redo, "/": findTool }) }[keys];
      if (!command) return;
      event.preventDefault();
      if (!byID("confirm").open) command();
    });
  }

  #update(typingIn) {
    const { draft } = this;
    this.list.update(typingIn);
    if (typingIn !== "text") byID("text").value = draft.text;
    [byID("undo").disabled, byID("redo").disabled, byID("reset").disabled] = [!draft.canUndo, !draft.canRedo, !draft.isChanged];
    fill(byID("file"), draft.file.name);
    document.title = `${draft.isChanged ? "• " : ""}${visible(draft.file.name)} · Bailiff`;
    this.notice = undefined;
    this.#checkSoon();
  }

  #checkSoon() {
    clearTimeout(this.#timer);
    this.#turn++;
    document.body.ariaBusy = "true";
    this.#timer = setTimeout(() => this.#check().catch(complain), checkDelay);
  }

  /** Checks the draft and shows the result. It returns nothing if the draft has changed meanwhile. */
  async #check() {
    clearTimeout(this.#timer);
    const { draft } = this;
    const turn = ++this.#turn;
    const subjects = draft.doc ? subjectsOf(draft.doc, this.list.tools).filter(({ path }) => path) : [];
    const checked = await this.storage.check(draft, subjects);
    if (turn !== this.#turn) return undefined;
    if (checked.file.version !== draft.file.version) {
      const hadWork = draft.isChanged;
      draft.setFile(checked.file);
      if (!hadWork && draft.original) return draft.reset();
      byID("reset").disabled = !draft.isChanged;
    }
    checked.faults.push(...subjects.flatMap((subject) => mismatches(draft.doc, subject)));
    this.#showProblems([...checked.faults, ...checked.warnings]);
    showChanges(checked);
    this.#showStatus(checked);
    this.trial?.repeat();
    document.body.ariaBusy = null;
    return checked;
  }

  #showStatus({ faults, comparison }) {
    const { draft } = this;
    byID("save").ariaDisabled = String(faults.length > 0);
    if (faults.length > 0) say(`Cannot save: ${faults[0].message}${faults.length > 1 ? ` (and ${faults.length - 1} more)` : ""}`, "fault");
    else if (this.notice) say(...this.notice);
    else if (draft.isStale && this.trial) say("The file has changed on disk since you opened it.", "warning");
    else say(draft.isChanged ? `Unsaved changes${comparison ? `: ${comparison.verdict}` : ""}` : "No changes");
  }

  #showProblems(problems) {
    this.list.showProblems(problems);
    fill(byID("problem-count"), problems.length > 0 && String(problems.length)).className = problems.some(({ check }) => !check) ? "badge destructive" : "badge execute";
    const item = (problem) => el(problem.check ? "li.warning" : "li.fault", {},
      button(this.list.rowAt(problem.pointer)?.subject.label ?? (problem.line ? `Line ${problem.line}` : problem.pointer), () => this.#goTo(problem), { class: "link" }),
      ` ${problem.message}`, problem.check && el("span.quiet", {}, ` [${problem.check}]`));
    fill(byID("problem-list"), problems.length > 0 ? problems.map(item) : el("li.quiet", {}, "No problems found."));
  }

  #goTo({ pointer, line = 1 }) {
    const row = this.draft.doc && this.list.rowAt(pointer);
    showPanel(row ? "tools" : "source");
    if (row) return this.list.reveal(row, pointer);
    const start = byID("text").value.split("\n", line - 1).reduce((length, text) => length + text.length + 1, 0);
    byID("text").setSelectionRange(start, start);
    return byID("text").focus();
  }

  /** Checks the draft, and hands it to `deliver` unless it has a fault. */
  async #ifValid(deliver) {
    try {
      let checked;
      while (!checked) checked = await this.#check();
      if (checked.faults.length > 0) return this.#goTo(checked.faults[0]);
      return this.#tell(await deliver(checked));
    } catch (error) {
      return this.#tell(error.message, "fault");
    }
  }

  /** Says something that stands until the next edit. */
  #tell(...notice) {
    this.notice = notice;
    say(...notice);
  }

  async #save() {
    if (this.isSaving) return;
    this.isSaving = true;
    await this.#ifValid((checked) => this.storage.save(this.draft, checked));
    this.isSaving = false;
  }

  /** Where the text can be edited it can be copied too, even if nothing is left to check it. */
  #copy() {
    const copy = () => navigator.clipboard.writeText(this.draft.text).then(() => "Copied.", () => {
      showPanel("source");
      byID("text").select();
      return "The browser would not copy. The policy is selected: copy it with the keyboard.";
    });
    return this.trial ? copy().then(say) : this.#ifValid(copy);
  }

  #reset() {
    this.draft.reset();
    this.#tell("Reset. Undo brings your work back.");
    byID("undo").focus();
  }

  async #open(input) {
    try {
      this.draft.setFile(await this.storage.read(input.files[0]));
      this.draft.reset();
    } catch (error) {
      this.#tell(error.message, "fault");
    }
    input.value = "";
  }
}

function say(text, tone = "") {
  fill(byID("status"), text).className = tone;
}

function complain(error) {
  say(error.message, "fault");
  document.body.ariaBusy = null;
}

addEventListener("error", ({ error }) => error && complain(error));
showPanel(byID("tabs").firstElementChild.offsetParent === null ? "changes" : "tools");
const storage = byID("data") ? new Offline() : new Served();
Promise.resolve(storage.open()).then((opened) => new App(storage, opened)).catch(complain);
