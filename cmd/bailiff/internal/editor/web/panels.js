// The panels beside the list, and the one of them that shows what has changed.

const maxDiffLines = 2000; // more would slow the typing

/** A wide page always shows the tools, so there they leave the panel beside them as it is. */
function showPanel(id) {
  if (id === "tools" && byID("tabs").firstElementChild.offsetParent === null) return;
  for (const tab of byID("tabs").children) tab.ariaPressed = String(tab.value === id);
  document.body.dataset.panel = id;
}

function showChanges({ file, output, comparison }) {
  const lines = diffLines(file.source, output);
  const count = (wanted) => lines.filter(([mark]) => mark === wanted).length;
  const near = nearChanges(lines);
  const shown = near.length > maxDiffLines ? [...near.slice(0, maxDiffLines), ["…", `and ${near.length - maxDiffLines} more lines`]] : near;
  const isSame = count("+") + count("-") === 0;
  fill(byID("change-count"), !isSame && `+${count("+")} −${count("-")}`);
  fill(byID("comparison"), isSame ? el("p.quiet", {}, `No changes to ${file.name}.`) : comparison && describeComparison(comparison));
  fill(byID("diff"), isSame ? el("span.gap", {}, file.source.replace(/\r\n?/g, "\n")) : shown.map(diffLine));
}

/** A line that wraps goes on under its own indentation. */
function diffLine([mark, line]) {
  const element = el({ "+": "ins", "-": "del", " ": "span", "…": "span.gap" }[mark], {}, `${mark} ${line}`);
  element.style.setProperty("--hang", `${Math.min(line.search(/\S|$/), 16) + 4}ch`);
  return element;
}

function describeComparison({ verdict, meaning, changes }) {
  const tones = { same: "write", stricter: "read", looser: "destructive", unknown: "execute" };
  const item = ({ direction, text, example }) => el(`li.${tones[direction]}`, {}, el("span.tag", {}, direction), ` ${text}`, example && el("code", {}, example));
  return [el(`p.verdict.${tones[verdict]}`, {}, el("b", {}, verdict), ` ${meaning}`), el("ul.changes", {}, (changes ?? []).map(item))];
}
