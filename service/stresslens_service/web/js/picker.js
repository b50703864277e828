// The control that says whom the live view scores, and lets the user choose someone else.

import { byId, el, showText } from "./dom.js";

const AUTOMATIC = "";

export class PersonPicker {
  #select = byId("follow");
  #listed = new Set();

  /** `face` is the stream's option. `onChoose` gets a person's id, or null for the main person. */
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

  /** Whether more than one person has been seen. */
  get several() {
    return this.#listed.size > 1;
  }

  show({ person = null, people }) {
    for (const { id } of people) this.#list(id);
    byId("following").hidden = !this.several;
    showText(
      byId("whose"),
      person === null ? "Nobody is being read." : `Reading person ${person}.`,
    );
  }

  /** People are never removed, so that the list does not shift while the user is choosing. */
  #list(id) {
    if (this.#listed.has(id)) return;
    this.#listed.add(id);
    this.#select.append(el("option", { value: id }, `Person ${id}`));
  }
}
