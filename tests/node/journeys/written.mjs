// With a model engine: a shared link, a written answer, a follow-up, a failure, and a run that is left hanging.

import assert from "node:assert/strict";
import { enter, journey, scan } from "./browser.mjs";

await journey({}, async (page) => {
  /** @param {string} question */
  async function ask(question) {
    await page.getByLabel("Question", { exact: true }).fill(question);
    await page.keyboard.press("Enter");
  }

  await page.goto("/?q=How+do+I+roll+back+a+deploy");
  await page.getByText("Quoted by the local engine").waitFor();
  await page.getByRole("button", { name: "Have the api engine answer" }).click();
  await page.getByText("Written by the api engine", { exact: true }).waitFor();
  assert.match(await page.locator("a.cite").getAttribute("href"), /^\/kb\/manual\/deploy\.md\?lines=/);
  assert.ok((await page.request.get(await page.getByText("How this was answered").getAttribute("href"))).ok());

  await page.getByLabel("Follow-up question").focus();
  await enter(page, "Once more?");
  await page.locator(".turn").nth(1).waitFor();
  assert.equal(await page.locator(".followed").textContent(), "Once more?");
  await scan(page);

  await ask("Who waters the Zorblax? (reject)");
  assert.match(await page.getByRole("alert").textContent(), /no passage to show instead\.$/);
  await page.locator(".escalation").getByText("Page the duty lead").waitFor();

  await ask("How do I roll back a deploy? (stall)");
  await page.locator(".pending .passages").getByText("skiff rollback").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  await page.locator("#kb-thread > .passages").getByText("skiff rollback").waitFor();

  await ask("How do I roll back a deploy? (stall)");
  await page.locator(".pending .checked").getByText("Pause the rollout").waitFor();
});
