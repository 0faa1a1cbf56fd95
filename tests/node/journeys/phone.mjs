// Every kind of page, on a small phone in the dark.

import assert from "node:assert/strict";
import { enter, journey, scan } from "./browser.mjs";

await journey({ viewport: { width: 340, height: 700 }, colorScheme: "dark" }, async (page) => {
  await page.goto("/");
  const background = await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
  assert.ok(Math.max(...background.match(/\d+/g).map(Number)) < 60, background);
  await enter(page, `Zorblax${"x".repeat(200)}`);
  await page.getByText("Not in the runbooks", { exact: true }).waitFor();
  await scan(page);

  for (const path of [
    "/?q=PAY-4021",
    "/?q=roll+back+a+deploy",
    "/gaps",
    "/kb/manual/",
    "/kb/manual/database.md?lines=11-20",
  ]) {
    await page.goto(path);
    await scan(page);
  }

  await page.goto("/?q=roll+back+a+deploy");
  const flag = page.locator("pre").getByText("--reason", { exact: true });
  for (let width = 300; width < 440; width += 7) {
    await page.setViewportSize({ width, height: 700 });
    assert.equal(await flag.evaluate((element) => element.getClientRects().length), 1, `a flag wraps at ${width}`);
  }
});
