// Where the policy comes from and goes to. A served page has the engine and the
// file behind it; the page that a scan writes has only itself.
//
// check() gives {file, output, faults, warnings}, where output is what saving would
// write. save() is given a check that found no fault, and returns what to tell the user.

class Served {
  /** The token comes in the fragment, which no request or Referer carries, and leaves the address at once. */
  constructor() {
    this.token = location.hash.slice(1) || recall("token");
    if (keep("token", this.token)) history.replaceState(null, "", location.pathname);
    addEventListener("hashchange", () => location.reload());
  }

  async ask(route, request = {}) {
    const response = await fetch(route, { method: "POST", headers: { Authorization: `Bearer ${this.token}` }, body: JSON.stringify(request) })
      .catch(() => Promise.reject(new Error("bailiff edit does not answer. Is it still running? Copy keeps your work.")));
    if (!response.ok) throw new Error((await response.text()).trim());
    return response.json();
  }

  open() {
    return this.ask("open");
  }

  check(draft) {
    return this.ask("check", { text: draft.text });
  }

  async save(draft, { file, lost_comments: lost }) {
    const { text } = draft;
    const changed = el("p", {}, "Saving would undo that change. Changes shows what you would overwrite, and Reset loads the file as it is now.");
    if (draft.isStale && !(await confirmLoss(`${file.name} has changed on disk since you opened it`, changed, "Overwrite"))) return "Not saved.";
    if (lost.length > 0 && !(await confirmLoss(`Saving would lose ${plural(lost.length, "comment")}`, el("pre", {}, lost.join("\n")), "Save without them"))) return "Not saved.";
    draft.savedAs(await this.ask("save", { text, version: file.version, lose_comments: lost.length > 0 }), text);
    return `Saved ${file.name}.`;
  }
}

class Offline {
  open() {
    const opened = JSON.parse(byID("data").textContent);
    return { ...opened, key: `${location.pathname} ${opened.file.version}` };
  }

  check({ doc, file, text }, subjects) {
    return { file, output: text, faults: subjects.flatMap((subject) => formFaults(doc, subject)), warnings: [] };
  }

  async save({ file, text }) {
    const name = file.name.replace(/\.ya?ml$/i, ".json");
    const loss = el("p", {}, `The download has every rule of ${file.name}, but none of its comments. To change the YAML itself, run: bailiff edit ${file.name}`);
    if (name !== file.name && !(await confirmLoss("This page writes JSON", loss, "Download JSON"))) return "Not downloaded.";
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return `Downloaded ${name}.`;
  }

  /** Reads a policy that the user chose. */
  async read(chosen) {
    if (chosen.size > 16 << 20) throw new Error(`${chosen.name} is over 16 MiB, so it is not a policy.`);
    const reader = new FileReader();
    await new Promise((resolve) => Object.assign(reader, { onloadend: resolve }).readAsText(chosen));
    const text = reader.result ?? "";
    if (text.includes("\uFFFD")) throw new Error(`${chosen.name} is not in UTF-8.`);
    if (!tryJson(text)?.get("version")) throw new Error(`${chosen.name} is not a policy in JSON. For YAML, or to mend it, run: bailiff edit ${chosen.name}`);
    return { name: chosen.name, text, source: text, version: "", isChosen: true };
  }
}
