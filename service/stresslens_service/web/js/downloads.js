// The buttons that save an Analysis as JSON, or its frames as CSV.

import { FRAME_COLUMNS, FRAME_FIELDS } from "./constants.js";
import { el } from "./dom.js";

function csvCell(value) {
  if (typeof value === "boolean") return Number(value);
  if (typeof value !== "string") return value ?? "";
  // The apostrophe keeps a spreadsheet from running a file's name as a formula.
  const text = value.replace(/^(?=\s*[=+\-@])/, "'");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Each column is either a path into the timeline entry, or one of the `others`. */
const csvRow = (entry, others) =>
  FRAME_COLUMNS.map((column) =>
    column in others
      ? others[column]
      : FRAME_FIELDS[column].reduce((value, key) => value?.[key], entry),
  );

/** The chosen person's frames come first, and then those of each other person who was scored. */
function csv({ source, timeline, person, people }) {
  const everyone = [{ id: person, timeline }, ...people.filter(({ id }) => id !== person)];
  const rows = everyone.flatMap(({ id, timeline: entries }) =>
    (entries ?? []).map((entry) => csvRow(entry, { source, person: entry.face && id })),
  );
  const lines = [FRAME_COLUMNS, ...rows].map((cells) => `${cells.map(csvCell).join(",")}\r\n`);
  // With the byte order mark, Excel reads the file as UTF-8.
  return `\ufeff${lines.join("")}`;
}

export function downloads(analysis) {
  const stem = analysis.source
    .split(/[\\/]/)
    .at(-1)
    .replace(/\.[^.]*$/, "");
  const button = (suffix, type, write) => {
    const save = () => {
      const href = URL.createObjectURL(new Blob([write(analysis)], { type }));
      el("a", { href, download: `${stem}-stresslens.${suffix}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
    return el("button", { onclick: save }, `Download ${suffix.toUpperCase()}`);
  };
  return [button("json", "application/json", JSON.stringify), button("csv", "text/csv", csv)];
}
