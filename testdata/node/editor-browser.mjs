// What the scripts that drive the policy editor share.
import { chromium } from "playwright-core";

/** Opens the page at address, runs use, and prints what that noted in `saw` as JSON. */
export async function withEditor(executablePath, address, screenshots, use) {
  const browser = await chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1360, height: 860 }, permissions: ["clipboard-read", "clipboard-write"] });
    page.setDefaultTimeout(60_000);
    // A breach of the content security policy is logged; injected script would open a dialog.
    const saw = { complaints: [] };
    page.on("console", (message) => saw.complaints.push(message.text()));
    page.on("pageerror", (error) => saw.complaints.push(error.stack));
    page.on("dialog", (dialog) => (saw.complaints.push(dialog.message()), dialog.dismiss()));
    page.on("request", (request) => request.url().startsWith(address.split("#")[0]) || saw.complaints.push(request.url()));

    const settled = () => page.locator("body:not([aria-busy])").waitFor();
    const textOf = async (selector) => (await settled(), page.locator(selector).textContent());
    await page.goto(address);
    await use({
      page, saw, textOf,
      row: (name) => page.locator("article", { has: page.getByRole("heading", { name, exact: true }) }),
      press: (name, within = page) => within.getByRole("button", { name, exact: true }).click(),
      shown: () => page.locator("article:visible h2").allInnerTexts(),
      text: async () => (await settled(), page.locator("#text").inputValue()),
      said: (pattern) => page.locator("#status", { hasText: pattern }).textContent(),
      shoot: async (name) => screenshots && (await settled(), page.screenshot({ path: `${screenshots}/${name}.png` })),
      async asPhone() {
        await page.setViewportSize({ width: 360, height: 740 });
        await page.getByRole("button", { name: "Tools", exact: true }).click();
      },
      overflow: () => page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth),
    }).catch((error) => {
      console.error(saw);
      throw error;
    });
    console.log(JSON.stringify(saw));
  } finally {
    await browser.close();
  }
}
