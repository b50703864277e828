// Functions that build elements. Strings always become text, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const el = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

/** Shows `text` in `node`, or hides the node if there is no text. */
export function showText(node, text) {
  node.hidden = !text;
  // Screen readers repeat a live region each time it is written to.
  if (node.textContent !== (text ?? "")) node.textContent = text ?? "";
}

export const card = (heading, ...children) =>
  el("div", { class: "card" }, el("h3", {}, heading), ...children);

export const definitionList = (pairs) =>
  el(
    "dl",
    { class: "facts" },
    pairs.flatMap(([name, value]) => [el("dt", {}, name), el("dd", { class: "number" }, value)]),
  );
