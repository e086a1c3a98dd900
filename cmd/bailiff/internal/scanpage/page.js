"use strict";
const { head, rules } = JSON.parse(document.getElementById("data").textContent);
const byID = (id) => document.getElementById(id);
const rows = [...document.querySelectorAll("article")];
const ruledRows = rows.filter((row) => row.dataset.rule >= 0).sort((a, b) => a.dataset.rule - b.dataset.rule);
const filters = [...document.querySelectorAll(".filters button")];
const actions = { approve: "require_approval", deny: "deny", hide: "hide" };

const settingOf = (row) => row.querySelector(":checked").value;

function ruleOf(row) {
  const { name, rule: { description, reason, pin, forwards } } = rules[row.dataset.rule];
  const setting = settingOf(row);
  const rate = row.querySelector(".rate input");
  const max = Number(rate.validity.valid ? rate.value : rate.defaultValue);
  return [name, {
    description,
    action: actions[setting],
    reason: setting === "approve" ? reason : undefined,
    pin,
    limits: setting === "limit" ? [{ counter: `${name}_rate`, max, window: "minute", scope: "grant" }] : undefined,
    forwards,
  }];
}

// Characters that cannot be seen are escaped, so that the text reads as it acts.
function policyText() {
  const text = JSON.stringify({ ...head, tools: Object.fromEntries(ruledRows.map(ruleOf)) }, null, 2);
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[^\P{C}\n]|[\u2028\u2029]/gu, (char) => char.split("").map(escape).join("")) + "\n";
}

function showPolicy() {
  const counts = { allow: 0, limit: 0, approve: 0, deny: 0, hide: 0 };
  for (const row of ruledRows) {
    counts[settingOf(row)]++;
    row.querySelector(".rate").hidden = settingOf(row) !== "limit";
  }
  byID("policy").textContent = policyText();
  byID("status").textContent = Object.entries(counts).map(([setting, n]) => `${n} ${setting}`).join(" · ");
}

function showRows() {
  const chosen = filters.filter((button) => button.ariaPressed === "true").map((button) => button.dataset.category);
  const wanted = byID("search").value.trim().toLowerCase();
  for (const row of rows) {
    const name = row.querySelector("h2").textContent.toLowerCase();
    row.hidden = !name.includes(wanted) || (chosen.length > 0 && !chosen.includes(row.dataset.category));
  }
  byID("none").hidden = rows.some((row) => !row.hidden);
}

for (const part of document.querySelectorAll(".bar span")) part.style.flexGrow = part.dataset.count;
for (const button of filters) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    showRows();
  });
}
byID("search").addEventListener("input", showRows);
document.querySelector("main").addEventListener("input", showPolicy);

byID("reset").addEventListener("click", () => {
  for (const input of document.querySelectorAll(".settings input")) input.checked = input.defaultChecked;
  for (const input of document.querySelectorAll(".rate input")) input.value = input.defaultValue;
  showPolicy();
});

byID("copy").addEventListener("click", async () => {
  try {
    await navigator.clipboard.writeText(policyText());
    byID("status").textContent = "Copied.";
  } catch {
    getSelection().selectAllChildren(byID("policy"));
    byID("status").textContent = "The browser would not copy. The policy is selected: copy it with the keyboard.";
  }
});

byID("download").addEventListener("click", () => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([policyText()], { type: "application/json" }));
  link.download = "policy.json";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
});

showPolicy();
showRows();
