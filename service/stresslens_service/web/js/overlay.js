// A video or photo with the tracked face outlined on it.

import { el, svg } from "./dom.js";
import { at } from "./series.js";

export class FaceOverlay {
  #outline = svg("rect", { visibility: "hidden" });
  #numbers = svg("g");

  /** Boxes are given in a picture of `width` by `height`, which is scaled to lie over `media`. */
  constructor(media, width, height) {
    this.node = el(
      "div",
      { class: "stage" },
      media,
      svg(
        "svg",
        { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
        this.#outline,
        this.#numbers,
      ),
    );
  }

  /** Writes each person's id on their face, unless person 0 is alone. */
  labelPeople(people) {
    const marks = people.map(({ id, box: [x, y, width] }) =>
      svg("text", { x, y, dx: width / 10, dy: width / 4, "font-size": width / 4 }, String(id)),
    );
    this.#numbers.replaceChildren(...(people.some(({ id }) => id) ? marks : []));
  }

  outline(face) {
    this.#outline.setAttribute("visibility", face ? "visible" : "hidden");
    if (!face) return;
    const [x, y, width, height] = face.box;
    for (const [name, value] of Object.entries({ x, y, width, height, rx: width / 8 }))
      this.#outline.setAttribute(name, value);
  }
}

/**
 * Plays an uploaded file from the user's own disk. `watch` reports the time, and `seek` sets it.
 * Both count from the first frame, as the Analysis does, and not by the player's clock.
 */
export function playerFor(url, { video, timeline, people }) {
  const media =
    video.duration_s === 0
      ? el("img", { src: url, alt: "The uploaded photo" })
      : el("video", {
          src: url,
          controls: "",
          playsinline: "",
          "aria-label": "The uploaded video",
        });
  const overlay = new FaceOverlay(media, video.width, video.height);
  const watchers = [(t_s) => overlay.outline(at(timeline, t_s).face)];
  const inView = (t_s) =>
    people.flatMap(({ id, timeline: own }) => {
      const entry = own?.length && at(own, t_s);
      return entry && entry.t_s === at(timeline, t_s).t_s ? [{ id, box: entry.face.box }] : [];
    });
  watchers.push((t_s) => overlay.labelPeople(inView(t_s)));
  const notify = (t_s) => watchers.forEach((watcher) => watcher(t_s));
  const start_s = video.start_s ?? 0;
  const notifyNow = () => notify(Math.max(media.currentTime - start_s, 0));
  const follow = () => {
    notifyNow();
    if (!media.paused) requestAnimationFrame(follow);
  };
  // The width is checked too, as a browser that can decode only the sound raises no error.
  const cannotShow = () =>
    overlay.node.replaceChildren(
      el("p", {}, "This browser cannot show the file. The results are not affected."),
    );
  Object.assign(media, {
    onplay: follow,
    onseeked: notifyNow,
    onerror: cannotShow,
  });
  media.onloadedmetadata = () => media.videoWidth || cannotShow();
  notify(0);
  return {
    node: el("div", { class: "card stage-card" }, overlay.node),
    watch(watcher) {
      watchers.push(watcher);
      watcher(0);
    },
    seek(t_s) {
      media.currentTime = start_s + t_s;
      notify(t_s);
    },
  };
}
