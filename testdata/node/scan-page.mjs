// Uses the page of `bailiff scan --html` as a reviewer would, and prints what it saw as JSON.
import { pathToFileURL } from "node:url";
import { withEditor } from "./editor-browser.mjs";

const [chromium, file, downloadTo, otherPolicy, screenshots] = process.argv.slice(2);

await withEditor(chromium, pathToFileURL(file).href, screenshots, async ({ page, saw, row, press, shown, text, said, shoot, asPhone, overflow }) => {
  saw.initial = await text();
  await row("get_<b>note</b>").locator(".about summary").click();
  saw.description = await row("get_<b>note</b>").locator("pre").innerText();
  saw.injected = await page.locator("img, article h2 b, article script").count();
  saw.finding = await row("get_weather").locator(".finding").first().innerText();

  const choices = { update_product: "allow", run_report: "deny", tidy: "approve", create_refund: "hide" };
  for (const [tool, setting] of Object.entries(choices)) await row(tool).getByRole("radio", { name: setting }).check();
  const orders = row("list_orders");
  await orders.getByText("Limits and conditions").click();
  await press("+ Limit", orders);
  await page.keyboard.press("Control+a");
  await page.keyboard.type("-1");
  let downloads = 0;
  page.on("download", () => downloads++);
  await page.keyboard.press("Control+s");
  saw.invalid = await said(/Cannot save/);
  await orders.getByLabel("Maximum").fill("0");

  await press("2 execute");
  saw.filtered = await shown();
  await press("2 execute");
  await page.getByRole("searchbox").fill("REFUND create");
  saw.found = await shown();

  await page.getByRole("searchbox").fill("shelf");
  await page.getByText("Change the 300 tools shown").click();
  await press("approve");
  await page.getByLabel("Maximum for all shown").fill("7");
  await press("Limit all");
  await page.reload();
  saw.edited = await text();
  await page.evaluate(() => scrollTo(0, 0));
  await shoot("scan");
  await press("Copy");
  await said("Copied.");
  saw.copied = await page.evaluate(() => navigator.clipboard.readText());

  await asPhone();
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("scan-phone");
  saw.overflow = await overflow();
  await page.locator("article").last().scrollIntoViewIfNeeded();
  saw.downloadTop = (await page.locator("#save").boundingBox()).y;
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download")]);
  await download.saveAs(downloadTo);
  saw.downloads = downloads;

  await press("Reset");
  saw.afterReset = await text();
  await press("Undo");
  saw.afterUndo = await text();

  await page.locator("#chosen").setInputFiles(otherPolicy);
  await row("404").getByRole("radio", { name: "deny" }).check();
  saw.other = await text();
});
