// The Upload tab: the drop zone, progress, and the result.

import { byId, showText } from "./dom.js";
import { keyHeaders, readOptions, readSelfReport } from "./form.js";
import { percent } from "./format.js";
import { runJob } from "./job.js";
import { playerFor } from "./overlay.js";
import { result } from "./result.js";

const MAX_MB = Number(document.body.dataset.maxUploadMb);
let request = null;
let fileUrl = null;

function showStep(id) {
  for (const step of ["drop", "sending", "upload-result"]) byId(step).hidden = step !== id;
  if (id !== "upload-result") {
    byId("upload-summary").replaceChildren();
    URL.revokeObjectURL(fileUrl);
  }
}

function showProgress(step, share) {
  if (share) byId("progress").value = share;
  else byId("progress").removeAttribute("value");
  showText(byId("sending-step"), share ? `${step}, ${percent(share)}` : step);
}

function formOf(file) {
  if (file.size > MAX_MB * 1e6) throw new Error(`This server takes files of up to ${MAX_MB} MB.`);
  const form = new FormData();
  const { text, behaviour } = readSelfReport();
  if (text) form.set("text", text);
  if (behaviour) form.set("behaviour", JSON.stringify(behaviour));
  for (const [name, value] of Object.entries(readOptions())) form.set(name, value);
  form.set("video", file);
  return form;
}

export async function upload(files) {
  if (files.length !== 1)
    return showText(byId("upload-error"), files.length ? "Drop one file at a time." : null);
  const [file] = files;
  request?.abort();
  showText(byId("upload-error"), null);
  const { signal } = (request = new AbortController());
  try {
    const pending = runJob(formOf(file), keyHeaders(), signal, showProgress);
    showText(byId("sending-name"), file.name);
    showProgress("Uploading");
    showStep("sending");
    byId("cancel").focus();
    const analysis = await pending;
    signal.throwIfAborted();
    fileUrl = URL.createObjectURL(file);
    byId("upload-summary").replaceChildren(result(analysis, playerFor(fileUrl, analysis)));
    showText(byId("upload-name"), file.name);
    showStep("upload-result");
    byId("upload-name").focus();
  } catch (error) {
    if (signal.aborted) return;
    showText(byId("upload-error"), error.message);
    showStep("drop");
  }
}

export function setUpUpload() {
  byId("file").onchange = ({ target }) => {
    upload([...target.files]);
    target.value = "";
  };
  byId("cancel").onclick = byId("another").onclick = () => {
    request.abort();
    showStep("drop");
    byId("file").focus();
  };
}
