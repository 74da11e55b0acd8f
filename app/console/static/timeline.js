// The timeline of Live and File: for each channel, a waveform above one row for each emotion.
// The work follows the pixels and the windows in view, so an hour draws as smoothly as a minute.

import { capital, clock } from "./format.js";
import { colourOf } from "./palette.js";

export const GUTTER = 78; // pixels left of the plot, for the rows' names
export const PEAKS_PER_SECOND = 50;
const [MARKS, WAVE, ROW, GAP, AXIS] = [18, 46, 22, 6, 20]; // heights
const STEP_SECONDS = 0.4; // from one window to the next
const NARROWEST_BAR = 4;
const TICK_SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];

const channelHeight = (labels) => MARKS + WAVE + GAP + labels.length * ROW + GAP;
export const timelineHeight = (count, labels) => count * channelHeight(labels) + AXIS;

/**
 * Paints `span` seconds from `from`. Each channel has a `name`, `windows` and `alerts`, and
 * `peaks` (amplitudes from 0 to 1, the first at `peaksFrom` seconds) once they are known.
 */
export function paintTimeline(surface, { channels, labels, from, span }) {
  const { pen, width, height } = surface;
  const scale = (width - GUTTER) / span;
  const view = { from, to: from + span, scale, x: (seconds) => GUTTER + (seconds - from) * scale };
  paintAxis(surface, view);
  for (const channel of channels) {
    paintNames(surface, channel, labels);
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, 0, width, height);
    pen.clip();
    paintAlerts(surface, view, channel.alerts, channelHeight(labels) - GAP);
    paintWave(surface, view, channel);
    paintScores(surface, view, channel.windows, labels);
    pen.restore();
    pen.translate(0, channelHeight(labels));
  }
}

const rowTop = (row) => MARKS + WAVE + GAP + row * ROW;

function paintAxis(surface, { from, to, scale, x }) {
  const tick = TICK_SECONDS.find((seconds) => seconds * scale >= 70) ?? TICK_SECONDS.at(-1);
  for (let time = Math.ceil(Math.max(from, 0) / tick) * tick; time <= to; time += tick) {
    surface.fill(surface.theme.line, Math.round(x(time)), surface.height - AXIS - GAP, 1, GAP + 2);
    if (x(time) < surface.width - 22) {
      surface.text(clock(time), x(time), surface.height - 8, { align: "center" });
    }
  }
}

function paintNames(surface, { name }, labels) {
  const { theme, width } = surface;
  const room = GUTTER - 8;
  surface.text(name, 0, MARKS + WAVE / 2, { colour: theme.ink, weight: 600, room });
  surface.fill(theme.line, GUTTER, MARKS + WAVE / 2 - 0.5, width, 1);
  labels.forEach((label, row) => {
    surface.text(capital(label), 0, rowTop(row) + ROW / 2, { room });
    surface.fill(theme.well, GUTTER, rowTop(row) + 1, width, ROW - 2);
  });
}

function paintWave(surface, { from, to, scale, x }, { peaks, peaksFrom = 0 }) {
  if (!peaks) return;
  // Bars sit on a grid fixed to the audio, so they keep their shape as the view moves.
  const perBar = Math.max(1, Math.ceil((2 * PEAKS_PER_SECOND) / scale));
  const barWidth = (perBar / PEAKS_PER_SECOND) * scale;
  const offset = Math.round(peaksFrom * PEAKS_PER_SECOND);
  const first = Math.max(0, Math.floor((from * PEAKS_PER_SECOND) / perBar) * perBar);
  for (let index = first; index < to * PEAKS_PER_SECOND; index += perBar) {
    let peak = 0;
    const end = Math.min(index + perBar - offset, peaks.length);
    for (let i = Math.max(0, index - offset); i < end; i++) peak = Math.max(peak, peaks[i]);
    const size = Math.min(1, peak) ** 0.6 * WAVE; // compressed, so that quiet speech shows
    const left = x(index / PEAKS_PER_SECOND);
    surface.fill(surface.theme.wave, left, MARKS + (WAVE - size) / 2, barWidth * 0.75, size);
  }
}

/** Mean scores for each stretch of `seconds` in view. A window counts at its middle. */
function pool(windows, labels, { from, to }, seconds) {
  const bins = new Map();
  for (const { start, end, scores } of windows) {
    if (end < from - seconds || start > to + seconds) continue;
    const bin = Math.floor((start + end) / 2 / seconds + 0.501);
    if (!bins.has(bin)) bins.set(bin, { count: 0, sums: labels.map(() => 0) });
    const pooled = bins.get(bin);
    pooled.count++;
    labels.forEach((label, row) => (pooled.sums[row] += scores[label]));
  }
  return bins;
}

function paintScores(surface, view, windows, labels) {
  const seconds = STEP_SECONDS * Math.ceil(NARROWEST_BAR / (STEP_SECONDS * view.scale));
  const colours = labels.map((label) => colourOf(label, labels));
  for (const [bin, { count, sums }] of pool(windows, labels, view, seconds)) {
    const best = Math.max(...sums);
    sums.forEach((sum, row) => {
      const size = (sum / count) * (ROW - 2);
      const [left, top] = [view.x((bin - 0.5) * seconds), rowTop(row + 1) - 1 - size];
      surface.pen.globalAlpha = sum === best ? 1 : 0.4;
      surface.fill(colours[row], left, top, seconds * view.scale - 1, size);
    });
  }
  surface.pen.globalAlpha = 1;
}

function paintAlerts(surface, { from, to, x }, alerts, height) {
  const { pen, theme } = surface;
  const shown = alerts.filter(({ start, end }) => end >= from && start <= to);
  shown.forEach(({ start, end, rule }, index) => {
    pen.globalAlpha = 0.07;
    surface.fill(theme.alarm, x(start), MARKS, x(end) - x(start), height - MARKS);
    pen.globalAlpha = 1;
    surface.fill(theme.alarm, x(end) - 0.75, MARKS - 4, 1.5, height - MARKS + 4);
    const style = { colour: theme.alarm, weight: 600 };
    surface.text("▲", x(end), 9, { ...style, align: "center" });
    const room = x(end) - (index ? x(shown[index - 1].end) : GUTTER) - 20;
    if (pen.measureText(capital(rule)).width < room) {
      surface.text(capital(rule), x(end) - 10, 9, { ...style, align: "right" });
    }
  });
}
