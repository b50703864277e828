// Scoring the text and behaviour fields by themselves.

import { byId, say } from "./dom.js";
import { context, postJson } from "./fields.js";
import { scoreResult } from "./result.js";

async function score(event) {
  event.preventDefault();
  say(byId("score-error"), null);
  byId("score-result").replaceChildren();
  try {
    const said = context();
    if (!Object.keys(said).length) throw new Error("Write something or fill in your day first.");
    byId("score-result").replaceChildren(scoreResult(await postJson("v1/score", said)));
  } catch (error) {
    say(byId("score-error"), error.message);
  }
}

export function setUpScore() {
  byId("context-form").onsubmit = score;
}
