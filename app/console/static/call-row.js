// One call in the Calls view. It is updated in place, so that its id can be selected and copied.

import { element, setText } from "./dom.js";
import { alertText, capital, clock } from "./format.js";
import { colourOf } from "./palette.js";
import { Surface } from "./surface.js";

const [TENSE, HEATED] = [0.25, 0.5];
const ALERTS_SHOWN = 2;

export const heatWord = (heat) => (heat >= HEATED ? "Heated" : heat >= TENSE ? "Tense" : "Calm");

export class CallRow {
  heat = element("strong");
  word = element("small");
  id = element("strong");
  details = element("small");
  emotion = element("span", "emotion");
  alerts = element("ul", "tags");
  sparkline = new Surface(element("canvas"), (surface) => paintSparkline(surface, this.call));
  node = element(
    "li",
    "card call",
    element("div", "heat", this.heat, this.word),
    element("div", "who", this.id, this.details),
    this.emotion,
    this.sparkline.canvas,
    this.alerts,
  );

  show(call, labels) {
    const previous = this.call;
    this.call = call;
    const live = call.state === "live";
    const ending =
      live || call.end_reason === "completed" ? [] : [call.end_reason.replaceAll("_", " ")];
    this.node.dataset.heat = live ? heatWord(call.heat) : "Ended";
    setText(this.heat, live ? Math.round(call.heat * 100) : "–");
    setText(this.word, this.node.dataset.heat);
    setText(this.id, call.call_id);
    setText(this.details, [call.source, clock(call.duration), ...ending].join(" · "));
    setText(this.emotion, capital(call.emotion ?? "no speech"));
    this.emotion.style.setProperty("--colour", call.emotion ? colourOf(call.emotion, labels) : "");
    if (call.alert_count !== previous?.alert_count) this.#showAlerts(call);
    if (call.duration !== previous?.duration) this.#showSparkline(call);
  }

  #showAlerts({ alerts, alert_count: count }) {
    const latest = alerts.slice(-ALERTS_SHOWN).reverse();
    this.alerts.replaceChildren(
      ...latest.map((alert) => element("li", "tag alert", alertText(alert))),
    );
    if (count > latest.length)
      this.alerts.append(element("li", "tag", `${count - latest.length} earlier`));
  }

  #showSparkline({ heat_series: series }) {
    const peak = Math.max(0, ...series.map(([, heat]) => heat));
    this.sparkline.canvas.role = "img";
    this.sparkline.canvas.ariaLabel = `Recent heat, at most ${Math.round(peak * 100)} of 100`;
    this.sparkline.repaint();
  }
}

function paintSparkline(surface, { heat_series: series, alerts, heat, state }) {
  const { width, height, theme, pen } = surface;
  surface.fill(theme.line, 0, height - 4, width, 1);
  if (!series.length) return;
  const [[first], [last]] = [series[0], series.at(-1)];
  const x = (seconds) => width - 5 - ((last - seconds) / Math.max(last - first, 10)) * (width - 10);
  const points = series.map(([seconds, value]) => [x(seconds), height - 4 - value * (height - 9)]);
  const tones = { Heated: theme.alarm, Tense: theme.warm };
  const colour = (state === "live" && tones[heatWord(heat)]) || theme.soft;
  surface.line(colour, 1.75, points);
  pen.lineTo(x(last), height - 4);
  pen.lineTo(x(first), height - 4);
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.13 }).fill();
  pen.globalAlpha = 1;
  surface.disc(colour, ...points.at(-1), 3);
  for (const { end } of alerts.filter(({ end }) => end >= first)) {
    surface.text("▲", x(end), height - 9, { colour: theme.alarm, align: "center" });
  }
}
