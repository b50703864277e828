// Arithmetic on a timeline: a list of { t_s, stress }, in order, with stress null where there is no face.

const SMOOTH_S = 0.5;
const PEAKS = 3;
// Below this a maximum is only the noise of a calm face.
const MIN_PEAK = 0.1;

/**
 * Each score becomes the mean over the second around the middle of its time on screen, which lasts
 * until the next entry or `end_s`. So a frame that is held for a second keeps its own score. Gaps
 * stay gaps.
 */
export function smoothed(timeline, end_s = timeline.at(-1)?.t_s) {
  const until = (index) => timeline[index + 1]?.t_s ?? end_s;
  // The scored time before each entry, and the integral of the score over it.
  const before = [{ scored_s: 0, stress_s: 0 }];
  const totals = (index, to_s) => {
    const { t_s, stress } = timeline[index];
    const held_s = stress === null ? 0 : Math.max(Math.min(to_s, until(index)) - t_s, 0);
    const { scored_s, stress_s } = before[index];
    return { scored_s: scored_s + held_s, stress_s: stress_s + held_s * stress };
  };
  timeline.forEach((_, index) => before.push(totals(index, until(index))));
  return timeline.map((moment, index) => {
    const middle_s = (moment.t_s + until(index)) / 2;
    const [from, to] = [middle_s - SMOOTH_S, middle_s + SMOOTH_S].map((t_s) =>
      totals(indexAt(timeline, t_s), t_s),
    );
    if (moment.stress === null || to.scored_s <= from.scored_s) return moment;
    const mean = (to.stress_s - from.stress_s) / (to.scored_s - from.scored_s);
    // Rounded as the server does, so that a held 0.4 does not slip under its label's bound.
    return { ...moment, stress: Number(mean.toFixed(4)) };
  });
}

function indexAt(timeline, t_s) {
  let [low, high] = [0, timeline.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (timeline[middle].t_s <= t_s) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The entry that is on screen at `t_s`. Times in a timeline are rounded to a millisecond. */
export const at = (timeline, t_s) => timeline[indexAt(timeline, t_s + 0.001)];

/** The highest local maxima that lie well apart, highest first. */
export function peaks(timeline, duration_s) {
  const apart_s = Math.max(2, duration_s / 12);
  const isTop = ({ stress }, index) =>
    stress >= MIN_PEAK &&
    [index - 1, index + 1].every((beside) => stress >= (timeline[beside]?.stress ?? 0));
  const found = [];
  for (const moment of timeline.filter(isTop).sort((a, b) => b.stress - a.stress)) {
    if (found.every((peak) => Math.abs(peak.t_s - moment.t_s) >= apart_s)) found.push(moment);
    if (found.length === PEAKS) break;
  }
  return found;
}
