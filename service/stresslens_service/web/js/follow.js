// Whose reading the live view shows, and the control that chooses.

import { byId, el, say } from "./dom.js";

const AUTOMATIC = "";

export class Follow {
  #select = byId("follow");
  #listed = new Set();

  /** `face` is what the stream was opened with. `onChoose` gets an id, or null for automatic. */
  constructor(face, onChoose) {
    this.#select.replaceChildren(el("option", { value: AUTOMATIC }, "The main person"));
    if (/^\d+$/.test(face)) {
      this.#list(Number(face));
      this.#select.value = Number(face);
    }
    this.#select.disabled = false;
    this.#select.onchange = ({ target: { value } }) =>
      onChoose(value === AUTOMATIC ? null : Number(value));
    byId("following").hidden = true;
  }

  /** Whether there is more than one person whom a reading could be of. */
  get several() {
    return this.#listed.size > 1;
  }

  show({ person = null, people }) {
    for (const { id } of people) this.#list(id);
    byId("following").hidden = !this.several;
    say(byId("whose"), person === null ? "Nobody is being read." : `Reading person ${person}.`);
  }

  /** People are only ever added, so that the list does not shift under someone who is choosing. */
  #list(id) {
    if (this.#listed.has(id)) return;
    this.#listed.add(id);
    this.#select.append(el("option", { value: id }, `Person ${id}`));
  }
}
