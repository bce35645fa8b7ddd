// What every view needs: elements, requests, and fields that save themselves.

/** An element. Children that are strings become text, never markup. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on") || name === "value") element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export async function send(address, body) {
  const response = await fetch(address, { method: "POST", body }).catch(() => {
    throw new Error("The workbench is no longer running. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? "The workbench failed.");
  return response.headers.get("content-type").includes("json") ? response.json() : response.arrayBuffer();
}

export const ask = (action, fields = {}) => send(`api/${action}`, JSON.stringify(fields));

export function tell(text) {
  const box = document.querySelector("#message");
  box.hidden = !text;
  box.replaceChildren(h("span", { class: "problem" }, text ?? ""), h("button", { onclick: () => tell() }, "Dismiss"));
}

let queue = Promise.resolve();

/** Run edits one after another, show any refusal, and then show the files as they are. */
export function edit(work) {
  queue = queue.then(work).catch((error) => tell(error.message));
  queue.then(() => document.dispatchEvent(new Event("edited")));
  return queue;
}

/** Save one key of the case or of an exhibit. It is refused if the file no longer has the value that was shown. */
export function change(owner, key, value) {
  return edit(async () => {
    await ask("change", { number: owner.number ?? "", key, was: owner[key], value });
    owner[key] = value;
  });
}

export function field(owner, key, title, { lines = 0, number = false, placeholder = "", ...rest } = {}) {
  const input = h(lines ? "textarea" : "input", { rows: lines || null, placeholder, value: owner[key] ?? "" });
  input.className = number || key === "number" ? "short" : "";
  const save = () => {
    clearTimeout(input.timer);
    const value = number ? Number(input.value) || null : input.value;
    if (value !== input.saved) change(owner, key, (input.saved = value));
  };
  input.saved = owner[key];
  input.onchange = save;
  // An exhibit's number names it, and so is saved only once it is whole.
  if (key !== "number" && !number) input.oninput = () => (clearTimeout(input.timer), (input.timer = setTimeout(save, 300)));
  return h("label", rest, title, input);
}

/** Options are pairs of a value and its text. */
export function choice(title, options, value, onchange, attributes = {}) {
  const select = h("select", { "aria-label": title }, options.map(([, text]) => h("option", {}, text)));
  select.selectedIndex = Math.max(options.findIndex(([each]) => each === value), 0);
  select.onchange = () => onchange(options[select.selectedIndex][0]);
  return h("label", attributes, title, select);
}

export const factTable = (rows) =>
  h("table", { class: "facts" }, rows.map(([name, value]) => h("tr", {}, h("th", {}, name), h("td", {}, value))));

const known = new Map();

/** An exhibit's quality and problems, asked for once for each version of it. */
export function factsOf(state, number) {
  const version = state.versions[number];
  if (!known.has(version)) known.set(version, ask("facts", { number }).catch((error) => (known.delete(version), { problem: error.message, rows: [], used_s: [], channels: 1 })));
  return known.get(version);
}

export const verdict = (facts) => h("p", { class: facts.problem ? "problem" : "fine" }, facts.problem ?? "Usable");
