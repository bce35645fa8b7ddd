// The canvas: waveform, spectrogram and turns over one time axis, which zooms and scrolls.
import { ask, h } from "./common.js";

const BINS = 128;
const [LEFT, OVERVIEW, RULER, LANE, USED] = [64, 16, 22, 46, 12];
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const INK = "#1d2530";
export const DOUBTFUL = "doubtful";

export function clock(time, decimals = 0) {
  const [minutes, seconds] = [Math.floor(time / 60), (time % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")];
  return minutes < 60 ? `${minutes}:${seconds}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${seconds}`;
}

export class Screen {
  canvas = h("canvas", { tabindex: 0, "aria-label": "Waveform, spectrogram and turns" });
  duration = 0;
  start = 0;
  end = 1;
  selection = [0, 0];
  turns = [];
  labels = [];
  chosen = "";
  used = [];
  playhead = null;
  #picture = null;
  #fetching = false;
  #wanted = false;

  constructor(number) {
    this.number = number;
    new ResizeObserver(() => this.show(this.start, this.end)).observe(this.canvas);
  }

  get width() {
    return Math.max(this.canvas.clientWidth - LEFT, 1);
  }

  x(time) {
    return LEFT + ((time - this.start) / (this.end - this.start)) * this.width;
  }

  time(x) {
    return Math.min(Math.max(this.start + ((x - LEFT) / this.width) * (this.end - this.start), 0), this.duration);
  }

  /** Which part of the screen a height lies in. */
  region(y) {
    return y < OVERVIEW ? "overview" : y > this.canvas.clientHeight - LANE - USED ? "turns" : "sound";
  }

  overviewTime(x) {
    return ((x - LEFT) / this.width) * this.duration;
  }

  /** The last picture is stretched at once, and a sharp one follows. */
  show(start, end) {
    const length = Math.max(Math.min(end - start, this.duration), 0.02);
    this.start = Math.max(Math.min(start, this.duration - length), 0);
    this.end = this.start + length;
    this.draw();
    this.#fetch();
  }

  zoom(factor, about = (this.start + this.end) / 2) {
    this.show(about - (about - this.start) * factor, about + (this.end - about) * factor);
  }

  async #fetch() {
    this.#wanted = true;
    if (this.#fetching || !this.duration || !this.canvas.isConnected) return;
    [this.#fetching, this.#wanted] = [true, false];
    const { start, end } = this;
    const columns = Math.min(Math.round(this.width), 4096);
    try {
      const bytes = await ask("view", { number: this.number, start_s: start, end_s: end, columns });
      const image = new ImageData(columns, BINS);
      new Uint8Array(bytes, 2 * columns).forEach((darkness, index) => (image.data[4 * index + 3] = darkness));
      this.#picture = { start, end, envelope: new Int8Array(bytes, 0, 2 * columns), spectrogram: await createImageBitmap(image) };
      this.canvas.dataset.shown = `${start.toFixed(2)}-${end.toFixed(2)}`;
    } catch {
      this.#picture = null; // The line under the screen gives the reason.
    }
    this.#fetching = false;
    this.draw();
    if (this.#wanted) this.#fetch();
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width) return;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    const top = OVERVIEW + RULER;
    const bottom = height - LANE - USED;
    const middle = top + (bottom - top) * 0.36;
    this.#drawMargin(pen, middle, bottom);
    pen.beginPath();
    pen.rect(LEFT, 0, width, height);
    pen.clip();
    this.#drawRuler(pen);
    this.#drawSound(pen, top, middle, bottom);
    this.#drawTurns(pen, bottom);
    const [from, to] = this.selection.map((time) => this.x(time));
    pen.fillStyle = "#0b5c8f26";
    pen.fillRect(from, top, to - from, height);
    pen.fillStyle = "#0b5c8f";
    for (const x of [from, to]) pen.fillRect(x - 0.5, top, 1, height);
    pen.fillStyle = "#000";
    if (this.playhead !== null) pen.fillRect(this.x(this.playhead) - 1, OVERVIEW, 2, height);
  }

  #drawMargin(pen, middle, bottom) {
    Object.assign(pen, { fillStyle: "#5a6572", textAlign: "right" });
    for (const kilohertz of [1, 2, 4, 6]) pen.fillText(`${kilohertz} kHz`, LEFT - 8, bottom - ((bottom - middle) * kilohertz) / 8);
    pen.fillText("Used", LEFT - 8, bottom + USED / 2);
    pen.fillText("Turns", LEFT - 8, bottom + USED + LANE / 2);
    Object.assign(pen, { fillStyle: "#d5dae0", textAlign: "left" });
    pen.fillRect(LEFT - 1, 0, 1, this.canvas.clientHeight);
    for (const y of [OVERVIEW + RULER, middle, bottom]) pen.fillRect(LEFT, Math.round(y), this.width, 1);
  }

  #drawRuler(pen) {
    const length = this.end - this.start;
    pen.fillStyle = "#eaeef2";
    pen.fillRect(LEFT, 0, this.width, OVERVIEW);
    pen.fillStyle = "#8a97a5";
    pen.fillRect(LEFT + (this.start / this.duration) * this.width, 4, Math.max((length / this.duration) * this.width, 4), OVERVIEW - 8);
    const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400].find((each) => (each / length) * this.width > 80);
    pen.fillStyle = "#5a6572";
    for (let tick = Math.ceil(this.start / step); tick * step <= this.end; tick++) {
      pen.fillRect(this.x(tick * step), OVERVIEW + RULER - 8, 1, 8);
      pen.fillText(clock(tick * step, Math.max(0, -Math.floor(Math.log10(step)))), this.x(tick * step) + 4, OVERVIEW + RULER / 2 + 1);
    }
  }

  #drawSound(pen, top, middle, bottom) {
    if (!this.#picture) return;
    const { start, end, envelope, spectrogram } = this.#picture;
    const [left, across] = [this.x(start), this.x(end) - this.x(start)];
    const [centre, scale, columns] = [(top + middle) / 2, (middle - top - 8) / 254, envelope.length / 2];
    pen.drawImage(spectrogram, left, middle + 1, across, bottom - middle - 1);
    pen.beginPath();
    for (let column = 0; column < columns; column++) pen.lineTo(left + (across * column) / columns, centre - envelope[2 * column + 1] * scale - 0.5);
    for (let column = columns - 1; column >= 0; column--) pen.lineTo(left + (across * column) / columns, centre - envelope[2 * column] * scale + 0.5);
    pen.fillStyle = "#34404d";
    pen.fill();
  }

  /** The chosen talker is filled, the others are outlined, and doubtful stretches are low, so colour is never needed. */
  #drawTurns(pen, bottom) {
    const visible = ([start, end]) => end > this.start && start < this.end;
    const across = ([start, end]) => [Math.max(this.x(start), LEFT - 2), Math.min(this.x(end), LEFT + this.width + 2)];
    pen.fillStyle = INK;
    for (const [left, right] of this.used.filter(visible).map(across)) pen.fillRect(left, bottom + 4, right - left, USED - 6);
    for (const turn of this.turns.filter(visible)) {
      const [[left, right], label] = [across(turn), turn[2]];
      const colour = label === DOUBTFUL ? "#8a939d" : COLOURS[this.labels.indexOf(label) % COLOURS.length];
      const inset = label === DOUBTFUL ? 15 : 4;
      const box = [left, bottom + USED + inset, right - left, LANE - 2 * inset];
      pen.fillStyle = colour + (label === this.chosen ? "99" : "22");
      pen.fillRect(...box);
      Object.assign(pen, { strokeStyle: label === this.chosen ? INK : colour, fillStyle: "#000" });
      if (right - left > 3) pen.strokeRect(...box);
      const texts = [label, `${this.labels.indexOf(label) + 1 || "?"}`];
      const text = right - left > 12 && texts.find((each) => pen.measureText(each).width < right - left - 8);
      if (text) pen.fillText(text, left + 5, bottom + USED + LANE / 2);
    }
  }
}
