// Runs a video as a job, and erases the job as soon as the page is done with it.

import { UNREACHABLE, fetchJson, responseError } from "./form.js";

const POLL_MS = 250;
// Jobs survive a restart of the server, so the page waits this long for it to come back.
const MAX_OUTAGE_MS = 60_000;

/** Resolves with the Analysis. `show` gets the step's name and, if known, its progress. */
export async function runJob(form, headers, signal, show) {
  const path = `v1/jobs/${(await send(form, headers, signal, show)).id}`;
  // If this fails, the job still expires.
  const erase = () => fetch(path, { method: "DELETE", headers, keepalive: true }).catch(() => {});
  addEventListener("pagehide", erase);
  try {
    return await poll(path, headers, signal, show);
  } finally {
    removeEventListener("pagehide", erase);
    erase();
  }
}

/** Uses XMLHttpRequest, because `fetch` cannot report an upload's progress. */
function send(form, headers, signal, show) {
  const xhr = Object.assign(new XMLHttpRequest(), { responseType: "json" });
  xhr.open("POST", "v1/jobs");
  for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
  let sent = false;
  xhr.upload.onprogress = ({ loaded, total }) => show("Uploading", loaded / total);
  xhr.upload.onload = () => (sent = true);
  // Once the whole file is sent, the server makes a job, so we wait for its id to erase it.
  signal.addEventListener("abort", () => sent || xhr.abort());
  return new Promise((resolve, reject) => {
    xhr.onload = () =>
      xhr.status === 202 ? resolve(xhr.response) : reject(responseError(xhr.status, xhr.response));
    xhr.onerror = xhr.onabort = () =>
      reject(
        new Error(
          "The file could not be sent. Check that it is a file, and that the server is running.",
        ),
      );
    xhr.send(form);
  });
}

async function poll(path, headers, signal, show) {
  let answered_ms = performance.now();
  for (;;) {
    const job = await fetchJson(path, { headers, signal }).catch((error) => {
      const temporary = error.message === UNREACHABLE || error.status >= 500;
      if (!temporary || performance.now() - answered_ms > MAX_OUTAGE_MS) throw error;
    });
    signal.throwIfAborted();
    if (job?.result) return job.result;
    if (job?.error) throw new Error(job.error.message);
    if (job) answered_ms = performance.now();
    if (!job) show("Waiting for the server");
    else show(job.status === "queued" ? "Waiting in the queue" : "Analysing", job.progress);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
