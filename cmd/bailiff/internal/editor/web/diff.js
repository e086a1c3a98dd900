// The difference between two texts, by Myers' method.

const maxEdits = 4000; // the memory needed grows with its square

/** Returns every line of both texts as [mark, line], where mark is " ", "-" or "+". */
function diffLines(before, after) {
  const [a, b] = [before, after].map((text) => text.split(/\r\n?|\n/));
  // furthest[d][i] is how many lines of a are used up after d edits, i of them removals.
  const furthest = [];
  const removes = (d, i) => i === d || (i > 0 && furthest[d - 1][i - 1] >= furthest[d - 1][i]);
  const start = (d, i) => (d === 0 ? 0 : removes(d, i) ? furthest[d - 1][i - 1] + 1 : furthest[d - 1][i]);

  const retrace = (d, i) => {
    const lines = [];
    for (; d >= 0; d--) {
      const x = start(d, i);
      for (let same = furthest[d][i]; same > x; same--) lines.push([" ", a[same - 1]]);
      if (d === 0) break;
      const removed = removes(d, i);
      lines.push(removed ? ["-", a[x - 1]] : ["+", b[x + d - 2 * i - 1]]);
      if (removed) i--;
    }
    return lines.reverse();
  };

  for (let d = 0; d <= maxEdits; d++) {
    furthest.push(new Int32Array(d + 1));
    for (let i = 0; i <= d; i++) {
      let x = start(d, i);
      const shift = d - 2 * i;
      while (x < a.length && a[x] === b[x + shift]) x++;
      furthest[d][i] = x;
      if (x === a.length && x + shift === b.length) return retrace(d, i);
    }
  }
  return [...a.map((line) => ["-", line]), ...b.map((line) => ["+", line])];
}

/** Keeps the changed lines and those near them. A run of others becomes "…" and the names that enclose what follows. */
function nearChanges(lines, context = 3) {
  const isNear = (i) => lines.slice(Math.max(i - context, 0), i + context + 1).some(([mark]) => mark !== " ");
  const kept = [];
  let enclosing = [];
  for (const [i, [mark, line]] of lines.entries()) {
    const indent = line.search(/\S/);
    if (indent >= 0) enclosing = enclosing.filter((outer) => outer.indent < indent);
    if (isNear(i) && i > 0 && !isNear(i - 1)) kept.push(["…", enclosing.map(({ name }) => name).join(" › ")]);
    if (isNear(i)) kept.push([mark, line]);
    const name = /^\s*"?([^"#:]+)"?:/.exec(line)?.[1];
    if (name) enclosing.push({ indent, name });
  }
  return isNear(lines.length - 1) ? kept : [...kept, ["…", ""]];
}
