// Turns scores, times and reasons into text for people to read.

// The server generates constants.js: see web/__init__.py.
import { HIGH_FROM, MODERATE_FROM } from "./constants.js";

export const LEVELS = [
  { label: "low", from: 0, to: MODERATE_FROM },
  { label: "moderate", from: MODERATE_FROM, to: HIGH_FROM },
  { label: "high", from: HIGH_FROM, to: 1 },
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

/** Results that older versions stored have no `sign`. */
export const setByText = (sign) => sign && `Set by the ${sign}.`;

export const labelOf = (score) => LEVELS.findLast((level) => score >= level.from).label;
export const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const percent = (share) => `${Math.round(share * 100)}%`;

/** Rounds down, so that 0.399 is not shown as "Low 0.40". */
export const scoreText = (score) => (Math.floor(score * 100 + 1e-6) / 100).toFixed(2);

export const signed = (value, digits) =>
  `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;

export const labelText = ({ label, score }) =>
  score === null ? title(label) : `${title(label)} ${scoreText(score)}`;

export function clock(t_s) {
  const whole = Math.floor(t_s);
  const two = (value) => String(value).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(whole % 60)}`;
}
