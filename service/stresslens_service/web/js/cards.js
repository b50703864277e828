// The cards under the score: its explanation, the other signals, the baseline and the people.

import { card, definitionList, el } from "./dom.js";
import { clock, labelOf, labelText, percent, signed, title } from "./format.js";

const METHOD_NAMES = { fuse: "FUSE", stg_tcn: "STG-TCN" };
const MAX_EPISODES = 5;
const ifMeasured = (value, form) => (value === null ? "Not measurable" : form(value));

/** Returns a row for each sign. Results that older versions stored have no signs. */
export const signRows = (signs = {}) =>
  Object.entries(signs)
    .filter(([, sign]) => sign)
    .map(([name, sign]) => [`Sign: ${name}`, labelText(sign)]);

export function whyCard({ shares, episodes, signs }, seek) {
  const rows = signRows(signs);
  const highest = episodes.toSorted((a, b) => b.peak - a.peak).slice(0, MAX_EPISODES);
  const items = highest.map(({ start_s, end_s, peak, emotions }) => {
    const cells = [
      el("span", { class: "number" }, clock(start_s)),
      el("span", {}, `${title(emotions.join(", "))}, ${Math.round(end_s - start_s)} s`),
      el("b", { class: "number" }, labelText({ label: labelOf(peak), score: peak })),
    ];
    return el(
      "li",
      { "data-level": labelOf(peak) },
      seek ? el("button", { onclick: () => seek(start_s) }, cells) : el("div", {}, cells),
    );
  });
  return card(
    "Why this score",
    rows.length > 0 && definitionList(rows),
    rows.length > 1 && el("small", { class: "muted" }, "The strongest sign sets the score."),
    definitionList(
      Object.entries(shares)
        .filter(([, share]) => share > 0)
        .map(([name, share]) => [
          METHOD_NAMES[name] ?? title(name),
          `${percent(share)} of the score`,
        ]),
    ),
    items.length
      ? el("ol", { class: "peaks", "aria-label": "Episodes" }, items)
      : el("p", { class: "muted" }, "No episode of raised stress."),
  );
}

export function signalRows(signals) {
  const quality = `quality ${percent(signals.pulse_quality)}`;
  return [
    ["Pulse", ifMeasured(signals.heart_rate_bpm, (bpm) => `${Math.round(bpm)} bpm, ${quality}`)],
    ["Blinks", ifMeasured(signals.blinks_per_min, (rate) => `${Math.round(rate)} a minute`)],
    ["Eyes closed", ifMeasured(signals.eyes_closed, percent)],
    [
      "Head motion",
      ifMeasured(signals.head_motion_deg_s, (speed) => `${Math.round(speed)}° a second`),
    ],
    [
      "Turn, nod, tilt",
      ifMeasured(signals.head_pose, (pose) =>
        Object.values(pose)
          .map((angle) => `${Math.round(angle)}°`)
          .join(", "),
      ),
    ],
  ];
}

export const signalsCard = (signals) =>
  card(
    "Other signals",
    definitionList(signalRows(signals)),
    el(
      "small",
      { class: "muted" },
      "They have no part in the score. The pulse has not been checked against a sensor.",
    ),
  );

export function baselineCard(baseline) {
  const change = (value, unit, digits = 0) =>
    ifMeasured(value, () => `${signed(value, digits)}${unit}`);
  return card(
    "Change from rest",
    definitionList([
      ["Visible distress", change(baseline.stress_change, "", 2)],
      ["Pulse", change(baseline.heart_rate_change_bpm, " bpm")],
      ["Blinks", change(baseline.blinks_change_per_min, " a minute")],
      ["Head motion", change(baseline.head_motion_change_deg_s, "° a second")],
    ]),
  );
}

export const peopleCard = (people) =>
  card(
    "People",
    definitionList(
      people.map(({ id, seen_s, still, stress }) => [
        `Person ${id}, seen ${clock(seen_s)}`,
        `${stress ? labelText(stress) : "Not scored"}${still ? ", a still picture" : ""}`,
      ]),
    ),
  );
