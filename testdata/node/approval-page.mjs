// Uses the approval page as an approver would, and prints what it saw as JSON.
import { chromium } from "playwright-core";

const [executablePath, address, otherSite, refundID, hostileID, screenshots] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
try {
  const wide = { width: 1000, height: 700 };
  const page = await browser.newPage({ viewport: wide, httpCredentials: { username: "ada", password: "open sesame" } });
  page.setDefaultTimeout(120_000);
  const shoot = (name) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });
  const decide = async (card, name) => {
    await card.getByRole("button", { name }).click();
    return card.locator(".outcome p").innerText();
  };

  // A breach of the content security policy is logged; injected script would open a dialog.
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("dialog", (dialog) => (complaints.push(dialog.message()), dialog.dismiss()));

  await page.goto(address);
  await shoot("waiting");
  const refund = page.locator(`[id="${refundID}"]`);
  const hostile = page.locator(`[id="${hostileID}"]`);
  const saw = {
    refund: (await refund.locator("pre").innerText()).split("\n"),
    tool: await hostile.locator("h3").innerText(),
    arguments: await hostile.locator("pre").textContent(),
    escapes: await hostile.locator("bdi .escape, pre .escape").allInnerTexts(),
    injected: await hostile.locator("img, script, b, i").count(),
  };

  await refund.getByLabel("Note").fill("Checked with finance.");
  await refund.getByLabel("Note").press("Enter");
  saw.afterEnter = page.url();
  saw.approved = await decide(refund, "Approve");

  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 380, height: 700 });
  saw.overflow = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  await shoot("narrow");
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(wide);

  saw.denied = await decide(hostile, "Deny");
  await shoot("decided");
  saw.complaints = [...complaints];

  // Another origin frames the page and posts a decision, with the approver signed in.
  await page.goto(otherSite);
  saw.framed = await page.frameLocator("iframe").locator("article").count();
  const [forged] = await Promise.all([page.waitForResponse(address), page.getByRole("button").click()]);
  saw.forgedStatus = forged.status();
  console.log(JSON.stringify(saw));
} finally {
  await browser.close();
}
