// The cards beside the score: why it is so, other signals, the baseline and the people.

import { card, el, facts } from "./dom.js";
import { clock, levelOf, percent, signed, title, verdictText } from "./words.js";

const NAMES = { fuse: "FUSE", stg_tcn: "STG-TCN" };
const MOST_EPISODES = 5;
const shown = (value, form) => (value === null ? "Not measurable" : form(value));

/** A row for each sign that there is. Results from before there were signs have none. */
export const signRows = (signs = {}) =>
  Object.entries(signs)
    .filter(([, sign]) => sign)
    .map(([name, sign]) => [`Sign: ${name}`, verdictText(sign)]);

export function whyCard({ shares, episodes, signs }, seek) {
  const rows = signRows(signs);
  const highest = episodes.toSorted((a, b) => b.peak - a.peak).slice(0, MOST_EPISODES);
  const items = highest.map(({ start_s, end_s, peak, emotions }) => {
    const cells = [
      el("span", { class: "number" }, clock(start_s)),
      el("span", {}, `${title(emotions.join(", "))}, ${Math.round(end_s - start_s)} s`),
      el("b", { class: "number" }, verdictText({ label: levelOf(peak), score: peak })),
    ];
    return el(
      "li",
      { "data-level": levelOf(peak) },
      seek ? el("button", { onclick: () => seek(start_s) }, cells) : el("div", {}, cells),
    );
  });
  return card(
    "Why this score",
    rows.length > 0 && facts(rows),
    rows.length > 1 && el("small", { class: "muted" }, "The strongest sign sets the score."),
    facts(
      Object.entries(shares)
        .filter(([, share]) => share > 0)
        .map(([name, share]) => [NAMES[name] ?? title(name), `${percent(share)} of the score`]),
    ),
    items.length
      ? el("ol", { class: "peaks", "aria-label": "Episodes" }, items)
      : el("p", { class: "muted" }, "No episode of raised stress."),
  );
}

export function signalRows(signals) {
  const quality = `quality ${percent(signals.pulse_quality)}`;
  return [
    ["Pulse", shown(signals.heart_rate_bpm, (bpm) => `${Math.round(bpm)} bpm, ${quality}`)],
    ["Blinks", shown(signals.blinks_per_min, (rate) => `${Math.round(rate)} a minute`)],
    ["Eyes closed", shown(signals.eyes_closed, percent)],
    ["Head motion", shown(signals.head_motion_deg_s, (speed) => `${Math.round(speed)}° a second`)],
    [
      "Turn, nod, tilt",
      shown(signals.head_pose, (pose) =>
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
    facts(signalRows(signals)),
    el(
      "small",
      { class: "muted" },
      "They have no part in the score. The pulse has not been checked against a sensor.",
    ),
  );

export function baselineCard(baseline) {
  const change = (value, unit, digits = 0) => shown(value, () => `${signed(value, digits)}${unit}`);
  return card(
    "Change from rest",
    facts([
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
    facts(
      people.map(({ id, seen_s, still, stress }) => [
        `Person ${id}, seen ${clock(seen_s)}`,
        `${stress ? verdictText(stress) : "Not scored"}${still ? ", a still picture" : ""}`,
      ]),
    ),
  );
