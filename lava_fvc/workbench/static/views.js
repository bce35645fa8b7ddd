// The views that are forms and tables.
import { ask, change, choice, edit, factsOf, factTable, field, h, send, tell, verdict } from "./common.js";

const ROLES = [["known", "Known"], ["questioned", "Questioned"], ["unused", "Not used"]];
const RAW_FORMATS = ["mulaw", "alaw", "g722", "gsm", "s16le", "s16be", "u8"];

/** A place that is filled once its answer comes. */
function later(promise, fill, attributes = {}) {
  const place = h("div", { class: "stack", ...attributes }, h("p", { class: "quiet" }, "Reading…"));
  promise.then(fill, (error) => h("p", { class: "problem" }, error.message)).then((content) => place.replaceChildren(...[content].flat().filter(Boolean)));
  return place;
}

function start(action, fields, then = () => {}) {
  return edit(async () => {
    tell();
    then(await ask(action, fields));
    document.dispatchEvent(new Event("started"));
  });
}

export function welcomeView(state) {
  const example = () => start("example", {}, () => (location.hash = "results"));
  return h("div", { class: "page narrow" }, h("div", { class: "card stack" },
    h("h2", {}, "This folder is empty"),
    h("p", {}, `A case lives in one folder: its recordings, labels, population and reports. This one is ${state.folder}.`),
    h("p", {}, "The example has an interview and three calls, spoken by synthetic voices. It shows the steps and proves nothing."),
    h("div", { class: "row" },
      h("button", { class: "main", onclick: example, disabled: state.job?.running }, "Open the example case"),
      h("a", { class: "button", href: "#case" }, "Start a new case"))));
}

export function caseView(state) {
  const own = state.case;
  const long = (key, title, placeholder) => field(own, key, title, { lines: 2, class: "wide", placeholder });
  return h("div", { class: "page narrow" }, h("div", { class: "card stack" },
    h("h2", {}, "The case, as the report states it"),
    h("div", { class: "fields" },
      field(own, "case", "Case name or number"), field(own, "laboratory", "Laboratory"), field(own, "requester", "Requested by"),
      field(own, "examiner", "Examiner"), field(own, "reviewer", "Reviewer"),
      choice("Sex of the relevant population", [["", "Not stated"], ["F", "Women"], ["M", "Men"]], own.sex[0]?.toUpperCase() ?? "", (value) => change(own, "sex", value)),
      long("request", "Request"), long("information", "Information relied on"),
      long("same_speaker_proposition", "Same-speaker proposition", "The questioned speech was spoken by the known speaker."),
      long("different_speaker_proposition", "Different-speaker proposition", "The questioned speech was spoken by someone else from the reference population.")),
    h("p", { class: "quiet" }, `Every edit is saved at once in ${state.file}, which the command line runs too.`)));
}

export function exhibitsView(state) {
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.onchange = () => [...picker.files].forEach((file) => edit(() => send(`upload?name=${encodeURIComponent(file.name)}`, file)));
  const present = later(ask("offered"), ({ recordings }) => {
    const options = [["", "Choose…"], ...recordings.map((each) => [each, each])];
    return recordings.length > 0 && choice("Or one that is already in the folder", options, "", (path) => edit(() => ask("add", { path })), { class: "inline" });
  }, { class: "row" });
  return h("div", { class: "page" },
    h("div", { class: "row" }, h("button", { class: "main", onclick: () => picker.click() }, "Add recordings"), picker, present,
      h("span", { class: "grow" }), h("span", { class: "quiet" }, "Recordings are copied into the case folder, and only ever read.")),
    state.case.exhibits.map((exhibit) => exhibitCard(state, exhibit)));
}

function exhibitCard(state, exhibit) {
  const set = (key) => (value) => change(exhibit, key, value);
  const facts = later(factsOf(state, exhibit.number), (found) => {
    const channels = [[null, "Not chosen"], ...Array.from({ length: found.channels }, (_, index) => [index + 1, `${index + 1}`])];
    const isRaw = exhibit.raw_format || found.problem?.includes("raw-format");
    return [verdict(found), factTable(found.rows), h("div", { class: "row low" },
      found.channels > 1 && choice("Channel", channels, exhibit.channel, set("channel")),
      isRaw && [choice("Format, if it has no header", [["", "Not stated"], ...RAW_FORMATS.map((each) => [each, each])], exhibit.raw_format, set("raw_format")),
        field(exhibit, "raw_rate", "Rate in Hz", { number: true })],
      (exhibit.allow_damaged || found.problem?.includes("is damaged:")) &&
        choice("If it is damaged", [[false, "Refuse it"], [true, "Use what can be read"]], exhibit.allow_damaged, set("allow_damaged")))];
  });
  return h("section", { class: "card columns", "aria-label": `Exhibit ${exhibit.number}` },
    h("div", { class: "stack" },
      h("div", { class: "row" }, h("h2", { class: "grow" }, exhibit.file),
        h("a", { class: "button", href: `#listen/${encodeURIComponent(exhibit.number)}` }, "Listen"),
        h("button", { onclick: () => confirm(`Take ${exhibit.number} out of the case? Its file stays.`) && edit(() => ask("remove", { number: exhibit.number })) }, "Remove")),
      h("div", { class: "row low" }, field(exhibit, "number", "Number"), choice("Role", ROLES, exhibit.role, set("role")), field(exhibit, "speaker", "Speaker", { class: "grow" })),
      field(exhibit, "notes", "Notes")),
    facts);
}

const plan = { path: "", known: null, questioned: null, description: "" };

export function populationView(state) {
  const own = state.case;
  const offered = ask("offered");
  const chosen = later(offered, ({ populations }) => {
    const names = [...new Set([...populations, own.population].filter(Boolean))];
    const options = [["", "None: a preliminary result"], ...names.map((each) => [each, each])];
    return choice("Population", options, own.population, (value) => change(own, "population", value));
  });
  const like = (role) => {
    const options = own.exhibits.filter((each) => each.role === role).map((each) => [each.number, `Like ${each.number}, ${each.file}`]);
    options.push(["", "As recorded"]);
    if (!options.some(([number]) => number === plan[role])) plan[role] = options[0][0];
    return choice(`Its ${role} side`, options, plan[role], (value) => (plan[role] = value));
  };
  const build = () => start("build", plan, ({ population }) => {
    document.addEventListener("finished", ({ detail }) => detail.error || change(own, "population", population), { once: true });
  });
  const builder = later(offered, ({ manifests }) => {
    if (!manifests.length) return h("p", { class: "quiet" }, "Put a manifest and its recordings into the case folder, or start the workbench with --also FOLDER.");
    if (!manifests.includes(plan.path)) plan.path = manifests[0];
    return [
      choice("Recordings of other speakers", manifests.map((each) => [each, each]), plan.path, (value) => (plan.path = value)),
      like("known"), like("questioned"),
      h("label", {}, "Who they are, for the report", h("input", { value: plan.description, oninput: (event) => (plan.description = event.target.value) })),
      h("div", {}, h("button", { class: "main", onclick: build, disabled: state.job?.running }, "Build")),
    ];
  });
  const validation = !own.population
    ? h("p", {}, "Without a population that fits the case, ratios rest on a general one and are only preliminary.")
    : later(ask("population"), (found) => [
      factTable(found.rows),
      h("div", { class: "plots" }, found.images.map((src, index) => h("img", { src, alt: ["Tippett plot", "Zoo plot"][index] }))),
      h("table", {}, found.measures.map((row, index) => h("tr", {}, row.map((cell) => h(index ? "td" : "th", {}, cell))))),
    ]);
  return h("div", { class: "page" }, h("div", { class: "columns" },
    h("div", { class: "stack" },
      h("div", { class: "card stack" }, h("h2", {}, "Choose a population"), chosen, field(own, "population_reason", "Why it fits this case", { lines: 2 })),
      h("div", { class: "card stack" }, h("h2", {}, "Or build one like the exhibits"), builder)),
    h("div", { class: "card stack" }, h("h2", {}, "Its validation"), validation)));
}

let opened = 0;

export function resultsView(state) {
  const result = state.result;
  const stale = result?.changed.length > 0;
  const run = h("button", { class: "main", onclick: () => start("run"), disabled: state.job?.running || (result && !stale) }, result ? "Run the case again" : "Run the case");
  if (!result) return h("div", { class: "page narrow" }, h("div", { class: "card row" }, h("p", { class: "grow" }, "There is no result yet."), run));
  const all = result.comparisons;
  const [known, questioned] = ["known", "questioned"].map((role) => [...new Set(all.map((each) => each[role]))]);
  const detail = h("div", { class: "card stack" });
  const buttons = all.map((each, index) => h("button", { onclick: () => open(index) }, each.ratio));
  function open(index) {
    const each = all[(opened = index)];
    buttons.forEach((button, own) => button.setAttribute("aria-pressed", own === index));
    detail.replaceChildren(
      h("h2", {}, `${each.known} against ${each.questioned}`),
      h("p", { class: "ratio" }, each.log10_lr === null ? "No likelihood ratio" : `Likelihood ratio ${each.ratio}`),
      h("p", {}, each.meaning), factTable(each.rows),
      each.log10_lr === null ? "" : later(ask("tippett", { index }), (src) => h("img", { class: "tippett", src, alt: "Tippett plot, with this ratio marked" })));
  }
  open(Math.min(opened, all.length - 1));
  const unconfirmed = state.case.exhibits.filter((each) => each.role !== "unused" && !each.confirmed_by).map((each) => each.number);
  return h("div", { class: stale ? "page stale" : "page" },
    stale && h("p", { class: "notice" }, `This result is stale. Changed since it was made: ${result.changed.join(", ")}.`),
    h("div", { class: "columns" },
      h("div", { class: "card stack" },
        h("h2", {}, all[0].preliminary ? "Preliminary likelihood ratios" : "Likelihood ratios"),
        h("table", { class: "ratios" }, h("tr", {}, h("th", {}, "Questioned"), known.map((name) => h("th", {}, name))),
          questioned.map((name, column) => h("tr", {}, h("td", {}, name), known.map((_, row) => h("td", {}, buttons[row * questioned.length + column]))))),
        h("p", { class: "quiet" }, "Above 1 favours the same speaker, and below 1 different speakers."),
        all[0].preliminary && h("p", { class: "problem" }, "No population was built for this case, so these are not for use in court."),
        unconfirmed.length > 0 && h("p", { class: "problem" }, `Nobody has confirmed the selection of ${unconfirmed.join(", ")}.`),
        h("div", { class: "row" }, run, result.report && !stale && h("a", { class: "button", href: "report", target: "_blank" }, "Open the report to print")),
        h("p", { class: "quiet" }, `Made ${result.created.slice(0, 16).replace("T", " ")} UTC${result.report ? `, as ${result.report}` : ""}.`)),
      detail));
}
