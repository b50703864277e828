// How scores, times and reasons are put to a person.

export const LEVELS = [
  { label: "low", from: 0, to: 0.4 },
  { label: "moderate", from: 0.4, to: 0.7 },
  { label: "high", from: 0.7, to: 1 },
];

export const REASONS = {
  no_face: "No face was found.",
  other_face: "Only other people were in view.",
  face_too_small: "The face is too small to read.",
  too_dark: "The picture is too dark to read.",
  too_little_face: "A face was in view for only a moment.",
  no_such_face: "Nobody in the recording has that number.",
  face_turned: "The face is turned too far away to read.",
  face_covered: "The face is covered.",
  too_blurred: "The face is too blurred to read.",
  behaviour_alone: "Behaviour alone is too weak a sign for a label.",
};

/** Results from before there were signs have no `sign`. */
export const setByText = (sign) => sign && `Set by the ${sign}.`;

export const levelOf = (score) => LEVELS.findLast((level) => score >= level.from).label;
export const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const percent = (share) => `${Math.round(share * 100)}%`;

/** Rounded down, so that 0.399 is not shown as "Low 0.40". */
export const scoreText = (score) => (Math.floor(score * 100 + 1e-6) / 100).toFixed(2);

export const signed = (value, digits) =>
  `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;

export const verdictText = ({ label, score }) =>
  score === null ? title(label) : `${title(label)} ${scoreText(score)}`;

export function clock(t_s) {
  const whole = Math.floor(t_s);
  const two = (value) => String(value).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}
