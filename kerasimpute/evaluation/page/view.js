// Redraws the charts that are on screen, and moves `view` along the time axis.
// This file and those before it also serve the app, so they look for none of the report's
// elements. A page gives them `show(change)`, fills `drawers`, and has `watcher` observe each.

const drawers = new Map();
const onScreen = new Set();
const fresh = new Set();

async function refresh(element) {
  if (fresh.has(element) || !element.clientWidth) return;
  fresh.add(element);
  const first = !element.on;
  await drawers.get(element)(element);
  if (!first) return;
  // Plotly counts a tap and the mouse events that follow it as two clicks.
  let byMouse = false;
  const notePointer = ({ pointerType }) => (byMouse = pointerType === "mouse");
  element.addEventListener("pointerdown", notePointer, true);
  element.on("plotly_doubleclick", () => byMouse && show({ range: null }));
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change)
      show({ range: element.layout.xaxis.range.map(fromAxis) });
  });
  element.on("plotly_selected", (chosen) => {
    const detail = chosen?.range?.x.map(fromAxis);
    if (detail) element.dispatchEvent(new CustomEvent("span", { detail }));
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
