// Keeps the controls and the charts on screen in step with `view`.

view.series = page.opening;
const figures = [...document.querySelectorAll("figure")];
const nav = document.querySelector("nav");

function notFound(text) {
  Object.assign(byId("not-found"), { textContent: text, hidden: !text });
}

/** The one way to change the view, so that no control can disagree with the charts. */
function show(change) {
  Object.assign(view, change);
  if (byId("series")) byId("series").value = page.series[view.series];
  for (const label of document.querySelectorAll(".showing"))
    label.textContent = page.series[view.series];
  if (byId("errors")) byId("error-column").value = view.errorColumn;
  if (byId("filter").value !== view.filter) byId("filter").value = view.filter;
  const wanted = view.filter.trim().toLowerCase();
  const isFound = page.columns.map((name) => name.toLowerCase().includes(wanted));
  for (const row of document.querySelectorAll("tr[data-column]"))
    row.hidden = !isFound[row.dataset.column];
  figures.forEach((figure, column) => {
    figure.hidden = !isFound[column];
    figure.querySelector("output").value = view.marked === column ? describeLongest(column) : "";
  });
  showTotals();
  byId("charts").classList.toggle("searching", Boolean(view.filter));
  notFound(figures.every(({ hidden }) => hidden) && `No column's name has “${view.filter}”.`);
  redraw();
  history.replaceState(view, "");
}

function bringIntoView(element) {
  document.body.style.setProperty("--nav-height", `${nav.offsetHeight}px`);
  element?.scrollIntoView();
}

function showSeries(series) {
  show({ series, range: null, marked: null, pointed: null });
  if (byId("series-map") && !view.filter) bringIntoView(byId("over-time"));
}

function findSeries(name) {
  const series = [name, name.trim()].map((one) => page.series.indexOf(one)).find((at) => at >= 0);
  if (series !== undefined) return showSeries(series);
  if (!name) return;
  show({});
  const absent =
    page.series.length < page.seriesCount
      ? `Series “${name}” is not on this page. If the table has it, add it with ${page.howToAdd}.`
      : `No series is named “${name}”.`;
  notFound(`${absent} The charts still show ${page.series[view.series]}.`);
}

for (const [id, draw] of [
  ["errors", drawErrors],
  ["series-map", drawSeriesMap],
  ["gap-map", drawGapMap],
])
  if (byId(id)) drawers.set(byId(id), draw);
const overviews = [...drawers.keys()];
figures.forEach((figure, column) => {
  drawers.set(figure.querySelector(".chart"), (element) => drawColumn(element, column));
  figure.querySelector("button").onclick = () => showLongestGap(column);
});

for (const button of nav.querySelectorAll("button")) button.onclick = () => move(button.dataset);
byId("reset").onclick = () => show({ range: null, marked: null, pointed: null });
byId("filter").oninput = ({ target }) => {
  show({ filter: target.value });
  if (view.filter) bringIntoView(figures.find(({ hidden }) => !hidden));
};
byId("error-column")?.addEventListener("change", ({ target }) =>
  show({ errorColumn: target.value }),
);
byId("series")?.addEventListener("change", ({ target }) => findSeries(target.value));
byId("series")?.addEventListener("blur", ({ target }) => (target.value = page.series[view.series]));

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
  document.body.classList.add("printing");
  redraw(drawers.keys());
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  document.body.classList.remove("printing");
  redraw();
});

const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
show(cameBack ? history.state : {});
// These take their height from what they draw, so they are drawn before anything scrolls.
for (const element of overviews) await refresh(element);

drawers.forEach((_, element) => watcher.observe(element));
