// Playing any list of spans without gaps, however long the recording is.
import { ask, tell } from "./common.js";

const RATE = 16000;
const BLOCK_S = 8;
const AHEAD_S = 2;

export class Player {
  #context;
  #session = null;

  get playing() {
    return this.#session !== null;
  }

  /** The time in the recording that is sounding now, or null. */
  get position() {
    const now = this.#context?.currentTime;
    const piece = this.#session?.pieces.findLast((each) => each.at <= now);
    return piece ? piece.start + Math.min(now - piece.at, piece.length) : null;
  }

  stop() {
    this.#session?.output.disconnect();
    this.#session = null;
  }

  async play(number, spans) {
    this.stop();
    const context = (this.#context ??= new AudioContext({ sampleRate: RATE }));
    const session = (this.#session = { output: context.createGain(), pieces: [] });
    const wait = async (until) => {
      while (this.#session === session && context.currentTime < until) await new Promise((done) => setTimeout(done, 30));
      return this.#session === session;
    };
    session.output.connect(context.destination);
    let block = { index: -1 };
    let next = 0;
    try {
      for (const [from, to] of spans) {
        for (let start = Math.round(from * RATE), end = Math.round(to * RATE); start < end; ) {
          const index = Math.floor(start / (BLOCK_S * RATE));
          if (block.index !== index) {
            const bytes = await ask("samples", { number, start_s: index * BLOCK_S, end_s: (index + 1) * BLOCK_S });
            block = { index, samples: new Float32Array(bytes) };
          }
          if (!(await wait(next / RATE - AHEAD_S))) return;
          const samples = block.samples.subarray(start - index * BLOCK_S * RATE, end - index * BLOCK_S * RATE);
          const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
          buffer.copyToChannel(samples, 0);
          const source = new AudioBufferSourceNode(context, { buffer });
          next = Math.max(next, Math.ceil((context.currentTime + 0.03) * RATE));
          source.connect(session.output);
          source.start(next / RATE);
          session.pieces = [...session.pieces.slice(-200), { at: next / RATE, start: start / RATE, length: buffer.duration }];
          [next, start] = [next + samples.length, start + samples.length];
        }
      }
    } catch (error) {
      tell(error.message);
    }
    if (await wait(next / RATE)) this.stop();
  }
}
