// Copy buttons, for blocks of code and for commands within a line.

import { commandIn } from "./command.js";

/** @param {ParentNode} within */
export function addCopyButtons(within) {
  for (const block of within.querySelectorAll(".prose pre")) {
    const frame = document.createElement("div");
    frame.className = "code";
    block.replaceWith(frame);
    frame.append(block, copyButton(block));
  }
  for (const code of within.querySelectorAll(".prose code:not(:is(pre, a, h1, h2, h3, h4, h5, h6) *)")) {
    if (/\S \S/.test(code.textContent)) code.after(copyButton(code));
  }
}

/** @param {Element} code */
function copyButton(code) {
  const button = document.createElement("button");
  const label = (/** @type {string} */ text) => {
    button.dataset.label = text;
    button.ariaLabel = text;
    button.classList.toggle("done", text === "Copied");
  };
  button.type = "button";
  button.className = "button copy";
  label("Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(commandIn(code.textContent));
      label("Copied");
    } catch {
      getSelection()?.selectAllChildren(code);
      label("Selected");
    }
    setTimeout(label, 1500, "Copy");
  });
  return button;
}
