// Opens the webcam and takes JPEG frames from it.

import { el } from "./dom.js";

const LONG_SIDE_PX = 640;
const QUALITY = 0.85;
const FAILURES = {
  NotAllowedError:
    "The camera is blocked. Allow it for this site in the browser's address bar, then start again.",
  NotFoundError: "No camera was found. Connect one, or upload a video.",
  NotReadableError: "The camera could not be started. Another program may be using it.",
};

export async function openCamera() {
  if (!navigator.mediaDevices)
    throw new Error(
      "Browsers give a camera only to pages on HTTPS or localhost. You can still upload a video.",
    );
  const wanted = { video: { width: LONG_SIDE_PX, height: 480, facingMode: "user" } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    throw new Error(FAILURES[error.name] ?? `The camera could not be started: ${error.message}`);
  });
  const [track] = stream.getVideoTracks();
  const video = Object.assign(el("video", { playsinline: "", "aria-label": "Your camera" }), {
    muted: true,
    srcObject: stream,
  });
  await video.play().catch((error) => {
    track.stop();
    throw error;
  });
  const shrink = Math.min(LONG_SIDE_PX / Math.max(video.videoWidth, video.videoHeight), 1);
  const canvas = el("canvas", {
    width: Math.round(video.videoWidth * shrink),
    height: Math.round(video.videoHeight * shrink),
  });
  const { width, height } = canvas;
  const pen = canvas.getContext("2d");

  function grab() {
    // Turning a phone changes the picture's shape, so it is letterboxed, as it is on screen.
    const scale = Math.min(width / video.videoWidth, height / video.videoHeight);
    const [w, h] = [video.videoWidth * scale, video.videoHeight * scale];
    pen.fillRect(0, 0, width, height);
    pen.drawImage(video, (width - w) / 2, (height - h) / 2, w, h);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", QUALITY));
  }

  return { video, track, width, height, grab };
}
