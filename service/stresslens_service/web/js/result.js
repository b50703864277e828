// Draws a finished Analysis, for an upload, a stream or a report.

import { baselineCard, peopleCard, signRows, signalsCard, whyCard } from "./cards.js";
import { Chart } from "./chart.js";
import { card, definitionList, el } from "./dom.js";
import { downloads } from "./downloads.js";
import {
  REASONS,
  clock,
  labelOf,
  labelText,
  percent,
  scoreText,
  setByText,
  title,
} from "./format.js";
import { Readings } from "./readings.js";
import { peaks, smoothed } from "./series.js";

const notices = (warnings) => warnings.map(({ message }) => el("p", { class: "notice" }, message));

/** If a `player` is given, it is shown too, and a click on the chart or a peak seeks it. */
export function result(analysis, player) {
  const { stress, methods, video, warnings, models } = analysis;
  const readings = new Readings(
    methods.text_behaviour && stress.sign !== "face"
      ? "Stress, overall"
      : "Visible distress, overall",
  );
  readings.show(stress, methods.emotion_weighting);
  const end_s = (analysis.timeline[0]?.t_s ?? 0) + video.duration_s;
  const timeline = smoothed(analysis.timeline, end_s);
  const hasChart = timeline.length > 0 && video.duration_s > 0;
  const seek = player?.seek;
  const versions = Object.entries(models)
    .map((pair) => pair.join(" "))
    .join(", ");
  return el(
    "div",
    { class: "stack" },
    notices(warnings),
    player ? el("div", { class: "split" }, player.node, readings.node) : readings.node,
    hasChart && chartCard(timeline, end_s, player),
    el(
      "div",
      { class: "thirds" },
      hasChart && peaksCard(timeline, video.duration_s, seek),
      whyCard(analysis.explanation, seek),
      methodsCard(methods, personWithoutSigns(analysis)),
      signalsCard(analysis.signals),
      analysis.baseline && baselineCard(analysis.baseline),
      analysis.people.length > 1 && peopleCard(analysis.people),
      recordingCard(video, stress),
    ),
    el(
      "div",
      { class: "actions" },
      downloads(analysis),
      el("span", { class: "muted" }, `Models: ${versions}`),
    ),
  );
}

/** Draws the result of scoring text and behaviour without a video. */
export function scoreResult({ stress, methods, explanation, warnings }) {
  const why = REASONS[stress.reason] ?? setByText(stress.sign);
  return el(
    "div",
    { class: "stack", "data-level": stress.label },
    el("p", { class: "verdict" }, el("span", { class: "label" }, labelText(stress))),
    why && el("p", { class: "reason muted" }, why),
    notices(warnings.filter(({ code }) => !(why && code === stress.reason))),
    methods.text_behaviour &&
      definitionList([...signRows(explanation.signs), ...selfReportRows(methods.text_behaviour)]),
  );
}

function selfReportRows({ text, behaviour, ...fused }) {
  const shown = (score) => (score === null ? "Not scored" : scoreText(score));
  return [
    ["Text model", shown(text)],
    ["Behaviour model", shown(behaviour)],
    ["Fusion (not used)", labelText(fused)],
  ];
}

function chartCard(timeline, end_s, player) {
  const chart = new Chart(player?.seek);
  chart.show(timeline, timeline[0].t_s, end_s, end_s);
  player?.watch((t_s) => chart.moveCursor(t_s));
  const key = `Averaged over a second. Hatched: no reading.${player ? " Click to seek." : ""}`;
  return el(
    "div",
    { class: "card" },
    el(
      "div",
      { class: "card-head" },
      el("h3", {}, "Over time"),
      el("span", { class: "muted" }, key),
    ),
    chart.node,
  );
}

function peaksCard(timeline, duration_s, seek) {
  const items = peaks(timeline, duration_s).map(({ t_s, stress: score, face }) => {
    const [leading] = Object.entries(face.emotions).reduce((a, b) => (b[1] > a[1] ? b : a));
    const label = labelOf(score);
    const cells = [
      el("span", { class: "number" }, clock(t_s)),
      el("span", {}, title(leading)),
      el("b", { class: "number" }, labelText({ label, score })),
    ];
    return el(
      "li",
      { "data-level": label },
      seek ? el("button", { onclick: () => seek(t_s) }, cells) : el("div", {}, cells),
    );
  });
  return card(
    "Peak moments",
    items.length
      ? el("ol", { class: "peaks" }, items)
      : el("p", { class: "muted" }, "No moment stood out."),
  );
}

/** Older stored results have no signs, and keep the face's own score only under its person. */
const personWithoutSigns = ({ stress, people, person }) =>
  !stress.sign && people.find(({ id }) => id === person);

function methodsCard({ emotion_weighting, fuse, stg_tcn, text_behaviour }, person) {
  const withProbability = (label, share) => `${title(label)}, ${percent(share)}`;
  const rows = {
    "Emotion weighting":
      emotion_weighting && `Stress index ${scoreText(emotion_weighting.states.stress.score)}`,
    FUSE: fuse && withProbability(fuse.label, Math.max(fuse.probability, 1 - fuse.probability)),
    "STG-TCN": stg_tcn && withProbability(stg_tcn.label, stg_tcn.probabilities[stg_tcn.label]),
  };
  return card(
    "Methods",
    definitionList([
      ...Object.entries(rows).map(([name, text]) => [name, text ?? "Not run"]),
      ...(text_behaviour && person ? [["Face alone", labelText(person.stress)]] : []),
      ...(text_behaviour ? selfReportRows(text_behaviour) : []),
    ]),
  );
}

function recordingCard(video, { confidence }) {
  return card(
    "Recording",
    definitionList([
      ["Length", clock(video.duration_s)],
      ["Size", `${video.width} × ${video.height}`],
      ...(video.tracks > 1 ? [["Track", `${video.track}, of 0 to ${video.tracks - 1}`]] : []),
      ["Frames analysed", video.frames_analysed.toLocaleString("en")],
      ["Scored face", percent(video.face_coverage)],
      ["Usable face", confidence === null ? "None" : percent(confidence)],
    ]),
  );
}
