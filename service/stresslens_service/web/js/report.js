// Draws a report, with one section for each result that the file holds.

import { el } from "./dom.js";
import { labelText } from "./format.js";
import { result } from "./result.js";

function section(analysis, index) {
  if (analysis.error)
    return el("p", { class: "notice error" }, `${analysis.source}: ${analysis.error}`);
  const summary = el(
    "summary",
    { "data-level": analysis.stress.label },
    analysis.source,
    el("b", { class: "number" }, labelText(analysis.stress)),
  );
  const details = el("details", { class: "file" }, summary);
  // A result is drawn when it is first opened, so that a report of many files opens quickly.
  details.addEventListener("toggle", () => details.append(result(analysis)), { once: true });
  details.open = index === 0;
  return details;
}

const main = document.querySelector("main");
document
  .querySelectorAll("script[data-file]")
  .forEach((script, index) => main.append(section(JSON.parse(script.textContent), index)));
