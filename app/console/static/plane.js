// The valence–arousal plane: where the model places each emotion, and the trail of recent speech.

import { capital } from "./format.js";
import { colourOf } from "./palette.js";

const MARGIN = 20;
const NAME_OFFSET = 17;

export function paintPlane(surface, model, trail) {
  const { width, height, theme, pen } = surface;
  const place = ({ valence, arousal }) => [
    width / 2 + valence * (width / 2 - MARGIN),
    height / 2 - arousal * (height / 2 - MARGIN),
  ];
  paintAxes(surface);

  for (const [label, position] of Object.entries(model.positions)) {
    const [x, y] = place(position);
    const colour = colourOf(label, model.labels);
    pen.globalAlpha = 0.16;
    surface.disc(colour, x, y, 13);
    pen.globalAlpha = 1;
    surface.disc(colour, x, y, 3);
  }

  trail.forEach((reading, index) => {
    const colour = colourOf(reading.emotion, model.labels);
    const freshness = (index + 1) / trail.length;
    pen.globalAlpha = 0.12 + 0.7 * freshness;
    if (index) surface.line(colour, 1 + 2 * freshness, [place(trail[index - 1]), place(reading)]);
    surface.disc(colour, ...place(reading), 1.5 + 2.5 * freshness);
  });
  pen.globalAlpha = 1;

  for (const [label, position] of Object.entries(model.positions)) {
    paintName(surface, capital(label), place(position));
  }

  const latest = trail.at(-1);
  if (latest) {
    surface.disc(theme.ink, ...place(latest), 10);
    surface.disc(theme.card, ...place(latest), 8);
    surface.disc(colourOf(latest.emotion, model.labels), ...place(latest), 6);
  }
}

function paintAxes(surface) {
  const { width, height, theme, pen } = surface;
  pen.fillStyle = theme.well;
  pen.roundRect(0, 0, width, height, 10);
  pen.fill();
  surface.fill(theme.line, 0, Math.round(height / 2), width, 1);
  surface.fill(theme.line, Math.round(width / 2), 0, 1, height);
  surface.text("high arousal", width / 2 + 7, 13);
  surface.text("low arousal", width / 2 + 7, height - 13);
  surface.text("negative", 9, height / 2 + 21);
  surface.text("positive", width - 9, height / 2 + 21, { align: "right" });
}

/** The trail stays between the emotions, so a name goes on the outer side if it has room there. */
function paintName(surface, name, [x, y]) {
  const { width, height, theme } = surface;
  const outward = x < width / 2 ? -1 : 1;
  const room = width / 2 - Math.abs(x - width / 2) - NAME_OFFSET - 4;
  const side = surface.pen.measureText(name).width < room ? outward : -outward;
  const offAxis = Math.abs(y - height / 2) < 9 ? 10 : 0;
  const style = { align: side > 0 ? "left" : "right", colour: theme.ink, weight: 500 };
  surface.text(name, x + NAME_OFFSET * side, y - offAxis, style);
}
