// Listening to an exhibit and marking who speaks when. Every change of the turns is saved to its label file.
import { ask, change, choice, edit, factsOf, field, h, tell, verdict } from "./common.js";
import { Player } from "./player.js";
import { clock, DOUBTFUL, Screen } from "./screen.js";

const GRAB_PIXELS = 6;
const SHORTEST_S = 0.02;
const KEYS = [
  ["Space, Tab", "play"], ["wheel, Ctrl+I/O", "zoom"], ["Ctrl+E", "to selection"], ["Ctrl+F", "all"], ["←, →", "scroll"],
  ["Enter", "split"], ["1-9", "talker"], ["Delete", "exclude"], ["Ctrl+Z/Y", "undo, redo"],
];
const player = new Player();
let editor = null;

export function listenView(state, number) {
  const exhibit = state.case.exhibits.find((each) => each.number === number) ?? state.case.exhibits[0];
  if (!exhibit) return h("div", { class: "page narrow" }, h("p", { class: "card" }, "Add a recording under Exhibits first."));
  const key = JSON.stringify(["number", "file", "channel", "raw_format", "raw_rate", "allow_damaged"].map((name) => exhibit[name]));
  if (editor?.key !== key) editor = new Editor(exhibit.number, key);
  editor.update(state, exhibit);
  return editor.page;
}

addEventListener("hashchange", () => player.stop());
addEventListener("keydown", (event) => {
  if (!editor?.page.isConnected || event.target.matches("input, textarea, select")) return;
  // Tab plays, as in Praat, only from the screen, so that it still moves between the buttons.
  if (event.target.matches("button, a") && [" ", "Enter", "Tab"].includes(event.key)) return;
  if (editor.press(`${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.key.length > 1 ? event.key : event.key.toLowerCase()}`, event.shiftKey)) event.preventDefault();
});

class Editor {
  #undo = [];
  #redo = [];
  #version = null;
  #saving = 0;
  #count = null;
  #busy = "";

  constructor(number, key) {
    Object.assign(this, { number, key, screen: new Screen(number) });
    [this.top, this.tools, this.bottom, this.status] = ["row", "row", "row low", "row"].map((name) => h("div", { class: name }));
    const help = h("p", { class: "quiet" }, KEYS.map(([keys, what]) => [h("kbd", {}, keys), ` ${what} · `]), "drag boundaries");
    this.page = h("div", { class: "page full" }, this.top, this.tools, h("div", { class: "screen" }, this.screen.canvas), this.bottom, this.status, help);
    this.#watchPointer();
    this.#load();
  }

  async update(state, exhibit) {
    Object.assign(this, { state, exhibit });
    this.screen.chosen = exhibit.label || (exhibit.times ? "selected" : "");
    this.#drawControls();
    this.status.replaceChildren(h("p", { class: "quiet" }, "Checking the selected speech…"));
    await this.#readTurns();
    const facts = await factsOf(state, this.number);
    if (this.state !== state) return;
    this.screen.used = facts.used_s;
    this.status.replaceChildren(verdict(facts), h("span", { class: "quiet" }, facts.rows.find(([name]) => name === "Quality")?.[1]));
    this.several = facts.problem?.includes("more than one talker");
    if (!this.bottom.contains(document.activeElement)) this.#drawControls();
    this.screen.draw();
  }

  press(key, shift) {
    const { screen } = this;
    const [from, to] = screen.selection;
    const scroll = (share) => screen.show(screen.start + share * (screen.end - screen.start), screen.end + share * (screen.end - screen.start));
    const actions = [
      [[" ", "Tab"], () => (player.playing ? player.stop() : this.#playSelection())],
      [["Escape"], () => (player.stop(), screen.canvas.blur())],
      [["Ctrl+i", "Ctrl+1", "+"], () => screen.zoom(0.5, from >= screen.start && to <= screen.end ? (from + to) / 2 : undefined)],
      [["Ctrl+o", "Ctrl+3", "-"], () => screen.zoom(2)],
      [["Ctrl+e"], () => to > from && screen.show(from, to)],
      [["Ctrl+f", "Ctrl+a"], () => screen.show(0, screen.duration)],
      [["ArrowLeft", "PageUp"], () => scroll(-0.4)],
      [["ArrowRight", "PageDown"], () => scroll(0.4)],
      [["Enter"], () => this.#split()],
      [["Delete", "Backspace"], () => this.#label(null)],
      [["Ctrl+z"], () => this.#step(shift)],
      [["Ctrl+y"], () => this.#step(true)],
      [[..."123456789"], () => this.#label(screen.labels[key - 1] ?? this.#newLabel())],
    ];
    const action = actions.find(([keys]) => keys.includes(key) && !(shift && key === "Tab"));
    action?.[1]();
    return Boolean(action);
  }

  /** A long recording is shown as far as it has been read. */
  async #load() {
    for (let done = false; !done; ) {
      const track = await ask("track", { number: this.number }).catch(() => ({ done: true, duration_s: 0 }));
      const { screen } = this;
      const wasWhole = screen.start === 0 && screen.end >= screen.duration;
      [screen.duration, done] = [track.duration_s, track.done];
      screen.show(screen.start, wasWhole ? screen.duration : screen.end);
      screen.canvas.dataset.whole = done;
      await new Promise((resume) => setTimeout(resume, 250));
      if (editor !== this) return;
    }
  }

  async #readTurns() {
    if (this.#saving) return;
    const found = await ask("turns", { number: this.number }).catch(() => ({ turns: [], version: "" }));
    if (this.#saving || found.version === this.#version) return;
    [this.#undo, this.#redo, this.#version] = [[], [], found.version];
    this.#showTurns(found.turns);
  }

  #showTurns(turns) {
    const { screen } = this;
    screen.turns = turns;
    screen.labels = [...new Set(turns.map((turn) => turn[2]))].filter((label) => label !== DOUBTFUL).sort();
    screen.draw();
    this.#drawControls();
  }

  #save(turns, before = this.screen.turns) {
    if (before) [this.#undo, this.#redo] = [[...this.#undo, before], []];
    this.#showTurns(turns);
    this.#send("set-turns", { turns });
  }

  #send(action, fields) {
    this.#saving++;
    return edit(async () => {
      try {
        const saved = await ask(action, { number: this.number, version: this.#version, ...fields });
        this.#version = saved.version;
        if (action === "propose") this.#undo.push(this.screen.turns), this.#showTurns(saved.turns);
      } catch (error) {
        this.#version = null;
        throw error;
      } finally {
        [this.#saving, this.#busy] = [this.#saving - 1, ""];
        if (this.#version === null) await this.#readTurns();
        this.#drawControls();
      }
    });
  }

  #step(forward) {
    const [from, to] = forward ? [this.#redo, this.#undo] : [this.#undo, this.#redo];
    if (!from.length) return;
    to.push(this.screen.turns);
    this.#save(from.pop(), null);
  }

  #propose(like) {
    if (like && like[1] - like[0] < 1) return tell("First drag over a few seconds in which that voice speaks alone.");
    this.#busy = "Finding the talkers…";
    this.#drawControls();
    this.#send("propose", { like, count: this.#count });
  }

  #turnAt(time) {
    return this.screen.turns.find(([start, end]) => start <= time && time < end);
  }

  /** Give the selection, or the turn at the cursor, a label. With null it is excluded. */
  #label(label) {
    const { selection, turns } = this.screen;
    const [from, to] = selection[1] > selection[0] ? selection : (this.#turnAt(selection[0]) ?? []);
    if (from === undefined) return tell("First select a stretch, or click a turn.");
    const rest = turns.flatMap(([start, end, own]) => [[start, Math.min(end, from), own], [Math.max(start, to), end, own]]);
    const all = [...rest, ...(label ? [[from, to, label]] : [])];
    this.#save(all.filter(([start, end]) => end > start).sort((a, b) => a[0] - b[0]));
  }

  #newLabel() {
    let number = 1;
    while (this.screen.labels.includes(`speaker${number}`)) number++;
    return `speaker${number}`;
  }

  #split() {
    const cut = (turns, time) => turns.flatMap((turn) =>
      turn[0] + SHORTEST_S < time && time < turn[1] - SHORTEST_S ? [[turn[0], time, turn[2]], [time, turn[1], turn[2]]] : [turn]);
    this.#save(this.screen.selection.reduce(cut, this.screen.turns));
  }

  #playSelection() {
    const [from, to] = this.screen.selection;
    this.#play([[from, to > from ? to : this.screen.duration]]);
  }

  #playFromCursor(spans) {
    const from = this.screen.selection[0];
    const rest = spans.filter((span) => span[1] > from).map(([start, end]) => [Math.max(start, from), end]);
    this.#play(rest.length ? rest : spans);
  }

  #play(spans) {
    const { screen } = this;
    const follow = () => {
      screen.playhead = player.position;
      screen.canvas.dataset.playing = screen.playhead !== null;
      const away = screen.playhead !== null && (screen.playhead > screen.end || screen.playhead < screen.start);
      if (away) screen.show(screen.playhead, screen.playhead + screen.end - screen.start);
      else screen.draw();
      if (player.playing) requestAnimationFrame(follow);
    };
    const wasPlaying = player.playing;
    player.play(this.number, spans);
    if (!wasPlaying) follow();
  }

  #watchPointer() {
    const { screen } = this;
    const { canvas } = screen;
    const edgeAt = (event) => screen.region(event.offsetY) === "turns"
      ? screen.turns.flatMap((turn) => turn.slice(0, 2)).find((time) => Math.abs(screen.x(time) - event.offsetX) < GRAB_PIXELS)
      : undefined;
    let drag = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      const [time, region, edge] = [screen.time(event.offsetX), screen.region(event.offsetY), edgeAt(event)];
      drag = { time, region, edge, x: event.offsetX, before: screen.turns };
      if (region === "overview") return canvas.onpointermove(event);
      if (edge === undefined) screen.selection = (region === "turns" && this.#turnAt(time)?.slice(0, 2)) || [time, time];
      screen.draw();
    };
    canvas.onpointermove = (event) => {
      if (!drag) return void (canvas.style.cursor = edgeAt(event) === undefined ? "default" : "col-resize");
      const time = screen.time(event.offsetX);
      if (drag.region === "overview") {
        const [middle, half] = [screen.overviewTime(event.offsetX), (screen.end - screen.start) / 2];
        return screen.show(middle - half, middle + half);
      }
      if (drag.edge !== undefined) screen.turns = moved(drag.before, drag.edge, time);
      else if (Math.abs(event.offsetX - drag.x) > 2) screen.selection = [Math.min(time, drag.time), Math.max(time, drag.time)];
      screen.draw();
    };
    canvas.onpointerup = () => {
      if (drag?.edge !== undefined && screen.turns !== drag.before) this.#save(screen.turns, drag.before);
      drag = null;
      this.#drawControls();
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const sideways = ((event.shiftKey ? event.deltaY : event.deltaX) / screen.width) * (screen.end - screen.start);
      if (sideways) screen.show(screen.start + sideways, screen.end + sideways);
      else screen.zoom(Math.exp(event.deltaY / 400), screen.time(event.offsetX));
    };
  }

  #drawControls() {
    const { screen, exhibit, state } = this;
    const act = (title, action, attributes = {}) => h("button", { onclick: () => (action(), screen.canvas.focus()), ...attributes }, title);
    const inline = { class: "inline" };
    const [from, to] = screen.selection;
    const own = screen.turns.filter((turn) => turn[2] === screen.chosen);
    const exhibits = state.case.exhibits.map((each) => [each.number, `${each.number}, ${each.role}: ${each.file}`]);
    const counts = [[null, "any"], ...[1, 2, 3, 4, 5, 6].map((count) => [count, `${count}`])];
    this.top.replaceChildren(
      choice("Exhibit", exhibits, this.number, (number) => (location.hash = `listen/${encodeURIComponent(number)}`), inline), h("span", { class: "gap" }),
      act("Play", () => this.#playSelection()), act("Play this talker", () => this.#playFromCursor(own), { disabled: !own.length }),
      act("Play what is used", () => this.#playFromCursor(screen.used), { disabled: !screen.used.length }), act("Stop", () => player.stop()),
      h("span", { class: "grow" }), h("span", { class: "quiet" }, to > from ? `${clock(from, 2)} to ${clock(to, 2)}` : clock(from, 2)),
      act("Zoom in", () => this.press("+")), act("Zoom out", () => this.press("-")), act("All", () => this.press("Ctrl+f")));
    this.tools.replaceChildren(
      act("Find talkers", () => this.#propose(null), { disabled: Boolean(this.#busy) }), choice("Count", counts, this.#count, (count) => (this.#count = count), inline),
      act("Find the selected voice", () => this.#propose([...screen.selection]), { disabled: Boolean(this.#busy) }),
      h("span", { class: "quiet" }, this.#busy), h("span", { class: "gap" }), h("span", { class: "quiet" }, "Label as"),
      ...screen.labels.slice(0, 9).map((label, index) => act(`${index + 1} ${label}`, () => this.#label(label))),
      act("New talker", () => this.#label(this.#newLabel())), h("span", { class: "grow" }),
      act("Split", () => this.#split()), act("Exclude", () => this.#label(null)),
      act("Undo", () => this.#step(false), { disabled: !this.#undo.length }), act("Redo", () => this.#step(true), { disabled: !this.#redo.length }));
    const talkers = screen.labels.length ? [["", "Not chosen"], ...screen.labels.map((label) => [label, label])] : [["", "The whole recording"]];
    const name = state.case.examiner || "the examiner";
    const overrule = () => confirm("The check found two voices here. Have you listened, and is it one person?") && change(exhibit, "one_speaker", true);
    this.bottom.replaceChildren(
      choice("Talker to use", talkers, screen.chosen, (label) => change(exhibit, "label", label)),
      choice("Role", [["known", "Known"], ["questioned", "Questioned"], ["unused", "Not used"]], exhibit.role, (role) => change(exhibit, "role", role)),
      field(exhibit, "speaker", "Speaker's name"), h("span", { class: "grow" }),
      this.several ? act("It is one person", overrule) : "",
      exhibit.confirmed_by
        ? h("p", { class: "fine" }, `Confirmed by ${exhibit.confirmed_by}`)
        : act("I have listened: confirm this selection", () => change(exhibit, "confirmed_by", name), { class: "main" }));
  }
}

/** The turns with the boundary at one time moved, as far as its neighbours allow. */
function moved(turns, edge, time) {
  const touching = turns.filter(([start, end]) => start === edge || end === edge);
  const low = Math.max(0, ...touching.map(([start]) => (start < edge ? start + SHORTEST_S : 0)), turns.findLast(([, end]) => end < edge)?.[1] ?? 0);
  const high = Math.min(...touching.map(([, end]) => (end > edge ? end - SHORTEST_S : Infinity)), turns.find(([start]) => start > edge)?.[0] ?? Infinity);
  const place = Math.min(Math.max(time, low), high);
  return turns.map((turn) => turn.map((value) => (value === edge ? place : value)));
}
