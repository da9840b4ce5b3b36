// The step that shows the verdict, and the lists of suspect readings and corrections.

import { percent } from "./charts.js";
import { byId, count, counted, el, isNew, redraw } from "./dom.js";
import { jumpTo, renderFigures, setUpFigures } from "./figures.js";
import { cureButton, message } from "./messages.js";
import { change, store, upload } from "./store.js";

const PAGE = 5; // suspect runs listed at first, and four times as many at each "more"
let listed = PAGE;

const asLine = ({ column, start, end, reason, series }) => ({ column, start, end, reason, series });
const idOf = ({ column, series, start }) => JSON.stringify([column, series, start]);

export function setUpReview() {
  setUpFigures();
  byId("gap-form").onsubmit = (event) => {
    event.preventDefault();
    change("set", { settings: { max_gap: byId("field-max_gap").value.trim() } });
  };
  byId("add-drivers").onclick = () => byId("driver-files").click();
  byId("driver-files").onchange = async ({ target }) => {
    await upload("drivers", [...target.files]);
    target.value = "";
  };
  // On a narrow screen these stand above the charts.
  if (matchMedia("(max-width: 1000px)").matches)
    for (const details of document.querySelectorAll("aside details")) details.open = false;
}

function headline({ columns, method }, overall) {
  const own = columns.filter((one) => one.isOwn);
  const total = (name) => own.reduce((sum, one) => sum + one[name], 0);
  const [missing, empty] = [total("missing"), total("empty")];
  const share = percent(missing / (missing + total("readings")));
  const left = empty ? `; ${count(empty)} left empty` : "";
  const by = total("filled") && method !== "pretrained" ? ` by ${method}` : "";
  return [
    [count(missing), `cells missing (${share}), in ${counted(total("gaps"), "gap")}`],
    [count(total("filled")), `cells filled${by}${left}`],
    [
      overall?.vs_linear == null ? "–" : `${overall.vs_linear.toFixed(2)}×`,
      "a straight line's error, on hidden readings",
    ],
    [overall ? percent(overall.coverage) : "–", "of hidden readings inside the 90% interval"],
  ];
}

/** A button that names a period, and jumps to it. */
function place(period, about) {
  const { column, series, start, end, range } = period;
  const [day, clock] = end.split(" ");
  const until = clock && start.startsWith(`${day} `) ? clock : end;
  return el(
    "button.place",
    { onclick: () => jumpTo(period), disabled: !range, key: `show ${idOf(period)}` },
    el("b", {}, [series, column || "all columns"].filter(Boolean).join(" · ")),
    ` ${about}`,
    el("small", {}, start === end ? start : `${start} to ${until}`),
  );
}

function action(text, period, onclick) {
  const label = `${text} ${period.column || "all columns"} ${period.series} at ${period.start}`;
  return el("button.minor", { onclick, label, key: `${text} ${idOf(period)}` }, text);
}

function suspectItem(run, isKept) {
  const keep = () => change("keep", { id: idOf(run) });
  const refill = () => change("exclude", { periods: [asLine(run)] });
  const about = `${run.reason}: ${run.values}${run.rows > 1 ? `, ${counted(run.rows, "row")}` : ""}`;
  return isKept
    ? el("li.kept", {}, place(run, about), action("Reconsider", run, keep))
    : el("li", {}, place(run, about), action("Refill", run, refill), action("Keep", run, keep));
}

function suspectList(open, kept) {
  if (store.state.settings.clean) return el("p.small", {}, "All of them are refilled.");
  const more = () => {
    listed *= 4;
    renderReview();
  };
  const refillAll = () => change("exclude", { periods: open.map(asLine) });
  const advice = "They stay in the file until you refill them. The fills never lean on them.";
  return [
    el("p.small", {}, open.length ? advice : kept.length ? "None is left to judge." : "None was found."),
    el("ul.items", {}, open.slice(0, listed).map((run) => suspectItem(run, false))),
    el(
      "div.row",
      {},
      open.length > listed && el("button.minor", { onclick: more, key: "more" }, "Show more"),
      open.length > 1 &&
        el("button.minor", { onclick: refillAll, key: "all" }, `Refill these ${count(open.length)}`),
    ),
    store.details.hasMoreSuspect && el("p.small", {}, "More are listed as you refill these."),
    kept.length > 0 && el("h3", {}, "Kept"),
    el("ul.items", {}, kept.map((run) => suspectItem(run, true))),
  ];
}

function exclusionList(exclusions) {
  if (!exclusions.length)
    return el("p.small", {}, "Choose “Mark bad” and drag over a chart, or press a chart's “Refill…”.");
  const item = (one) =>
    el(
      "li",
      {},
      place(one, `${one.reason}, ${counted(one.rows, "row")}`),
      action("Restore", one, () => change("restore", { period: asLine(one) })),
    );
  return el("ul.items", {}, exclusions.map(item).reverse());
}

function renderVerdict() {
  const { state, details, verdict } = store;
  byId("no-verdict").hidden = Boolean(verdict);
  byId("no-verdict").textContent = state.progress
    ? "Testing the fills on readings that are hidden from the model…"
    : "The fills have not been tested yet.";
  const figures = headline(details, verdict?.overall);
  redraw(byId("headline"), figures, () =>
    figures.map(([figure, text]) => el("div.card", {}, el("dt", {}, figure), el("dd", {}, text))),
  );
  // The last step's verdict stays until the next is ready, so that the charts do not jump.
  const measured = [byId("verdict"), ...[...byId("headline").children].slice(2)];
  for (const element of measured) element.classList.toggle("stale", !state.hasVerdict);
  if (isNew(byId("verdict"), [verdict?.html])) {
    const wasOpen = byId("verdict").querySelector("details")?.open ?? false;
    byId("verdict").innerHTML = verdict?.html ?? ""; // the report's template has escaped it
    for (const one of byId("verdict").querySelectorAll("details")) one.open = wasOpen;
  }
  const [cures, notes] = [verdict?.cures ?? [], verdict?.notes ?? []];
  redraw(byId("verdict-cures"), [cures, notes], () => [
    notes.map((text) => el("p.small", {}, text)),
    cures.length > 0 && el("p.row", {}, "Take the advice:", cures.map(cureButton)),
  ]);
  const warnings = details.summary.filter((line) => line.isWarning);
  redraw(byId("summary"), warnings, () => warnings.map((line) => message(line, "note")));
}

export function renderReview() {
  const { state, details } = store;
  renderVerdict();
  renderFigures();
  const isKept = (run) => state.kept.includes(idOf(run));
  const [open, kept] = [details.suspect.filter((run) => !isKept(run)), details.suspect.filter(isKept)];
  const { clean, max_gap: maxGap = "" } = state.settings;
  byId("suspect-count").textContent = open.length && !clean ? count(open.length) : "";
  redraw(byId("suspect"), [open, kept, listed, clean], () => suspectList(open, kept));
  byId("exclusion-count").textContent = details.exclusions.length || "";
  redraw(byId("exclusions"), details.exclusions, () => exclusionList(details.exclusions));
  if (isNew(byId("field-max_gap"), maxGap)) byId("field-max_gap").value = maxGap;
  redraw(byId("drivers"), state.drivers, () =>
    state.drivers.map((name) => {
      const onclick = () => change("remove-driver", { name });
      const remove = el("button.minor", { onclick, key: name, label: `Remove ${name}` }, "Remove");
      return el("li", {}, el("span", {}, name), remove);
    }),
  );
}
