// The charts of the review, their toolbar, and the dialog that a dragged stretch opens.

import * as charts from "./charts.js";
import { byId, count, el, isNew, option, redraw } from "./dom.js";
import { ask, attempt, change, store } from "./store.js";

const { view, show } = charts;
const AROUND = 60; // the fewest points shown on each side of a place that is jumped to
let series = ""; // by name, since the charts may hold only some of the table's series
let figures = [];

const seriesPlace = (details = store.details) => Math.max(details.series.indexOf(series), 0);

/** Take the run's charts, and stay at the same place in them. */
export async function loadCharts(details) {
  const data = await ask(`chart?series=${seriesPlace(details)}`);
  await charts.load(data);
  series = details.series[seriesPlace(details)] ?? "";
  if (isNew(byId("figures"), data.columns)) buildFigures();
  showSeries(data.opening, details);
}

/** Show the series at this place in the charts, over the same times if it has them. */
function showSeries(place, details) {
  Object.assign(view, { series: place, marked: null, pointed: null });
  const [first, last] = charts.wholeRange();
  if (view.range && (view.range[1] < first || view.range[0] > last)) view.range = null;
  view.shaded = details.exclusions
    .filter((one) => one.range && (!one.series || one.series === series))
    .map(({ column, range }) => ({
      column: column ? charts.page.columns.indexOf(column) : null,
      range: charts.span(range, 0).map(charts.edgeBefore),
    }));
  show({});
}

async function chooseSeries(name) {
  if (!name || name === series) return;
  series = name;
  const place = charts.page.series.indexOf(name);
  if (place < 0) await attempt(() => loadCharts(store.details));
  else showSeries(place, store.details);
}

/** Zoom to a period, and scroll to its column. */
export async function jumpTo({ series: name, column, range }) {
  await chooseSeries(name);
  const [start, stop] = charts.span(range, 0);
  const around = charts.span(range, Math.max(AROUND, stop - start)).map(charts.edgeBefore);
  const place = Math.max(charts.page.columns.indexOf(column), 0);
  show({ range: around, filter: "", marked: null, pointed: { column: place, range } });
  figures[place].scrollIntoView({ block: "center" });
}

function buildFigures() {
  figures = charts.page.columns.map((name, column) => {
    const chart = el("div.chart", { role: "img", label: `Readings and fills of ${name}` });
    chart.addEventListener("span", ({ detail }) => askWhy(name, detail));
    const button = (text, label, onclick) => el("button.minor", { onclick, label }, text);
    const caption = el(
      "figcaption.row",
      {},
      el("h3", {}, name),
      el("span.facts"),
      button("Longest gap", `Longest gap of ${name}`, () => charts.showLongestGap(column)),
      button("Refill…", `Refill a stretch of ${name}`, () => askWhy(name, view.range)),
    );
    return el("figure", {}, caption, el("output"), chart);
  });
  byId("figures").replaceChildren(...figures);
  charts.setCharts([
    [byId("gap-map"), charts.drawGapMap],
    ...figures.map((figure, column) => [
      figure.querySelector(".chart"),
      (element) => charts.drawColumn(element, column),
    ]),
  ]);
}

/** Open the dialog, with the times of a `range` of the axis if there is one. */
async function askWhy(column, range) {
  const { elements } = byId("exclude").querySelector("form");
  const own = store.details.columns.filter((one) => one.isOwn).map((one) => one.column);
  let period = { start: "", end: "" };
  if (range) {
    const [low, high] = [Math.min(...range), Math.max(...range)];
    const query = new URLSearchParams({ series: seriesPlace(), low, high });
    if (!(await attempt(async () => (period = await ask(`period?${query}`))))) return;
  }
  elements.column.replaceChildren(...own.map((name) => option(name)), option("", "all columns"));
  elements.column.value = own.includes(column) ? column : "";
  elements.series.replaceChildren(option(series), option("", "all series"));
  elements.series.parentElement.hidden = !series;
  [elements.start.value, elements.end.value] = [period.start, period.end];
  byId("exclude").showModal();
  elements.reason.select();
}

function followView() {
  const wanted = view.filter.trim().toLowerCase();
  figures.forEach((figure, column) => {
    figure.hidden = !charts.page.columns[column].toLowerCase().includes(wanted);
    figure.querySelector("output").value = view.marked === column ? charts.describeLongest(column) : "";
  });
  byId("not-found").hidden = figures.some(({ hidden }) => !hidden);
  if (byId("filter").value !== view.filter) byId("filter").value = view.filter;
  byId("series").value = series;
  byId("drag-zoom").setAttribute("aria-pressed", !view.selecting);
  byId("drag-mark").setAttribute("aria-pressed", view.selecting);
  byId("charts").classList.toggle("selecting", view.selecting);
  const zooms = matchMedia("(pointer: coarse)").matches ? "" : "Drag to zoom";
  byId("drag-hint").textContent = view.selecting ? "Drag over a bad stretch" : zooms;
  sessionStorage.setItem("view", JSON.stringify({ series, range: view.range }));
}

export function setUpFigures() {
  const saved = JSON.parse(sessionStorage.getItem("view")) ?? { series: "", range: null };
  [series, view.range] = [saved.series, saved.range];
  document.addEventListener("viewchange", followView);
  for (const button of byId("moves").children) button.onclick = () => charts.move(button.dataset);
  byId("filter").oninput = ({ target }) => show({ filter: target.value });
  byId("series").onchange = ({ target }) => chooseSeries(target.value);
  byId("drag-zoom").onclick = () => show({ selecting: false });
  byId("drag-mark").onclick = () => show({ selecting: true });
  const dialog = byId("exclude");
  byId("exclude-cancel").onclick = () => dialog.close();
  dialog.onclose = () => show({}); // which clears the dragged box
  dialog.onsubmit = (event) => {
    event.preventDefault();
    change("exclude", { periods: [Object.fromEntries(new FormData(event.target))] });
    dialog.close();
  };
}

export function renderFigures() {
  const { columns, series: names } = store.details;
  byId("series-label").hidden = names.length < 2;
  redraw(byId("series"), names, () => names.map((name) => option(name)));
  byId("series").value = series;
  byId("interval").textContent = charts.page.interval;
  figures.forEach((figure, at) => {
    const one = columns.find(({ column }) => column === charts.page.columns[at]);
    if (!one) return;
    const suspect = one.suspect ? `, ${count(one.suspect)} suspect` : "";
    const where = names.length > 1 ? " in all series" : "";
    figure.querySelector(".facts").textContent = one.isOwn
      ? `${one.kind} · ${count(one.missing)} missing, ${count(one.filled)} filled${suspect}${where}`
      : "driver";
    figure.querySelector("figcaption button:last-child").hidden = !one.isOwn;
  });
}
