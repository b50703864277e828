// Sends the camera's frames over a WebSocket, and passes on the server's messages.

import { UNREACHABLE, needsKey, postJson, readOptions } from "./form.js";

const FRAME_MS = 100;
// Two frames in flight keep up the frame rate on a slow link without building a backlog.
const MAX_UNANSWERED = 2;
const SILENCE_MS = 10_000;

async function address() {
  const url = new URL("v1/stream", location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const { face } = readOptions();
  if (face) url.searchParams.set("face", face);
  if (needsKey) url.searchParams.set("ticket", (await postJson("v1/stream/tickets")).ticket);
  return url;
}

/** `result` resolves with the Analysis after `end`, or rejects if the socket is lost. */
export async function openStream(camera, onMessage) {
  const socket = new WebSocket(await address());
  const { promise: result, resolve, reject } = Promise.withResolvers();
  const send = (message) => socket.send(JSON.stringify(message));
  let [sent, answered, ending, failureMessage] = [0, 0, false, UNREACHABLE];
  let started_ms, timer, watchdog;

  function lost() {
    clearTimeout(timer);
    clearTimeout(watchdog);
    socket.close();
    reject(new Error(failureMessage));
  }

  function expectReply() {
    watchdog ??= setTimeout(lost, SILENCE_MS);
  }

  async function sendFrame() {
    const now_ms = performance.now();
    started_ms ??= now_ms;
    const image = sent - answered < MAX_UNANSWERED && (await camera.grab());
    if (ending || socket.readyState !== WebSocket.OPEN) return;
    if (image) {
      send({ type: "time", t_s: (now_ms - started_ms) / 1000 });
      socket.send(image);
      sent += 1;
      expectReply();
    }
    timer = setTimeout(sendFrame, now_ms + FRAME_MS - performance.now());
  }

  socket.onclose = lost;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    watchdog = clearTimeout(watchdog);
    answered = (message.seq ?? answered - 1) + 1;
    if (ending || answered < sent) expectReply();
    failureMessage =
      message.code === "busy"
        ? `${message.message} Try again soon.`
        : "The connection to the server was lost.";
    if (message.type === "ready") sendFrame();
    if (message.type === "result") resolve(message.analysis);
    onMessage(message);
  };
  expectReply();

  function end(selfReport) {
    ending = true;
    send({ type: "context", ...selfReport });
    send({ type: "end" });
    expectReply();
  }

  return {
    result,
    end,
    calibrate: (seconds) => send({ type: "calibrate", seconds }),
    follow: (person) => send({ type: "follow", person }),
  };
}
