// Uses the page of `bailiff scan --html` as a reviewer would, and prints what it saw as JSON.
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, file, downloadTo, screenshots] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, permissions: ["clipboard-read", "clipboard-write"] });
  page.setDefaultTimeout(120_000);
  const address = pathToFileURL(file).href;
  const shoot = (name) => screenshots && page.screenshot({ path: `${screenshots}/${name}.png`, fullPage: true });
  const row = (name) => page.locator("article", { has: page.getByRole("heading", { name, exact: true }) });
  const press = (name) => page.getByRole("button", { name }).click();
  const shown = () => page.locator("article:visible h2").allInnerTexts();
  const policy = () => page.locator("#policy").textContent();

  // A breach of the content security policy is logged; injected script would open a dialog.
  const saw = { complaints: [] };
  page.on("console", (message) => saw.complaints.push(message.text()));
  page.on("pageerror", (error) => saw.complaints.push(error.message));
  page.on("dialog", (dialog) => (saw.complaints.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url() === address || saw.complaints.push(request.url()));

  await page.goto(address);
  saw.initial = await policy();
  await row("get_<b>note</b>").locator("summary").click();
  saw.description = await row("get_<b>note</b>").locator("pre").innerText();
  saw.injected = await page.locator("img, article b, article script").count();
  await shoot("wide");

  const choices = { list_orders: "limit", update_product: "allow", run_report: "deny", tidy: "approve", create_refund: "hide" };
  for (const [tool, setting] of Object.entries(choices)) await row(tool).getByRole("radio", { name: setting }).check();
  await row("list_orders").getByRole("spinbutton").fill("7");
  await row("call_tool").getByRole("spinbutton").fill("-1");

  await press("execute");
  saw.filtered = await shown();
  await press("execute");
  await page.getByRole("searchbox").fill("REFUND");
  saw.found = await shown();

  saw.edited = await policy();
  await press("Copy");
  await page.getByText("Copied.").waitFor();
  saw.copied = await page.evaluate(() => navigator.clipboard.readText());
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
  await download.saveAs(downloadTo);
  await press("Reset");
  saw.afterReset = await policy();

  await page.getByRole("searchbox").fill("");
  await page.setViewportSize({ width: 380, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  saw.overflow = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  await shoot("narrow");
  console.log(JSON.stringify(saw));
} finally {
  await browser.close();
}
