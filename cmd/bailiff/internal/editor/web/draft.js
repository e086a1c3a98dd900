// The policy as it is being edited: its text, what can be undone, and what outlives a reload.

class Draft extends EventTarget {
  #undo = [];
  #redo = [];
  #typingIn;

  /** A file is {name, text, version}. The key says under what name the tab keeps the work. */
  constructor(file, key) {
    super();
    this.key = key;
    const kept = recall(key);
    this.#undo = kept?.undo ?? [];
    this.setFile(kept?.chosenFile ?? file);
    this.#show(kept?.state ?? this.#untouched());
  }

  get isChanged() {
    return this.text !== this.file.text;
  }

  /** Whether the work started from another version of the file. */
  get isStale() {
    return this.basis !== this.file.version;
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  get canRedo() {
    return this.#redo.length > 0;
  }

  setFile(file) {
    this.file = file;
    this.original = tryJson(file.text);
  }

  /** Applies a function to the document. Typing in one field is one step to undo. */
  edit(change, typingIn) {
    const doc = new JsonFile(this.text, this.original);
    change(doc);
    this.write(String(doc), typingIn);
  }

  write(text, typingIn) {
    this.#step({ text, basis: this.basis }, typingIn);
  }

  reset() {
    this.#step(this.#untouched());
  }

  undo() {
    this.#move(this.#undo, this.#redo);
  }

  redo() {
    this.#move(this.#redo, this.#undo);
  }

  /** Takes note that the work is now in the file, which holds the given text. */
  savedAs(file, text) {
    const current = this.text === text ? file.text : this.text;
    this.setFile(file);
    for (const state of [...this.#undo, ...this.#redo]) state.basis = file.version;
    this.#typingIn = undefined;
    this.#show({ text: current, basis: file.version });
  }

  #untouched() {
    return { text: this.file.text, basis: this.file.version };
  }

  #state() {
    return { text: this.text, basis: this.basis };
  }

  #step(state, typingIn) {
    const continues = typingIn && typingIn === this.#typingIn;
    if (!continues && state.text !== this.text) [this.#undo, this.#redo] = [[...this.#undo.slice(-99), this.#state()], []];
    if (!typingIn || state.text !== this.text) this.#typingIn = typingIn;
    this.#show(state, typingIn);
  }

  #move(from, to) {
    if (from.length === 0) return;
    to.push(this.#state());
    this.#typingIn = undefined;
    this.#show(from.pop());
  }

  #show(state, typingIn) {
    Object.assign(this, state, { doc: undefined, syntaxError: undefined });
    try {
      this.doc = new JsonFile(this.text, this.original);
    } catch (error) {
      this.syntaxError = error.message;
    }
    const chosenFile = this.file.isChosen ? this.file : undefined;
    this.isKept = keep(this.key, { state: this.isChanged ? state : undefined, undo: this.#undo.slice(-3), chosenFile });
    this.dispatchEvent(new CustomEvent("change", { detail: { typingIn } }));
  }
}

// The tab's storage can be full or turned off.
function keep(key, value) {
  try {
    sessionStorage.removeItem(key);
    sessionStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}
