// Works an open approval page while agents call and others decide, and prints what it saw as JSON.
import { chromium } from "playwright-core";

const [executablePath, site, gapStep, screenshots] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const saw = { doubleClicks: [] };

// Each bank has a guard and a queue of its own.
const pay = async (bank, amount) => (await fetch(`${site}/${bank}/pay?amount=${amount}`)).text();
const open = async (username, options) => {
  const page = await browser.newPage({ viewport: { width: 1000, height: 900 }, httpCredentials: { username, password: "x" }, ...options });
  page.setDefaultTimeout(60_000);
  return page;
};
const shoot = (page, name) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });
const button = (within, name) => within.getByRole("button", { name });
const card = (page, amount) => page.locator("article", { hasText: `"amount": ${amount}` });

async function doubleClicks(javaScriptEnabled) {
  const page = await open("ada", { javaScriptEnabled });
  for (let gap = 0; gap <= 600; gap += Number(gapStep)) {
    const bank = `${javaScriptEnabled ? "scripts" : "plain"}-${gap}`;
    for (const amount of [1, 2, 3]) await pay(bank, amount);
    await page.goto(`${site}/${bank}/`);
    // Without scripts, a note in another request changes how the answer comes back.
    if (gap % 200) await page.getByLabel("Note").nth(1).fill("Half typed");
    await page.evaluate(() => scrollTo(0, 0));
    const box = await button(page, "Approve").first().boundingBox();
    const click = (clickCount) => page.mouse.down({ clickCount }).then(() => page.mouse.up({ clickCount }));
    await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2);
    while (await page.evaluate(() => document.getAnimations().length)) await page.waitForTimeout(50);
    await click(1);
    await page.waitForTimeout(gap);
    await click(2);
    await page.locator(".outcome").first().waitFor();
    saw.doubleClicks.push(bank);
  }
}

async function together() {
  const ada = await open("ada", { viewport: { width: 380, height: 700 } });
  const grace = await open("grace");
  saw.complaints = [];
  ada.on("console", (message) => saw.complaints.push(message.text()));
  ada.on("pageerror", (error) => saw.complaints.push(error.message));
  const places = () => ada.locator("article .approve").evaluateAll((all) => all.slice(0, 3).map((b) => b.getBoundingClientRect().top + scrollY).join());

  await ada.goto(`${site}/live/`);
  saw.titles = [await ada.title()];
  await shoot(ada, "empty");
  for (const amount of [1, 2, 3]) await pay("live", amount);
  await ada.locator("article").nth(2).waitFor();
  saw.titles.push(await ada.title());
  const before = await places();

  await card(ada, 3).getByLabel("Note").fill("Half typed");
  await button(card(ada, 1), "Approve").click();
  await button(card(ada, 1), "Withdraw").click();
  await card(ada, 1).getByText("withdrawn").waitFor();
  saw.afterWithdrawal = await pay("live", 1);
  await ada.locator("article").nth(3).waitFor();

  // Grace's page has not heard of Ada's verdict when she clicks.
  await grace.goto(`${site}/live/`);
  const released = {};
  released.promise = new Promise((resolve) => (released.resolve = resolve));
  await grace.route(/shown=/, (route) => released.promise.then(() => route.continue()));
  await card(ada, 2).getByLabel("Note").fill("Only this once.");
  await button(card(ada, 2), "Approve").click();
  await button(card(ada, 2), "Withdraw").waitFor();
  await Promise.all([grace.waitForResponse((r) => r.status() === 409), button(card(grace, 2), "Deny").click()]);
  released.resolve();
  await grace.getByRole("status").waitFor();
  saw.loser = await grace.getByRole("status").innerText();
  await shoot(grace, "race");

  saw.afterApproval = await pay("live", 2);
  await card(ada, 2).getByText("the call ran").waitFor();
  saw.recent = await ada.locator("#recent li p:first-child").allInnerTexts();
  saw.moved = before !== (await places());
  await shoot(ada, "phone");

  saw.clickableOnArrival = await ada.evaluate(() => {
    document.getElementById("clear").click();
    const approve = document.querySelector(".approve");
    approve.scrollIntoView({ block: "center" });
    const box = approve.getBoundingClientRect();
    return document.elementFromPoint(box.x + 9, box.y + 9) === approve;
  });
  saw.cardsLeft = await ada.locator("article").count();
  saw.note = await card(ada, 3).getByLabel("Note").inputValue();
}

async function withoutScripts() {
  const page = await open("ada", { javaScriptEnabled: false, viewport: { width: 380, height: 700 } });
  const addresses = [];
  page.on("request", (request) => addresses.push(request.url()));
  const press = (within, name) => Promise.all([page.waitForEvent("load"), button(within, name).click()]);
  const note = (amount) => card(page, amount).getByLabel("Note");
  for (const amount of [1, 2, 3, 4]) await pay("notes", amount);
  await page.goto(`${site}/notes/`);
  for (const [amount, text] of [[1, "Private one"], [2, "Private two"], [4, `Private "><b>&amp; four `]]) {
    await note(amount).fill(text);
    await note(amount).press("Enter");
  }

  await press(card(page, 2), "Approve");
  await shoot(page, "plain-decided");
  await press(page, "Withdraw");
  await press(page, "All requests");
  await pay("notes", 5);
  await press(page, "Refresh");

  const lost = await card(page, 3).getAttribute("id");
  await fetch(`${site}/notes/api/requests/${lost}/deny`, { method: "POST", headers: { "Content-Type": "application/json", Authorization: `Basic ${btoa("grace:x")}` } });
  await press(card(page, 3), "Approve");
  saw.plainLoser = await page.getByRole("alert").innerText();
  await shoot(page, "plain-lost");
  await press(page, "All requests");
  await shoot(page, "plain-list");
  saw.plainNotes = await page.getByLabel("Note").evaluateAll((all) => all.map((input) => input.value));
  saw.notesInAddresses = addresses.some((address) => address.includes("Private"));
}

try {
  await Promise.all([doubleClicks(true), doubleClicks(false), together(), withoutScripts()]);
  console.log(JSON.stringify(saw));
} finally {
  await browser.close();
}
