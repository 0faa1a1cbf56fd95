// With JavaScript off: ask, vote, and find both on the list of gaps, once each.

import assert from "node:assert/strict";
import { journey } from "./browser.mjs";

await journey({ javaScriptEnabled: false }, async (page) => {
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name, exact: true }).click();

  await page.goto("/");
  await page.getByLabel("Question").fill("How do I renew\nthe Zorblax licence?");
  await press("Ask");
  await page.getByLabel("What’s missing?").fill("who pays?");
  await press("Send");
  await page.getByRole("link", { name: "Back to the answer" }).click();

  await page.getByLabel("Question").fill("How do I roll back a deploy?");
  await press("Ask");
  await page.getByText("skiff rollback <service>").waitFor();
  await press("Not helpful");
  await page.getByRole("main").getByRole("link", { name: "gaps" }).click();
  await page.getByText("who pays?").waitFor();
  assert.deepEqual(await page.locator(".count strong").allTextContents(), ["1", "1"]);

  await page.getByRole("link", { name: "kb/manual/deploy.md" }).click();
  await page.getByRole("link", { name: "Revert a migration" }).click();
  await page.waitForURL("/kb/manual/database.md#revert-a-migration");
});
