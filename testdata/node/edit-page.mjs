// Uses `bailiff edit` on a policy in JSON and then on one in YAML, and prints what it saw as JSON.
import { appendFileSync, readFileSync } from "node:fs";
import { withEditor } from "./editor-browser.mjs";

const [chromium, address, file, yamlAddress, yamlFile, screenshots] = process.argv.slice(2);
const onDisk = (path = file) => readFileSync(path, "utf8");

await withEditor(chromium, address, screenshots, async ({ page, saw, row, press, text, textOf, said, shoot, asPhone, overflow }) => {
  saw.opened = await text();
  saw.address = page.url();

  const refund = row("create_refund");
  await refund.getByText("Limits and conditions").click();
  await refund.getByRole("radio", { name: "approve" }).check();
  await refund.getByLabel("Reason").pressSequentially("Moves money.");
  await press("+ Refuse if", refund);
  const refusal = refund.getByRole("group", { name: "Refuse if" });
  await refusal.getByLabel("Argument").selectOption("args.amount");

  // A value that is missing or of the wrong kind blocks saving.
  await page.keyboard.press("Control+s");
  saw.withoutValue = await said(/Cannot save/);
  await refusal.getByLabel("Value").fill("lots");
  await page.keyboard.press("Control+s");
  saw.marked = await refund.locator("[aria-invalid]").getAttribute("aria-label");
  await shoot("edit-invalid");
  saw.whileInvalid = onDisk();
  await refusal.getByLabel("Value").fill("500.10");
  await refund.getByLabel("Maximum").fill("");
  await refund.getByLabel("Maximum").pressSequentially("5");
  await refund.getByLabel("Window").fill("15m");
  saw.diff = await textOf("#diff");
  saw.comparison = await textOf("#comparison");
  await page.evaluate(() => scrollTo(0, 0));
  await shoot("edit");

  await press("Try");
  await page.getByLabel("Tool", { exact: true }).fill("create_refund");
  saw.suggested = await page.getByLabel("Arguments").inputValue();
  await page.getByLabel("Arguments").fill('{"order": "A1", "amount": 900, "currency": "eur"}');
  await press("Try the call");
  await page.locator("#outcome b", { hasText: "Refused" }).waitFor();
  await shoot("edit-try");
  await refusal.getByLabel("Value").fill("900.10");
  await page.locator("#outcome b", { hasText: "Held for approval" }).waitFor();

  // Work outlives a reload, and so does the way back from Reset.
  await page.reload();
  saw.reloaded = await text();
  await press("Reset");
  saw.afterReset = await text();
  await page.reload();
  await text();
  await press("Undo");
  await page.keyboard.press("Control+s");
  await said(/^Saved/);
  saw.saved = onDisk();

  // Another program's change is not overwritten unasked.
  await asPhone();
  await row("list_orders").getByRole("radio", { name: "deny" }).check();
  await refund.getByText("Limits and conditions").click();
  await refund.evaluate((element) => element.scrollIntoView());
  saw.overflow = await overflow();
  await shoot("edit-phone");
  appendFileSync(file, "\n");
  await press("Save");
  saw.conflict = await page.getByRole("dialog").getByRole("heading").textContent();
  await press("Cancel");
  await said(/Not saved/);
  saw.afterCancel = onDisk();
  await page.getByRole("button", { name: "Changes" }).click();
  await shoot("edit-phone-changes");
  await press("Save");
  await press("Overwrite");
  await said(/^Saved/);
  saw.overwritten = onDisk();

  // Text that is not JSON can be mended where it stands.
  await press("Text");
  await page.locator("#text").fill("{");
  saw.unreadable = await said(/Cannot save/);
  await press("Undo");
  await said(/No changes/);

  page.removeAllListeners("request");
  await page.setViewportSize({ width: 1360, height: 860 });
  await page.goto(yamlAddress);
  await row("wipe").getByText("Limits and conditions").click();
  await press("Remove the rule", row("wipe"));
  await press("Save");
  saw.lost = await page.getByRole("dialog").locator("pre").textContent();
  saw.whileAsking = onDisk(yamlFile);
  await shoot("edit-yaml");
  await press("Save without them");
  await said(/^Saved/);
});
