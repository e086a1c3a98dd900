// Signs in to the command's approval page in each way that a browser can, and prints what it saw as JSON.
import { chromium } from "playwright-core";

const [executablePath, link, token, screenshots] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--no-proxy-server", "--disable-background-networking", "--host-resolver-rules=MAP approvals.test 127.0.0.1"],
});
const phone = { width: 380, height: 700 };
const desktop = { width: 1000, height: 700 };
const saw = { approvers: [], complaints: [], cookies: 0 };

// httpCredentials stands for what the person types into the dialog.
async function open(address, username, options) {
  const page = await browser.newPage({ httpCredentials: username && { username, password: token }, ...options });
  page.setDefaultTimeout(60_000);
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && saw.complaints.push(message.text()));
  page.on("pageerror", (error) => saw.complaints.push(error.message));
  await page.goto(address, { waitUntil: "commit" });
  return page;
}

async function arrive(page) {
  await page.getByRole("link", { name: "All requests" }).click(); // The link led to its request.
  await page.getByRole("heading", { name: "Waiting" }).waitFor();
  saw.approvers.push(await page.locator("header b").innerText());
  saw.cookies += (await page.context().cookies()).length;
}

try {
  // Over plain HTTP, a browser says less about itself to a host that is not loopback.
  const plain = await open(link.replace("127.0.0.1", "approvals.test"), "ada", { viewport: desktop, javaScriptEnabled: false });
  // This one comes from a bookmark.
  const small = await open(`${link}&sign-in`, "Zoë", { viewport: phone, colorScheme: "dark" });
  saw.hints = [];
  for (const [name, page] of Object.entries({ plain, small })) {
    saw.hints.push(await page.locator("dd").last().innerText());
    if (screenshots) await page.screenshot({ path: `${screenshots}/sign-in-${name}.png` });
    await page.getByRole("link", { name: "Sign in" }).click();
    await arrive(page);
  }
  await arrive(await open(link, "grace", { viewport: desktop }));
  await arrive(await open(link.replace("//", `//erin:${token}@`), undefined, { viewport: desktop }));

  await Promise.all([plain.waitForEvent("load"), plain.getByRole("button", { name: "Approve" }).click()]);
  console.log(JSON.stringify(saw));
} finally {
  await browser.close();
}
