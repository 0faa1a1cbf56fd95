// Makes code fit to use: a copy button for each block and command, and flags that stay whole.

import { commandIn } from "./command.js";

/** Short enough to fit any line. */
const FLAG = /(?<=^|\s)(--?\w[\w-]{0,18})/;

/** @param {ParentNode} within */
export function enhanceCode(within) {
  for (const code of within.querySelectorAll(".prose code")) keepFlagsWhole(code);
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

/**
 * A browser breaks lines after any hyphen, and `--` at the end of one means something else to a shell.
 * @param {Element} code
 */
function keepFlagsWhole(code) {
  const parts = code.textContent.split(FLAG);
  if (parts.length === 1 || code.firstElementChild) return;
  code.replaceChildren();
  for (const [at, textContent] of parts.entries()) {
    const isFlag = at % 2 === 1;
    code.append(
      isFlag ? Object.assign(document.createElement("span"), { className: "flag", textContent }) : textContent,
    );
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
