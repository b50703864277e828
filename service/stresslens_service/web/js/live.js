// The Live tab: the notice, the running camera, and the summary.

import { signalRows } from "./beside.js";
import { openCamera } from "./camera.js";
import { Chart } from "./chart.js";
import { byId, facts, say } from "./dom.js";
import { choices, context, keyHeaders } from "./fields.js";
import { Follow } from "./follow.js";
import { Readings } from "./readings.js";
import { result } from "./result.js";
import { openSession } from "./session.js";
import { Stage } from "./stage.js";
import { clock, signed, verdictText } from "./words.js";

const SPAN_S = 120;
const REST_S = 15;
// Under this many pixels across, the server has less detail than its model can use.
const SMALL_FACE_PX = 64;
const HINTS = {
  no_face: "No face in view. Look towards the camera.",
  other_face: "Only other people are in view.",
  face_too_small: "Move closer.",
  face_turned: "Turn towards the camera.",
  face_covered: "Something is covering your face.",
  too_blurred: "The picture is blurred. Hold still, or clean the lens.",
  too_dark: "Too dark. Turn on a light in front of you.",
};

const readings = new Readings("Visible distress, now");
const chart = new Chart();
let stop = null;

function showStep(id) {
  for (const step of ["consent", "running", "live-result"]) byId(step).hidden = step !== id;
}

function hint({ face, reason }, { width, height }, several) {
  if (!face) return HINTS[reason];
  const [x, y, w, h] = face.box;
  if (w < SMALL_FACE_PX) return HINTS.face_too_small;
  if (x <= 0 || y <= 0 || x + w >= width || y + h >= height)
    return "Move to the middle of the picture.";
  return several ? "Following the outlined face" : "Following your face";
}

/** One person's overall score and signals must not stand beside another's reading. */
function clearWindow() {
  say(byId("window"), null);
  byId("live-signals").replaceChildren();
}

/** Sets the running view up afresh, and returns what draws each message into it. */
function view(camera, follow) {
  const stage = new Stage(camera.video, camera.width, camera.height);
  const timeline = [];
  let windowPerson = null;
  return (message) => {
    if (message.type === "ready") {
      byId("live-stage").replaceChildren(stage.node);
      readings.show({ label: "unknown", score: null }, null);
      chart.show(timeline, 0, SPAN_S);
      clearWindow();
      say(byId("rest"), null);
      byId("calibrate").disabled = false;
      say(byId("hint"), "Starting…");
      showStep("running");
      byId("reconnect").hidden = true;
      Object.assign(byId("stop"), { hidden: false, disabled: false }).focus();
      if (byId("live").hidden) leaveLive();
    } else if (message.type === "frame") {
      const { t_s, stress, label, face, person = null } = message;
      timeline.push({ t_s, stress, person });
      follow.show(message);
      if (person !== null && person !== windowPerson) clearWindow();
      while (timeline[0].t_s < t_s - SPAN_S) timeline.shift();
      chart.show(timeline, Math.max(t_s - SPAN_S, 0), Math.max(t_s, SPAN_S));
      readings.show({ label, score: stress }, face);
      stage.outline(face);
      stage.number(message.people);
      if (message.stress_change !== null && !byId("calibrate").disabled)
        say(byId("change"), `${signed(message.stress_change, 2)} from your rest`);
      else say(byId("change"), null);
      say(byId("hint"), hint(message, camera, follow.several));
      say(byId("clock"), clock(t_s));
    } else if (message.type === "window") {
      windowPerson = message.person ?? null;
      const whose = follow.several && windowPerson !== null ? `, person ${windowPerson}` : "";
      say(byId("window"), `Overall${whose}: ${verdictText(message.stress)}`);
      byId("live-signals").replaceChildren(facts(signalRows(message.signals)));
    } else if (message.type === "baseline") {
      say(byId("rest"), message.profile ? "Calibrated." : "Your face was not clear. Try again.");
      byId("calibrate").disabled = false;
    } else if (message.type === "error") {
      say(byId("live-error"), message.message);
    }
  };
}

async function run() {
  // These throw on a missing key or a bad field, before the camera comes on.
  keyHeaders();
  context();
  const camera = await openCamera();
  try {
    const follow = new Follow(choices().face, (person) => session.follow(person));
    const session = await openSession(camera, view(camera, follow));
    byId("calibrate").onclick = () => {
      byId("calibrate").disabled = true;
      say(byId("rest"), `Rest your face for ${REST_S} seconds…`);
      session.calibrate(REST_S);
    };
    stop = () => {
      camera.track.stop();
      byId("stop").disabled = byId("follow").disabled = true;
      let said = {};
      try {
        said = context();
      } catch (error) {
        say(byId("live-error"), `${error.message} Text and behaviour were left out.`);
      }
      session.end(said);
    };
    camera.track.onended = () => {
      say(byId("live-error"), "The camera was disconnected.");
      stop();
    };
    return await session.result;
  } finally {
    camera.track.stop();
    byId("calibrate").disabled = true;
    byId("following").hidden = true;
    stop = null;
  }
}

async function start({ currentTarget: button }) {
  say(byId("live-error"), null);
  button.disabled = true;
  try {
    byId("live-summary").replaceChildren(result(await run()));
    showStep("live-result");
    byId("live-result").querySelector("h2").focus();
  } catch (error) {
    say(byId("live-error"), error.message);
    if (!byId("running").hidden) interrupted();
  } finally {
    button.disabled = false;
  }
}

/** The chart so far stays on screen, as no summary can come. */
function interrupted() {
  readings.show({ label: "unknown", score: null }, null);
  byId("live-stage").querySelector(".stage").replaceChildren();
  say(byId("hint"), "The camera is off.");
  byId("stop").hidden = true;
  byId("reconnect").hidden = false;
  byId("reconnect").focus();
}

export function setUpLive() {
  byId("live-readings").append(readings.node);
  byId("live-chart").append(chart.node);
  for (const id of ["start", "again", "reconnect"]) byId(id).onclick = start;
  byId("stop").onclick = () => stop?.();
}

/** The camera never runs where the user cannot see that it does. */
export const leaveLive = () => byId("stop").click();
