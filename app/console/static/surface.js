// A canvas that is sharp on any screen, and repaints itself when its size or the theme changes.

const COLOURS = ["card", "well", "line", "ink", "soft", "wave", "alarm", "warm"];
const surfaces = new WeakMap();
const sizes = new ResizeObserver((entries) => {
  for (const { target, contentRect } of entries) surfaces.get(target).resize(contentRect);
});
let theme = readTheme();

function readTheme() {
  const style = getComputedStyle(document.body);
  const colours = COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]);
  return { ...Object.fromEntries(colours), font: style.fontFamily };
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  theme = readTheme();
  for (const canvas of document.querySelectorAll("canvas")) surfaces.get(canvas)?.repaint();
});

export class Surface {
  width = 0;
  height = 0;
  #due = false;

  /** `paint(surface)` draws in CSS pixels on a blank canvas. */
  constructor(canvas, paint) {
    Object.assign(this, { canvas, paint, pen: canvas.getContext("2d") });
    surfaces.set(canvas, this);
    sizes.observe(canvas);
  }

  get theme() {
    return theme;
  }

  resize({ width, height }) {
    Object.assign(this, { width, height });
    this.repaint();
  }

  /** Paints once before the next frame, however often it is called. */
  repaint() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      if (!this.width) return;
      this.canvas.width = Math.round(this.width * devicePixelRatio);
      this.canvas.height = Math.round(this.height * devicePixelRatio);
      this.pen.scale(devicePixelRatio, devicePixelRatio);
      this.paint(this);
    });
  }

  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  disc(colour, x, y, radius) {
    this.pen.fillStyle = colour;
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  line(colour, width, points) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: width });
    this.pen.lineJoin = this.pen.lineCap = "round";
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(x, y);
    this.pen.stroke();
  }

  text(text, x, y, { colour = theme.soft, align = "left", weight = 400, room } = {}) {
    Object.assign(this.pen, { fillStyle: colour, textAlign: align, textBaseline: "middle" });
    this.pen.font = `${weight} 12px ${theme.font}`;
    this.pen.fillText(text, x, y, room);
  }

  dispose() {
    sizes.unobserve(this.canvas);
  }
}
