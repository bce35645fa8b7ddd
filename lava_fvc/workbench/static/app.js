// The frame of the page. It shows the case folder as it is, and looks again every second.
import { ask, edit, h, tell } from "./common.js";
import { listenView } from "./listen.js";
import { caseView, exhibitsView, populationView, resultsView, welcomeView } from "./views.js";

const VIEWS = {
  case: ["1 Case", caseView],
  exhibits: ["2 Exhibits", exhibitsView],
  listen: ["3 Listen and select", listenView],
  population: ["4 Population", populationView],
  results: ["5 Results", resultsView],
};
const main = document.querySelector("main");
let shown = "";
let wasRunning = false;
let asked = 0;
let pressed = false;

async function refresh() {
  const turn = ++asked;
  const state = await ask("state");
  if (turn !== asked) return;
  showJob(state.job);
  const [name, number] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const view = name in VIEWS ? name : state.result ? "results" : "case";
  document.querySelector("#where").textContent = state.case?.case || state.folder;
  const key = JSON.stringify([location.hash, { ...state, job: state.job?.running }]);
  // A field that is being typed in, or a button that is being pressed, is not pulled away.
  const typing = main.contains(document.activeElement) && document.activeElement.matches("input:not([type]), textarea");
  if (key === shown || ((typing || pressed) && shown.startsWith(JSON.stringify([location.hash]).slice(0, -1)))) return;
  shown = key;
  const links = Object.entries(VIEWS).map(([each, [title]]) => h("a", { href: `#${each}`, "aria-current": each === view && "page" }, title));
  document.querySelector("nav").replaceChildren(...links);
  let page;
  if (state.error) page = h("div", { class: "page narrow" }, h("p", { class: "card problem" }, `${state.error} Mend it in a text editor.`));
  else page = state.empty && !name ? welcomeView(state) : VIEWS[view][1](state, number);
  if (main.firstChild !== page) main.replaceChildren(page);
}

function showJob(job) {
  const box = document.querySelector("#job");
  if (job?.running && box.hidden) {
    box.replaceChildren(h("span"), h("progress", { max: 100 }), h("button", { onclick: () => edit(() => ask("cancel")) }, "Cancel"));
  }
  box.hidden = !job?.running;
  if (job?.running) {
    box.firstChild.textContent = job.stage ? `${job.title}: ${job.stage.toLowerCase()}` : job.title;
    if (job.percent !== null) box.children[1].value = job.percent;
  } else if (wasRunning) {
    tell(job.error && `${job.title} did not finish. ${job.error}`);
    document.dispatchEvent(new CustomEvent("finished", { detail: job }));
  }
  wasRunning = Boolean(job?.running);
}

const look = () => refresh().catch((error) => tell(error.message));
document.addEventListener("edited", look);
document.addEventListener("started", () => (wasRunning = true));
addEventListener("pointerdown", () => (pressed = true));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(() => (pressed = false)));
addEventListener("hashchange", look);
(async function poll() {
  await look();
  setTimeout(poll, 1000);
})();
