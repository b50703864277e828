// The chart of stress over time, which the live view, results and reports all use.

import { el, svg } from "./dom.js";
import { LEVELS, clock, labelOf, labelText, title } from "./format.js";
import { at } from "./series.js";

const MARGIN = { left: 66, right: 14, top: 4, bottom: 24 };
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const TICK_SPACING_PX = 64;
// A frame that lasts longer than this is drawn flat. Shorter ones are joined into a smooth line.
const HELD_S = 0.25;

export class Chart {
  #picture = svg("svg", { "aria-hidden": "true" });
  #cursor = el("div", { class: "cursor", hidden: "" });
  #tip = el("div", { class: "tip number", hidden: "" });
  #timeline = [];
  #from_s = 0;
  #to_s = 1;
  #end_s = 0;
  #cursor_s = null;

  /** If `onSeek` is given, it gets the time that the user picks by a click or a key. */
  constructor(onSeek) {
    this.node = el(
      "div",
      { class: "chart", role: "img", "aria-label": "Stress over time" },
      this.#picture,
      this.#cursor,
      this.#tip,
    );
    this.node.onpointermove = (event) => this.#showTip(this.#timeAt(event));
    this.node.onpointerleave = () => (this.#tip.hidden = true);
    new ResizeObserver(() => this.#draw()).observe(this.node);
    if (!onSeek) return;
    Object.assign(this.node, {
      role: "slider",
      tabIndex: 0,
      onclick: (event) => onSeek(this.#timeAt(event)),
    });
    this.node.onkeydown = (event) => {
      const step_s = Math.max(1, (this.#to_s - this.#from_s) / 60);
      const steps = {
        ArrowLeft: -1,
        ArrowDown: -1,
        ArrowRight: 1,
        ArrowUp: 1,
        PageDown: -10,
        PageUp: 10,
        Home: -Infinity,
        End: Infinity,
      };
      if (!(event.key in steps)) return;
      event.preventDefault();
      onSeek(this.#clamped(this.#cursor_s + steps[event.key] * step_s));
    };
  }

  /** The axis runs from `from_s` to `to_s`, and the last entry lasts until `end_s`. */
  show(timeline, from_s, to_s, end_s = timeline.at(-1)?.t_s) {
    [this.#timeline, this.#from_s, this.#to_s, this.#end_s] = [timeline, from_s, to_s, end_s];
    this.#draw();
  }

  moveCursor(t_s) {
    this.#cursor_s = t_s;
    this.#cursor.hidden = false;
    this.#cursor.style.left = `${this.#x(this.#clamped(t_s), this.node.clientWidth)}px`;
    const aria = {
      ariaValueMin: this.#from_s,
      ariaValueMax: this.#to_s,
      ariaValueNow: t_s.toFixed(1),
    };
    Object.assign(this.node, aria, { ariaValueText: this.#describe(t_s) });
  }

  #clamped = (t_s) => Math.min(Math.max(t_s, this.#from_s), this.#to_s);

  #x = (t_s, width) =>
    MARGIN.left +
    ((t_s - this.#from_s) / (this.#to_s - this.#from_s)) * (width - MARGIN.left - MARGIN.right);

  #timeAt({ clientX }) {
    const { left, width } = this.node.getBoundingClientRect();
    const share = (clientX - left - MARGIN.left) / (width - MARGIN.left - MARGIN.right);
    return this.#clamped(this.#from_s + share * (this.#to_s - this.#from_s));
  }

  #describe(t_s) {
    const score = at(this.#timeline, t_s)?.stress ?? null;
    return `${clock(t_s)}, ${score === null ? "no reading" : labelText({ label: labelOf(score), score })}`;
  }

  #showTip(t_s) {
    const width = this.node.clientWidth;
    // A live chart has room for times that have not come yet.
    this.#tip.hidden = this.#cursor_s === null && !(t_s <= this.#end_s);
    this.#tip.textContent = this.#describe(t_s);
    this.#tip.style.left = `${Math.min(this.#x(t_s, width), width - this.#tip.offsetWidth / 2)}px`;
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.node;
    if (width <= MARGIN.left + MARGIN.right) return;
    const x = (t_s) => this.#x(t_s, width);
    const y = (score) => MARGIN.top + (1 - score) * (height - MARGIN.top - MARGIN.bottom);
    const hatch = {
      id: "hatch",
      width: 7,
      height: 7,
      patternUnits: "userSpaceOnUse",
      patternTransform: "rotate(45)",
    };
    this.#picture.replaceChildren(
      svg("pattern", hatch, svg("line", { x1: 1, x2: 1, y2: 7 })),
      ...bands(x(this.#from_s), x(this.#to_s), y),
      ...ticks(this.#from_s, this.#to_s, x, y),
      ...series(this.#timeline, this.#end_s, x, y),
    );
    if (this.#cursor_s !== null) this.moveCursor(this.#cursor_s);
  }
}

function bands(left, right, y) {
  return LEVELS.flatMap(({ label, from, to }) => [
    svg("rect", {
      class: "band",
      "data-level": label,
      x: left,
      y: y(to),
      width: right - left,
      height: y(from) - y(to),
    }),
    svg("line", { class: "rule", x1: left, x2: right, y1: y(from), y2: y(from) }),
    svg("text", { x: left - 8, y: y((from + to) / 2) + 4, "text-anchor": "end" }, title(label)),
  ]);
}

function ticks(from_s, to_s, x, y) {
  const least_s = TICK_SPACING_PX / (x(1) - x(0));
  const step_s = TICK_STEPS_S.find((step) => step >= least_s) ?? 3600 * Math.ceil(least_s / 3600);
  const labels = [];
  for (let t_s = Math.ceil(from_s / step_s) * step_s; t_s <= to_s; t_s += step_s) {
    labels.push(svg("text", { x: x(t_s), y: y(0) + 17, "text-anchor": "middle" }, clock(t_s)));
  }
  return labels;
}

/** Draws the scores as a line that breaks where the person changes, and hatches the gaps. */
function series(timeline, end_s, x, y) {
  let [line, gaps, penDown] = ["", "", false];
  let gapFrom = null;
  timeline.forEach(({ t_s, stress, person }, index) => {
    const next = timeline[index + 1];
    const until_s = next?.t_s ?? end_s;
    const [left, right] = [t_s, until_s].map((each) => x(each).toFixed(1));
    if (stress === null) {
      gapFrom ??= left;
      if (next?.stress === null) return;
      gaps += `M${gapFrom} ${y(1)}H${right}V${y(0)}H${gapFrom}Z`;
      gapFrom = null;
      return;
    }
    line += `${penDown ? "L" : "M"}${left} ${y(stress).toFixed(1)}`;
    penDown = next !== undefined && next.stress !== null && next.person === person;
    if (!penDown || until_s - t_s > HELD_S) line += `H${right}`;
  });
  return [svg("path", { class: "gap", d: gaps }), svg("path", { class: "series", d: line })];
}
