// The File view's timeline: zooming, scrolling, seeking and playing.

import { byId, setText } from "./dom.js";
import { capital, clock } from "./format.js";
import { Surface } from "./surface.js";
import { GUTTER, paintTimeline, timelineHeight } from "./timeline.js";

const SHORTEST_SPAN_SECONDS = 8;
const [scroller, player] = [byId("recording"), byId("player")];
const [extent, playhead] = [".extent", ".playhead"].map((part) => scroller.querySelector(part));

let recording = { channels: [], labels: [], duration: 1 };
let [zoom, position] = [1, 0];

const surface = new Surface(scroller.querySelector("canvas"), () => {
  // The browser scrolls an empty box as wide as the zoomed plot, behind a canvas that stays put.
  stretch();
  paintTimeline(surface, { ...recording, from: from(), span: span() });
  showPosition();
});

const span = () => recording.duration / zoom;
const scale = () => (surface.width - GUTTER) / span();
const from = () => scroller.scrollLeft / scale();
const inView = (seconds) => seconds >= from() && seconds <= from() + span();
const deepestZoom = () => Math.max(1, recording.duration / SHORTEST_SPAN_SECONDS);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const timeAt = ({ clientX }) =>
  from() + (clientX - scroller.getBoundingClientRect().left - GUTTER) / scale();

function stretch() {
  extent.style.width = `calc(${GUTTER}px + (100% - ${GUTTER}px) * ${zoom})`;
}

function showPosition() {
  playhead.hidden = !inView(position);
  playhead.style.transform = `translateX(${GUTTER + (position - from()) * scale()}px)`;
  setText(byId("clock"), `${clock(position)} / ${clock(recording.duration)}`);
}

/** Tells a screen reader the time and how each channel sounds there. */
function describePosition() {
  const voices = recording.channels.map(({ name, windows }) => {
    const heard = windows.findLast(({ start, end }) => start <= position && position < end);
    return `${name}: ${heard ? capital(heard.emotion) : "no speech"}`;
  });
  scroller.ariaValueNow = Math.round(position);
  scroller.ariaValueText = [clock(position), ...voices].join(", ");
}

function reveal(seconds) {
  if (!inView(seconds)) scroller.scrollLeft = (seconds - span() / 10) * scale();
}

function seek(seconds) {
  player.currentTime = position = clamp(seconds, 0, recording.duration);
  reveal(position);
  showPosition();
  describePosition();
}

function zoomBy(factor, anchor = inView(position) ? position : from() + span() / 2) {
  const pixels = (anchor - from()) * scale();
  zoom = clamp(zoom * factor, 1, deepestZoom());
  stretch();
  scroller.scrollLeft = anchor * scale() - pixels;
  surface.repaint();
}

function follow() {
  if (player.paused) return;
  const following = inView(position); // a user who has scrolled away is left there
  position = player.currentTime;
  if (following) reveal(position);
  showPosition();
  requestAnimationFrame(follow);
}

// A format that the browser cannot play is explained by the File view, not thrown here.
const play = () => player.play().catch(() => {});
const toggle = () => (player.paused ? play() : player.pause());

export function playFrom(seconds) {
  seek(seconds);
  play();
}

export function pause() {
  player.pause();
}

export function showRecording(file, next) {
  recording = next;
  zoom = 1;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(file);
  byId("play").disabled = false;
  scroller.ariaValueMax = Math.round(recording.duration);
  surface.canvas.style.height = `${timelineHeight(recording.channels.length, recording.labels)}px`;
  seek(0);
  surface.repaint();
}

export function showPeaks(peaks) {
  recording.channels.forEach((channel, index) => (channel.peaks = peaks[index]));
  surface.repaint();
}

const KEYS = new Map([
  ["ArrowLeft", () => seek(position - span() / 20)],
  ["ArrowRight", () => seek(position + span() / 20)],
  ["PageDown", () => seek(position - span() / 2)],
  ["PageUp", () => seek(position + span() / 2)],
  ["Home", () => seek(0)],
  ["End", () => seek(recording.duration)],
  [" ", toggle],
  ["+", () => zoomBy(2)],
  ["=", () => zoomBy(2)],
  ["-", () => zoomBy(1 / 2)],
]);

scroller.onkeydown = (event) => {
  if (!KEYS.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS.get(event.key)();
};
scroller.onwheel = (event) => {
  if (!event.ctrlKey) return; // a trackpad's pinch arrives this way too
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / 200), timeAt(event));
};
scroller.onscroll = () => surface.repaint();
surface.canvas.onclick = (event) => playFrom(Math.max(from(), timeAt(event)));
byId("zoom-in").onclick = () => zoomBy(2);
byId("zoom-out").onclick = () => zoomBy(1 / 2);
byId("play").onclick = toggle;
player.onplay =
  player.onpause =
  player.onemptied =
    () => {
      setText(byId("play"), player.paused ? "Play" : "Pause");
      describePosition();
      follow();
    };
player.onerror = () => (byId("play").disabled = true);
