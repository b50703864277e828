// The Live tab: the consent notice, the running camera, and the summary.

import { openCamera } from "./camera.js";
import { signalRows } from "./cards.js";
import { Chart } from "./chart.js";
import { byId, definitionList, showText } from "./dom.js";
import { keyHeaders, readOptions, readSelfReport } from "./form.js";
import { clock, labelText, signed } from "./format.js";
import { FaceOverlay } from "./overlay.js";
import { PersonPicker } from "./picker.js";
import { Readings } from "./readings.js";
import { result } from "./result.js";
import { openStream } from "./stream.js";

const SPAN_S = 120;
const BASELINE_S = 15;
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
  showText(byId("window"), null);
  byId("live-signals").replaceChildren();
}

/** Builds the running view, and returns the function that draws the server's messages in it. */
function view(camera, picker) {
  const overlay = new FaceOverlay(camera.video, camera.width, camera.height);
  const timeline = [];
  let windowPerson = null;
  return (message) => {
    if (message.type === "ready") {
      byId("live-stage").replaceChildren(overlay.node);
      readings.show({ label: "unknown", score: null }, null);
      chart.show(timeline, 0, SPAN_S);
      clearWindow();
      showText(byId("rest"), null);
      byId("calibrate").disabled = false;
      showText(byId("hint"), "Starting…");
      showStep("running");
      byId("reconnect").hidden = true;
      Object.assign(byId("stop"), { hidden: false, disabled: false }).focus();
      if (byId("live").hidden) leaveLive();
    } else if (message.type === "frame") {
      const { t_s, stress, label, face, person = null } = message;
      timeline.push({ t_s, stress, person });
      picker.show(message);
      if (person !== null && person !== windowPerson) clearWindow();
      while (timeline[0].t_s < t_s - SPAN_S) timeline.shift();
      chart.show(timeline, Math.max(t_s - SPAN_S, 0), Math.max(t_s, SPAN_S));
      readings.show({ label, score: stress }, face);
      overlay.outline(face);
      overlay.labelPeople(message.people);
      if (message.stress_change !== null && !byId("calibrate").disabled)
        showText(byId("change"), `${signed(message.stress_change, 2)} from your rest`);
      else showText(byId("change"), null);
      showText(byId("hint"), hint(message, camera, picker.several));
      showText(byId("clock"), clock(t_s));
    } else if (message.type === "window") {
      windowPerson = message.person ?? null;
      const whose = picker.several && windowPerson !== null ? `, person ${windowPerson}` : "";
      showText(byId("window"), `Overall${whose}: ${labelText(message.stress)}`);
      byId("live-signals").replaceChildren(definitionList(signalRows(message.signals)));
    } else if (message.type === "baseline") {
      showText(
        byId("rest"),
        message.profile ? "Calibrated." : "Your face was not clear. Try again.",
      );
      byId("calibrate").disabled = false;
    } else if (message.type === "error") {
      showText(byId("live-error"), message.message);
    }
  };
}

async function run() {
  // These throw on a missing key or a bad field, before the camera comes on.
  keyHeaders();
  readSelfReport();
  const camera = await openCamera();
  try {
    const picker = new PersonPicker(readOptions().face, (person) => stream.follow(person));
    const stream = await openStream(camera, view(camera, picker));
    byId("calibrate").onclick = () => {
      byId("calibrate").disabled = true;
      showText(byId("rest"), `Rest your face for ${BASELINE_S} seconds…`);
      stream.calibrate(BASELINE_S);
    };
    stop = () => {
      camera.track.stop();
      byId("stop").disabled = byId("follow").disabled = true;
      let selfReport = {};
      try {
        selfReport = readSelfReport();
      } catch (error) {
        showText(byId("live-error"), `${error.message} Text and behaviour were left out.`);
      }
      stream.end(selfReport);
    };
    camera.track.onended = () => {
      showText(byId("live-error"), "The camera was disconnected.");
      stop();
    };
    return await stream.result;
  } finally {
    camera.track.stop();
    byId("calibrate").disabled = true;
    byId("following").hidden = true;
    stop = null;
  }
}

async function start({ currentTarget: button }) {
  showText(byId("live-error"), null);
  button.disabled = true;
  try {
    byId("live-summary").replaceChildren(result(await run()));
    showStep("live-result");
    byId("live-result").querySelector("h2").focus();
  } catch (error) {
    showText(byId("live-error"), error.message);
    if (!byId("running").hidden) interrupted();
  } finally {
    button.disabled = false;
  }
}

/** After a lost connection there is no summary, so the chart stays on screen. */
function interrupted() {
  readings.show({ label: "unknown", score: null }, null);
  byId("live-stage").querySelector(".stage").replaceChildren();
  showText(byId("hint"), "The camera is off.");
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

/** Stops the camera, which must never run while its picture is hidden. */
export const leaveLive = () => byId("stop").click();
