// Keeps the list of firing alerts current, without moving what someone is reading.

import { addCopyButtons } from "./copy.js";

const EVERY_MS = 10_000;
const SELECTOR = "#kb-firing";
// Asking changes the address, and an answer's page has no list.
const address = location.href;
const list = /** @type {HTMLElement} */ (document.querySelector(SELECTOR));
const heading = /** @type {HTMLElement} */ (list.querySelector("h2"));

addCopyButtons(list);
setInterval(refresh, EVERY_MS);
document.addEventListener("visibilitychange", refresh);

async function refresh() {
  if (document.hidden) return;
  const response = await fetch(address, { headers: { accept: "text/html" } }).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
  const fresh = page.querySelector(SELECTOR);
  const title = fresh?.querySelector("h2");
  heading.textContent = title?.textContent ?? "This list may be out of date; reload the page";
  title?.remove();
  const inUse = list.contains(document.activeElement) || list.querySelector(".alert[open] .turn");
  if (fresh && !inUse) {
    list.replaceChildren(heading, ...fresh.children);
    addCopyButtons(list);
  }
}
