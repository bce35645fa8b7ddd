// Playing any list of spans without gaps, however long the recording is.
import { announce, ask, problemOf, redraw } from "../session.js";

const RATE_HZ = 16000;
const BLOCK_S = 8;
const BLOCK_SAMPLES = BLOCK_S * RATE_HZ;
const AHEAD_S = 2;
const LEAD_S = 0.03;
const WAKE_MS = 30;
const KEPT_PIECES = 200;

/** @typedef {{ output: GainNode, pieces: { at: number, start: number, length: number }[] }} Playing */

export class Player {
  /** @type {AudioContext | undefined} */
  #context;
  /** @type {Playing | null} */
  #playing = null;

  get playing() {
    return this.#playing !== null;
  }

  /** The time in the recording that is sounding now, or null. */
  get position() {
    const now = this.#context?.currentTime ?? 0;
    const piece = this.#playing?.pieces.findLast((each) => each.at <= now);
    return piece ? piece.start + Math.min(now - piece.at, piece.length) : null;
  }

  stop() {
    if (!this.#playing) return;
    this.#playing.output.disconnect();
    this.#playing = null;
    redraw();
  }

  /**
   * @param {string} sound
   * @param {import("./times.js").Span[]} spans
   */
  async play(sound, spans) {
    this.stop();
    this.#context ??= new AudioContext({ sampleRate: RATE_HZ });
    const context = this.#context;
    /** @type {Playing} */
    const playing = { output: context.createGain(), pieces: [] };
    this.#playing = playing;
    playing.output.connect(context.destination);
    redraw();
    const lastsUntil = async (/** @type {number} */ time) => {
      while (this.#playing === playing && context.currentTime < time) {
        await new Promise((resume) => setTimeout(resume, WAKE_MS));
      }
      return this.#playing === playing;
    };
    let next = 0;
    try {
      for await (const { start, samples } of pieces(sound, spans)) {
        if (!(await lastsUntil(next / RATE_HZ - AHEAD_S))) return;
        const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE_HZ });
        buffer.copyToChannel(samples, 0);
        const source = new AudioBufferSourceNode(context, { buffer });
        next = Math.max(next, Math.ceil((context.currentTime + LEAD_S) * RATE_HZ));
        source.connect(playing.output);
        source.start(next / RATE_HZ);
        const piece = { at: next / RATE_HZ, start: start / RATE_HZ, length: buffer.duration };
        playing.pieces = [...playing.pieces.slice(-KEPT_PIECES), piece];
        next += samples.length;
      }
    } catch (error) {
      announce({ problem: problemOf(error) });
    }
    if (await lastsUntil(next / RATE_HZ)) this.stop();
  }
}

/**
 * Fetch the spans' samples, a block of the recording at a time.
 * @param {string} sound
 * @param {import("./times.js").Span[]} spans
 */
async function* pieces(sound, spans) {
  let blockStart = -1;
  let block = new Float32Array();
  for (const [from, to] of spans) {
    const end = Math.round(to * RATE_HZ);
    for (let start = Math.max(Math.round(from * RATE_HZ), 0); start < end;) {
      if (blockStart !== start - (start % BLOCK_SAMPLES)) {
        blockStart = start - (start % BLOCK_SAMPLES);
        const response = await ask("samples", { sound, start_s: blockStart / RATE_HZ, length_s: BLOCK_S });
        block = new Float32Array(await response.arrayBuffer());
      }
      const samples = block.subarray(start - blockStart, end - blockStart);
      yield { start, samples };
      start += samples.length;
    }
  }
}
