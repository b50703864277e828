// Starts the page: its two tabs, the text form, and dropping a file anywhere on it.

import { byId, showText } from "./dom.js";
import { needsKey, postJson, readSelfReport } from "./form.js";
import { leaveLive, setUpLive } from "./live.js";
import { scoreResult } from "./result.js";
import { setUpUpload, upload } from "./upload.js";

const tabs = [...document.querySelectorAll("[role=tab]")];

function select(chosen) {
  if (chosen.id === "live-tab") byId("upload").querySelector("video")?.pause();
  else leaveLive();
  for (const tab of tabs) {
    Object.assign(tab, { ariaSelected: String(tab === chosen), tabIndex: tab === chosen ? 0 : -1 });
    byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}

async function scoreWithoutVideo(event) {
  event.preventDefault();
  showText(byId("score-error"), null);
  byId("score-result").replaceChildren();
  try {
    const selfReport = readSelfReport();
    if (!Object.keys(selfReport).length)
      throw new Error("Write something or fill in your day first.");
    byId("score-result").replaceChildren(scoreResult(await postJson("v1/score", selfReport)));
  } catch (error) {
    showText(byId("score-error"), error.message);
  }
}

tabs.forEach((tab, index) => {
  tab.onclick = () => select(tab);
  tab.onkeydown = ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    select(tabs[1 - index]);
    tabs[1 - index].focus();
  };
});

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", name === "dragover");
    if (name !== "drop") return;
    select(byId("upload-tab"));
    upload([...event.dataTransfer.files]);
  });
}

byId("key-row").hidden = !needsKey;
setUpLive();
setUpUpload();
byId("context-form").onsubmit = scoreWithoutVideo;
