// With no mouse: ask, copy a command, vote, follow the citation, and leave a note on a refusal.

import assert from "node:assert/strict";
import { enter, journey, scan } from "./browser.mjs";

await journey({}, async (page) => {
  /** @param {string} selector */
  async function tabTo(selector, key = "Tab") {
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press(key);
      if (await page.locator(`${selector}:focus`).count()) return;
    }
    assert.fail(`${key} never reaches ${selector}`);
  }

  await page.goto("/");
  await scan(page);
  await enter(page, "How do I roll back\na deploy?");
  await page.getByText("Quoted by the local engine").waitFor();
  assert.equal(new URL(page.url()).searchParams.get("q"), "How do I roll back\na deploy?");
  await scan(page);

  await tabTo(".code .copy");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "skiff pause <service>");

  await tabTo("[value=true]");
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Helpful", exact: true, pressed: true }).waitFor();
  await tabTo("[name=note]", "Shift+Tab");
  await Promise.all([page.waitForResponse("/feedback"), enter(page, "clear")]);

  await tabTo("a.cite", "Shift+Tab");
  await page.keyboard.press("Enter");
  await page.waitForURL("**#roll-back-a-deploy");
  assert.equal(await page.locator(":target").textContent(), "Roll back a deploy");
  assert.match((await page.locator(".cited").allTextContents()).join(), /skiff rollback/);
  await scan(page);

  await page.goBack();
  await page.getByText("Quoted by the local engine").waitFor();
  await page.locator("textarea").blur();
  await page.keyboard.press("/");
  await enter(page, "How do I roll back Zorblax?");
  await page.getByText("Page the duty lead").waitFor();
  await page.getByRole("heading", { name: "not an answer" }).waitFor();
  await tabTo("[name=note]");
  await enter(page, "who pays?");
  await page.getByText("Your note is saved").waitFor();
  await scan(page);

  await page.goto("/gaps");
  assert.match(await page.locator(".gap").innerText(), /^1\s+time\s.*Zorblax.*who pays\?/s);
  await scan(page);
});
