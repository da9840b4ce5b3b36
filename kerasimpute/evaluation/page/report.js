// Keeps the controls and the charts on screen in step with `view`.

const drawers = new Map();
const onScreen = new Set();
const fresh = new Set();
const figures = [...document.querySelectorAll("figure")];
const nav = document.querySelector("nav");

async function refresh(element) {
  if (fresh.has(element) || !element.clientWidth) return;
  fresh.add(element);
  const first = !element.on;
  await drawers.get(element)(element);
  if (!first) return;
  element.on("plotly_doubleclick", () => show({ range: null }));
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change)
      show({ range: element.layout.xaxis.range.map(fromAxis) });
  });
  if (element.id === "series-map")
    element.on("plotly_click", ({ points: [cell] }) =>
      showSeries(cell.data.meta[cell.pointIndex[1]]),
    );
}

function redraw(elements = onScreen) {
  fresh.clear();
  for (const element of elements) refresh(element);
}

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
  figures.forEach((figure, column) => {
    figure.hidden = !page.columns[column].toLowerCase().includes(view.filter.trim().toLowerCase());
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
  show({ series, range: null, marked: null });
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

function describeLongest(column) {
  const { rows, range } = longestGap(column);
  const where = page.seriesCount > 1 ? ` in ${page.series[view.series]}` : "";
  if (!rows) return `No gap${where}.`;
  return `Longest gap${where}: ${page.gapLengths[rows]}, ${spellTimes(...range)}.`;
}

function showLongestGap(column) {
  const gap = longestGap(column);
  if (!gap.rows) return show({ marked: column });
  const [start, stop] = span(gap.range, 0);
  show({ marked: column, range: span(gap.range, Math.max(30, stop - start)).map(edgeBefore) });
}

/** Zoom and pan by button, between a few points and the whole series. */
function move({ scale = 1, shift = 0 }) {
  const [first, last] = wholeRange();
  const [left, right] = view.range ?? [first, last];
  const [start, end] = seriesPoints();
  const width = Math.max((right - left) * scale, (4 * (last - first)) / (end - start));
  const wanted = (left + right - width) / 2 + shift * width;
  const at = Math.min(Math.max(wanted, first), last - width);
  show({ range: width < last - first ? [at, at + width] : null });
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
byId("reset").onclick = () => show({ range: null, marked: null });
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

let width = document.body.clientWidth;
new ResizeObserver(() => {
  if (width !== (width = document.body.clientWidth)) requestAnimationFrame(() => redraw());
}).observe(document.body);
const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      onScreen[isIntersecting ? "add" : "delete"](target);
    onScreen.forEach(refresh);
  },
  { rootMargin: "400px" },
);
drawers.forEach((_, element) => watcher.observe(element));
