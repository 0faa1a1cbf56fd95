// The document page.

import { enhanceCode } from "./code.js";

enhanceCode(document);

const cited = document.querySelector(".cited");
cited?.closest("details")?.setAttribute("open", "");

// A citation lands on its heading, but in a long section the cited lines may still be out of sight.
addEventListener("load", () => {
  if (cited && cited.getBoundingClientRect().top > innerHeight * 0.8) cited.scrollIntoView();
});
