// Saving an Analysis from the browser. The CSV has the columns of `stresslens analyze --csv`.

import { el } from "./dom.js";

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // The quote mark keeps a spreadsheet from running a file's name as a formula.
  return `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

function row(source, { t_s, stress, face, reason }, person) {
  const [box_x, box_y, box_width, box_height] = face?.box ?? [];
  const states = Object.entries(face?.states ?? {});
  return {
    ...{ source, t_s, stress, box_x, box_y, box_width, box_height },
    ...face?.emotions,
    ...Object.fromEntries(states.map(([name, state]) => [`state_${name}`, state.score])),
    ...Object.fromEntries(
      states.map(([name, state]) => [`state_${name}_flagged`, Number(state.flagged)]),
    ),
    ...(face && { person, quality: face.quality, eye_openness: face.eye_openness }),
    ...face?.head_pose,
    reason,
  };
}

function csv({ source, timeline, person, people }) {
  const rows = [{ id: person, timeline }, ...people.filter(({ id }) => id !== person)].flatMap(
    (each) => (each.timeline ?? []).map((moment) => row(source, moment, each.id)),
  );
  const columns = Object.keys(rows.find((cells) => cells.quality) ?? row(source, {}));
  const lines = rows.map((cells) => columns.map((name) => cell(cells[name])));
  return `\ufeff${[columns, ...lines].join("\r\n")}\r\n`;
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
