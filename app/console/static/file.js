// The File view: a recording goes to the server, and comes back as a timeline.

import { request } from "./api.js";
import { channelCard } from "./channel-card.js";
import { byId, notify, setText } from "./dom.js";
import { saveCsv, saveJson } from "./download.js";
import { duration } from "./format.js";
import { readPeaks } from "./peaks.js";
import { pause, showPeaks, showRecording } from "./recording.js";

// Browsers decode a file whole, so the waveform of a longer one could exhaust the tab's memory.
const WAVEFORM_LIMIT_HOURS = 3; // summed over channels
const UNDECODABLE =
  "This browser cannot decode the format, so there is no waveform. The analysis is complete.";
const TOO_LONG = `There is no waveform past ${WAVEFORM_LIMIT_HOURS} hours, summed over channels. The analysis is complete.`;

let model, current, job;

function showState(state, status) {
  byId("result").hidden = state !== "done";
  byId("drop").hidden = state === "done";
  byId("busy").hidden = state !== "busy";
  setText(byId("file-status"), status);
}

async function analyze(file) {
  job?.abort();
  const { signal } = (job = new AbortController());
  const { name, labels } = model;
  current = file;
  pause();
  notify(byId("file-notice"));
  setText(byId("file-title"), file.name);
  showState("busy", "Analysing…");
  try {
    const path = `v1/analyze?${new URLSearchParams({ model: name })}`;
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Error("It cannot be read. Choose one recording, not a folder.");
      });
    const analysis = {
      ...(await request(path, { method: "POST", body: file, signal })),
      source: file.name,
    };
    showAnalysis(file, analysis, labels);
    await addWaveform(file, analysis, signal);
  } catch (error) {
    if (signal.aborted) return;
    showState("idle", "Not analysed.");
    notify(byId("file-notice"), error.message);
  }
}

function showAnalysis(file, analysis, labels) {
  const channels = analysis.channels.map((summary) => {
    const own = (spans) => spans.filter(({ channel }) => channel === summary.channel);
    const name = `Channel ${summary.channel}`;
    return { name, summary, windows: own(analysis.windows), alerts: own(analysis.alerts) };
  });
  const count = (number, noun) => `${number || "no"} ${noun}${number === 1 ? "" : "s"}`;
  const facts = [count(channels.length, "channel"), count(analysis.alerts.length, "alert")];
  showState("done", [duration(analysis.duration), ...facts].join(" · "));
  showRecording(file, { channels, labels, duration: analysis.duration });
  byId("channels").replaceChildren(...channels.map((channel) => channelCard(channel, labels)));
  byId("save-json").onclick = () => saveJson(analysis);
  byId("save-csv").onclick = () => saveCsv(analysis, labels);
}

async function addWaveform(file, analysis, signal) {
  const tooLong = analysis.duration * analysis.channels.length > WAVEFORM_LIMIT_HOURS * 3600;
  const peaks = tooLong ? null : await readPeaks(file).catch(() => null);
  if (signal.aborted) return;
  if (peaks) showPeaks(peaks);
  else notify(byId("file-notice"), tooLong ? TOO_LONG : UNDECODABLE);
}

async function trySample() {
  const response = await fetch("sample.ogg").catch(() => null);
  if (response?.ok) analyze(new File([await response.blob()], "sample.ogg", { type: "audio/ogg" }));
  else
    notify(
      byId("file-notice"),
      "The sample could not be fetched. Check that the server is running.",
    );
}

export function useModel(next) {
  model = next;
  byId("sample").disabled = byId("choose").disabled = false;
  if (current) analyze(current);
}

byId("sample").onclick = trySample;
byId("choose").onclick = () => byId("picker").click();
byId("picker").onchange = ({ target }) => {
  if (target.files.length) analyze(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};

// The whole page takes drops: a near miss would otherwise make the browser leave for the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    const [file, another] = event.dataTransfer.files;
    if (type !== "drop" || !file || !model) return;
    location.hash = "#file";
    analyze(file);
    if (another) notify(byId("file-notice"), "Only the first file is shown. Drop one at a time.");
  });
}
