// Calculations on a timeline: a list of { t_s, stress } in time order. Stress is null in a gap.

const SMOOTH_S = 0.5;
const PEAKS = 3;
// Below this a maximum is only the noise of a calm face.
const MIN_PEAK = 0.1;

/**
 * Returns the timeline with each score averaged over one second. An entry lasts until the next one,
 * or until `end_s`, and the second is centred on that time. So a frame that is held for a second
 * keeps its own score. Entries without a score stay as they are.
 */
export function smoothed(timeline, end_s = timeline.at(-1)?.t_s) {
  const until = (index) => timeline[index + 1]?.t_s ?? end_s;
  // For each entry, this holds the scored time before it and the integral of the score so far.
  const before = [{ scored_s: 0, stress_s: 0 }];
  const totals = (index, to_s) => {
    const { t_s, stress } = timeline[index];
    const held_s = stress === null ? 0 : Math.max(Math.min(to_s, until(index)) - t_s, 0);
    const { scored_s, stress_s } = before[index];
    return { scored_s: scored_s + held_s, stress_s: stress_s + held_s * stress };
  };
  timeline.forEach((_, index) => before.push(totals(index, until(index))));
  return timeline.map((entry, index) => {
    const middle_s = (entry.t_s + until(index)) / 2;
    const [from, to] = [middle_s - SMOOTH_S, middle_s + SMOOTH_S].map((t_s) =>
      totals(indexAt(timeline, t_s), t_s),
    );
    if (entry.stress === null || to.scored_s <= from.scored_s) return entry;
    const mean = (to.stress_s - from.stress_s) / (to.scored_s - from.scored_s);
    // It is rounded as on the server, so that a score at a threshold does not slip under it.
    return { ...entry, stress: Number(mean.toFixed(4)) };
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

/** Returns the entry on screen at `t_s`, allowing for times being rounded to a millisecond. */
export const at = (timeline, t_s) => timeline[indexAt(timeline, t_s + 0.001)];

/** Returns the highest local maxima that lie well apart, highest first. */
export function peaks(timeline, duration_s) {
  const apart_s = Math.max(2, duration_s / 12);
  const isTop = ({ stress }, index) =>
    stress >= MIN_PEAK &&
    [index - 1, index + 1].every((beside) => stress >= (timeline[beside]?.stress ?? 0));
  const found = [];
  for (const entry of timeline.filter(isTop).sort((a, b) => b.stress - a.stress)) {
    if (found.every((peak) => Math.abs(peak.t_s - entry.t_s) >= apart_s)) found.push(entry);
    if (found.length === PEAKS) break;
  }
  return found;
}
