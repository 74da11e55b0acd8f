// The Live view: what the microphone hears, as it hears it.

import { byId, element, notify, setText } from "./dom.js";
import { alertText, capital, clock, duration, percent, signed } from "./format.js";
import { listen } from "./live-session.js";
import { INSECURE } from "./microphone.js";
import { colourOf } from "./palette.js";
import { paintPlane } from "./plane.js";
import { scoreBars } from "./scores.js";
import { Surface } from "./surface.js";
import { PEAKS_PER_SECOND, paintTimeline, timelineHeight } from "./timeline.js";

const HISTORY_SECONDS = 30;
const TRAIL_WINDOWS = 30;
const QUIET_AFTER_SECONDS = 1.5;
const FLOOR_DB = -60;
const ALERTS_SHOWN = 4;

let chosen; // the model for the next session
let shown; // the model whose results are on screen
let channel, showScores, session;
let [chunks, level] = [0, FLOOR_DB];

const now = () => chunks / PEAKS_PER_SECOND;

const plane = new Surface(byId("plane"), (surface) => {
  if (shown) paintPlane(surface, shown, channel.windows.slice(-TRAIL_WINDOWS));
});

const timeline = new Surface(byId("live-timeline"), (surface) => {
  if (!shown) return;
  const span = surface.width < 600 ? HISTORY_SECONDS / 2 : HISTORY_SECONDS;
  const from = Math.max(0, now() - span);
  paintTimeline(surface, { channels: [channel], labels: shown.labels, from, span });
});

function reset() {
  shown = chosen;
  chunks = 0;
  channel = { name: "You", windows: [], alerts: [], peaks: [], peaksFrom: 0 };
  showScores = scoreBars(byId("scores"), shown.labels);
  byId("live-timeline").style.height = `${timelineHeight(1, shown.labels)}px`;
  byId("live-alerts").replaceChildren();
  byId("now").style.removeProperty("--colour");
  byId("now").classList.add("quiet");
  setText(byId("now-title"), "Sounds like");
  setText(byId("emotion"), "No speech yet");
  for (const id of ["confidence", "position", "live-clock"]) setText(byId(id), "");
  plane.repaint();
  timeline.repaint();
}

function showLevel(decibels) {
  level = Math.max(FLOOR_DB, Math.min(0, decibels));
  byId("level").firstChild.style.width = percent(1 - level / FLOOR_DB);
  byId("level").ariaValueNow = Math.round(level);
}

function showReading(title, { emotion, scores, valence, arousal }) {
  byId("now").style.setProperty("--colour", colourOf(emotion, shown.labels));
  byId("now").classList.remove("quiet");
  setText(byId("now-title"), title);
  setText(byId("emotion"), capital(emotion));
  setText(byId("confidence"), percent(scores[emotion]));
  setText(byId("position"), `valence ${signed(valence)} · arousal ${signed(arousal)}`);
  showScores(scores, emotion);
}

function onPeak(peak) {
  chunks++;
  channel.peaks.push(peak);
  if (channel.peaks.length > (HISTORY_SECONDS + 1) * PEAKS_PER_SECOND) channel.peaks.shift();
  channel.peaksFrom = (chunks - channel.peaks.length) / PEAKS_PER_SECOND;
  showLevel(Math.max(20 * Math.log10(peak), level - 1)); // falls slowly, to be readable
  setText(byId("live-clock"), clock(now()));
  if (now() - channel.windows.at(-1)?.end > QUIET_AFTER_SECONDS) {
    byId("now").classList.add("quiet");
    setText(byId("now-title"), "Last heard");
  }
  if (chunks % 2) timeline.repaint(); // 25 frames a second are smooth enough
}

const recent = (spans) => spans.filter(({ end }) => end > now() - HISTORY_SECONDS);

const HANDLERS = {
  ready() {
    setText(byId("live-status"), "Listening. Speak as you would on the phone.");
  },
  window(event) {
    channel.windows = [...recent(channel.windows), event];
    showReading("Sounds like", event);
    plane.repaint();
  },
  alert(event) {
    channel.alerts = [...recent(channel.alerts), event];
    byId("live-alerts").prepend(element("li", "tag alert", alertText(event)));
    byId("live-alerts").children[ALERTS_SHOWN]?.remove();
  },
  summary({ channels: [pooled] }) {
    if (pooled.emotion)
      showReading(`Overall, from ${duration(pooled.speech_seconds)} of speech`, pooled);
    timeline.repaint();
  },
};

async function start() {
  session = new AbortController();
  reset();
  notify(byId("live-notice"));
  showListening(true, "Waiting for the microphone…");
  try {
    const onEvent = (event) => HANDLERS[event.type]?.(event);
    await listen({ model: shown.name, signal: session.signal, onPeak, onEvent });
  } catch (error) {
    notify(byId("live-notice"), error.message);
  }
  const restart = session.signal.reason === "new model";
  session = null;
  showListening(false, "Stopped. No audio was kept.");
  if (restart) start();
}

function showListening(listening, status) {
  setText(byId("listen"), listening ? "Stop" : "Start microphone");
  setText(byId("live-status"), status);
  byId("live-link").classList.toggle("listening", listening);
  showLevel(FLOOR_DB);
}

export function useModel(model) {
  chosen = model;
  byId("listen").disabled = Boolean(INSECURE);
  if (session) session.abort("new model");
  else reset();
}

byId("listen").onclick = () => (session ? session.abort() : start());
notify(byId("live-notice"), INSECURE);
