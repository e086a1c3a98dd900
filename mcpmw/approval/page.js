// Keeps the page current. The server renders everything, and this moves its
// elements in. No card is moved, resized or replaced while it can be seen.
const address = location.origin + location.pathname;
const byID = (id, root = document) => root.getElementById(id);
const cards = () => [...document.querySelectorAll("article")];
const settledCards = () => cards().filter((card) => card.querySelector(".outcome"));
const main = document.querySelector("main");
const waiting = byID("waiting");
const maxCards = 150;

let problem = "";
let outage = "";
let problemTimer;
const say = () => (byID("message").textContent = problem || outage);

async function send(query, options) {
  const response = await fetch(address + query, { redirect: "manual", signal: AbortSignal.timeout(20_000), ...options });
  if (options && response.type === "opaqueredirect") return null;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(page.querySelector("[role=alert]")?.textContent ?? "Reload the page.");
  return page;
}

function replace(old, fresh) {
  if (fresh && !old.isEqualNode(fresh)) old.replaceWith(fresh);
}

function merge(page) {
  document.title = page.title;
  // A page that got shorter would scroll.
  main.style.minHeight = `${main.offsetHeight}px`;
  for (const outcome of page.querySelectorAll(".outcome")) {
    const card = byID(outcome.dataset.of);
    const old = card?.querySelector(".outcome");
    if (old) replace(old, outcome);
    else card?.querySelector("footer").append(outcome);
    if (card) card.querySelector(".age").style.visibility = "hidden";
  }
  for (const fresh of page.querySelectorAll("article")) {
    const card = byID(fresh.id);
    if (card) replace(card.querySelector(".age"), fresh.querySelector(".age"));
    else if (cards().length < maxCards) waiting?.append(fresh);
  }
  if (!waiting) return;
  for (const id of ["count", "recent"]) replace(byID(id), byID(id, page));
  if (document.hidden) clear();
  byID("clear").hidden = settledCards().length === 0;
}

function clear() {
  for (const card of settledCards()) card.remove();
  main.style.minHeight = "";
  byID("clear").hidden = true;
}

let asked = 0;
let merged = 0;
async function refresh() {
  const turn = ++asked;
  try {
    const page = await send(`?${new URLSearchParams(cards().map((card) => ["shown", card.id]))}`);
    if (turn < merged) return;
    merged = turn;
    merge(page);
    outage = "";
  } catch (error) {
    outage = `This page is out of date. ${error.message}`;
    document.title = "(?) Approvals";
  }
  say();
}

const sending = new Set();
document.addEventListener("submit", async (event) => {
  if (event.submitter.name !== "answer") return;
  event.preventDefault();
  const card = event.submitter.closest("article");
  if (sending.has(card)) return;
  sending.add(card);
  clearTimeout(problemTimer);
  problem = "";
  try {
    const note = card.querySelector("input")?.value ?? "";
    await send("", { method: "POST", body: new URLSearchParams({ id: card.id, answer: event.submitter.value, note }) });
  } catch (error) {
    problem = error.message;
    problemTimer = setTimeout(() => ((problem = ""), say()), 15_000);
  }
  await refresh();
  sending.delete(card);
});

byID("clear")?.addEventListener("click", (event) => {
  event.preventDefault();
  clear();
  // The cards have moved up, so their buttons arrive anew.
  const buttons = [...document.querySelectorAll("button")];
  for (const button of buttons) button.style.animation = "none";
  main.getBoundingClientRect();
  for (const button of buttons) button.style.animation = "";
});
document.addEventListener("visibilitychange", refresh);

// A queue that is slow to list is asked less often.
for (let took = 0; ; ) {
  await new Promise((resolve) => setTimeout(resolve, Math.min(2000 + 4 * took, 15_000)));
  const start = performance.now();
  await refresh();
  took = performance.now() - start;
}
