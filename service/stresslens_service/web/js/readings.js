// The card that shows the score, emotions and states of one frame or of a whole recording.

import { el, showText } from "./dom.js";
import { LEVELS, REASONS, percent, scoreText, setByText, title } from "./format.js";

const EMOTIONS = [
  "neutral",
  "happiness",
  "surprise",
  "contempt",
  "sadness",
  "anger",
  "fear",
  "disgust",
];
const STATES = ["stress", "fatigue", "anxiety", "cognitive_load", "boredom"];

function bar(name, format) {
  const label = el("span", {}, title(name));
  const fill = el("i");
  const value = el("span", { class: "number" });
  return {
    nodes: [label, el("span", { class: "track" }, fill), value],
    show(score, flagged = false) {
      label.classList.toggle("flagged", flagged);
      fill.style.width = percent(score ?? 0);
      value.textContent = score === undefined ? "–" : format(score);
    },
  };
}

export class Readings {
  #label = el("span", { class: "label" });
  #score = el("span", { class: "score number" });
  #reason = el("p", { class: "reason muted", hidden: "" });
  #marker = el("i");
  #emotions = EMOTIONS.map((name) => bar(name, percent));
  #states = STATES.map((name) => bar(name, scoreText));

  constructor(heading) {
    const levels = LEVELS.map(({ label, from }) =>
      el("span", { "data-level": label }, from ? `${title(label)} ${from}+` : title(label)),
    );
    const scale = el("div", { class: "scale", "aria-hidden": "true" }, levels, this.#marker);
    scale.style.gridTemplateColumns = LEVELS.map(({ from, to }) => `${100 * (to - from)}%`).join(
      " ",
    );
    const column = (name, bars, note) =>
      el(
        "div",
        { class: "bars" },
        el("h3", { class: "eyebrow" }, name),
        bars.flatMap((each) => each.nodes),
        note,
      );
    this.node = el(
      "div",
      { class: "card readings" },
      el(
        "div",
        {},
        el("h3", { class: "eyebrow" }, heading),
        el("p", { class: "verdict" }, this.#label, this.#score),
        this.#reason,
        scale,
      ),
      el(
        "div",
        { class: "columns" },
        column("Expression", this.#emotions),
        column(
          "State indices",
          this.#states,
          el(
            "small",
            {},
            "Weighted sums of the expressions. ▲ marks one that is higher than on 95% of calm faces.",
          ),
        ),
      ),
    );
    this.show({ label: "unknown", score: null }, null);
  }

  show({ label, score, reason, sign }, weighting) {
    this.node.dataset.level = label;
    this.#label.textContent = title(label);
    this.#score.textContent = score === null ? "" : scoreText(score);
    showText(this.#reason, REASONS[reason] ?? setByText(sign));
    this.#marker.hidden = score === null;
    this.#marker.style.left = `${100 * score}%`;
    EMOTIONS.forEach((name, index) => this.#emotions[index].show(weighting?.emotions[name]));
    STATES.forEach((name, index) =>
      this.#states[index].show(weighting?.states[name].score, weighting?.states[name].flagged),
    );
  }
}
