// A finished Analysis: of an upload, of a stream, or in a report.

import { Chart } from "./chart.js";
import { baselineCard, peopleCard, signRows, signalsCard, whyCard } from "./beside.js";
import { card, el, facts } from "./dom.js";
import { downloads } from "./downloads.js";
import { Readings } from "./readings.js";
import { peaks, smoothed } from "./series.js";
import { REASONS, clock, levelOf, percent, scoreText, setByText, title, verdictText } from "./words.js";

const notices = (warnings) => warnings.map(({ message }) => el("p", { class: "notice" }, message));

/** With a `player`, the recording is shown too, and the chart and the peaks seek it. */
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
  const moves = timeline.length > 0 && video.duration_s > 0;
  const seek = player?.seek;
  const versions = Object.entries(models)
    .map((pair) => pair.join(" "))
    .join(", ");
  return el(
    "div",
    { class: "stack" },
    notices(warnings),
    player ? el("div", { class: "split" }, player.node, readings.node) : readings.node,
    moves && chartCard(timeline, end_s, player),
    el(
      "div",
      { class: "thirds" },
      moves && peaksCard(timeline, video.duration_s, seek),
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

/** What text and behaviour give with no video. */
export function scoreResult({ stress, methods, explanation, warnings }) {
  const why = REASONS[stress.reason] ?? setByText(stress.sign);
  return el(
    "div",
    { class: "stack", "data-level": stress.label },
    el("p", { class: "verdict" }, el("span", { class: "label" }, verdictText(stress))),
    why && el("p", { class: "reason muted" }, why),
    notices(warnings.filter(({ code }) => !(why && code === stress.reason))),
    methods.text_behaviour &&
      facts([...signRows(explanation.signs), ...saidRows(methods.text_behaviour)]),
  );
}

function saidRows({ text, behaviour, ...fused }) {
  const shown = (score) => (score === null ? "Not scored" : scoreText(score));
  return [
    ["Text model", shown(text)],
    ["Behaviour model", shown(behaviour)],
    ["Fusion (not used)", verdictText(fused)],
  ];
}

function chartCard(timeline, end_s, player) {
  const chart = new Chart(player?.seek);
  chart.show(timeline, timeline[0].t_s, end_s, end_s);
  player?.watch((t_s) => chart.point(t_s));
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
    const label = levelOf(score);
    const cells = [
      el("span", { class: "number" }, clock(t_s)),
      el("span", {}, title(leading)),
      el("b", { class: "number" }, verdictText({ label, score })),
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

/** A result from before there were signs has the face's own score only under its person. */
const personWithoutSigns = ({ stress, people, person }) =>
  !stress.sign && people.find(({ id }) => id === person);

function methodsCard({ emotion_weighting, fuse, stg_tcn, text_behaviour }, person) {
  const sure = (label, share) => `${title(label)}, ${percent(share)}`;
  const rows = {
    "Emotion weighting":
      emotion_weighting && `Stress index ${scoreText(emotion_weighting.states.stress.score)}`,
    FUSE: fuse && sure(fuse.label, Math.max(fuse.probability, 1 - fuse.probability)),
    "STG-TCN": stg_tcn && sure(stg_tcn.label, stg_tcn.probabilities[stg_tcn.label]),
  };
  return card(
    "Methods",
    facts([
      ...Object.entries(rows).map(([name, text]) => [name, text ?? "Not run"]),
      ...(text_behaviour && person ? [["Face alone", verdictText(person.stress)]] : []),
      ...(text_behaviour ? saidRows(text_behaviour) : []),
    ]),
  );
}

function recordingCard(video, { confidence }) {
  return card(
    "Recording",
    facts([
      ["Length", clock(video.duration_s)],
      ["Size", `${video.width} × ${video.height}`],
      ...(video.tracks > 1 ? [["Track", `${video.track}, of 0 to ${video.tracks - 1}`]] : []),
      ["Frames analysed", video.frames_analysed.toLocaleString("en")],
      ["Scored face", percent(video.face_coverage)],
      ["Usable face", confidence === null ? "None" : percent(confidence)],
    ]),
  );
}
