// A report: one section for each result that the file holds.

import { el } from "./dom.js";
import { result } from "./result.js";
import { verdictText } from "./words.js";

function section(analysis, index) {
  if (analysis.error)
    return el("p", { class: "notice error" }, `${analysis.source}: ${analysis.error}`);
  const summary = el(
    "summary",
    { "data-level": analysis.stress.label },
    analysis.source,
    el("b", { class: "number" }, verdictText(analysis.stress)),
  );
  const details = el("details", { class: "file" }, summary);
  // Drawn when first opened, so that a report of many files opens quickly.
  details.addEventListener("toggle", () => details.append(result(analysis)), { once: true });
  details.open = index === 0;
  return details;
}

const main = document.querySelector("main");
document
  .querySelectorAll("script[data-file]")
  .forEach((script, index) => main.append(section(JSON.parse(script.textContent), index)));
