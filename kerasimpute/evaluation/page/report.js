// Draws the charts that are on screen, and keeps them all on the same series and span of time.

const MAP_LABELS = 45;
const LONGEST_LABEL = 20;
const METHOD_COLOURS = { linear: "#2166ac", last: "#8c959f", mean: "#c2c8cf" };
const MODEL_COLOURS = ["#d95f02", "#1b9e77", "#7570b3", "#e7298a", "#a6761d"];
const labels = page.columns.map(plain);
const byId = (id) => document.getElementById(id);
const short = (text) =>
  plain(text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text);

// The same on every chart, so that their time axes line up.
const labelRoom = Math.max(
  70,
  8 * Math.min(LONGEST_LABEL, Math.max(...page.columns.map((name) => name.length))),
);

const view = { series: 0, range: null };
const drawers = new Map();
const onScreen = new Set();
const fresh = new Set();

function plot(element, traces, layout, buttons = []) {
  const common = {
    font: { family: "system-ui, sans-serif", size: 12, color: colour("muted") },
    margin: { l: labelRoom, r: 104, t: 6, b: 38 },
    showlegend: false,
    hovermode: "closest",
  };
  const config = { responsive: true, displaylogo: false, doubleClick: false, showTips: false };
  return Plotly.react(
    element,
    traces,
    { ...common, ...layout },
    { ...config, modeBarButtons: [[...buttons, "toImage"]] },
  );
}

/** The points of the chosen series that are in view, with one more on each side. */
function span() {
  const [first, end] = page.edges.slice(view.series, view.series + 2);
  if (!view.range) return [first, end];
  const times = time.subarray(first, end);
  const start = Math.max(
    times.findLastIndex((at) => at < view.range[0]),
    0,
  );
  const after = times.findIndex((at) => at > view.range[1]);
  return [first + start, after < 0 ? end : first + Math.max(after, start) + 1];
}

function timeAxis() {
  const [first, end] = span();
  const range = view.range ?? [time[first], time[end - 1]];
  const kind = page.dated
    ? { type: "date" }
    : { type: "linear", tickprefix: "row ", tickformat: ",~f" };
  return { ...kind, range: range.map(toAxis), showgrid: false, zeroline: false };
}

function mapLayout(xaxis) {
  const every = Math.ceil(labels.length / MAP_LABELS);
  const tickvals = [...labels.keys()].filter((column) => column % every === 0);
  const ticktext = tickvals.map((column) => short(page.columns[column]));
  const yaxis = {
    tickvals,
    ticktext,
    autorange: "reversed",
    automargin: true,
    fixedrange: true,
    ticks: "",
  };
  return {
    height: 50 + Math.max(70, 16 * tickvals.length),
    xaxis,
    yaxis: { ...yaxis, zeroline: false, showgrid: false },
  };
}

function drawGapMap(element) {
  const { x, of } = groups(span());
  const mean = (group) => group.reduce((sum, share) => sum + share) / group.length;
  const shares = labels.map((_, column) => of(field("missing", column)).map(mean));
  const map = shareMap(x, shares, (column) => labels[column]);
  map.hovertemplate = `%{x}<br>${map.hovertemplate}`;
  return plot(element, [map], mapLayout(timeAxis()), ["zoom2d", "pan2d"]);
}

function drawColumn(element, column) {
  const yaxis = {
    fixedrange: true,
    zeroline: false,
    automargin: true,
    gridcolor: "#eef2f6",
    exponentformat: "power",
  };
  return plot(element, columnTraces(column, span()), { xaxis: timeAxis(), yaxis }, [
    "zoom2d",
    "pan2d",
  ]);
}

async function drawSeriesMap(element) {
  const x = [...page.series.keys()];
  const shares = labels.map((_, column) => Array.from(field("bySeries", column)));
  const names = page.series.map(plain);
  const tickvals = x.filter((series) => series % Math.ceil(x.length / 12) === 0);
  const ticktext = tickvals.map((series) => short(page.series[series]));
  const map = shareMap(x, shares, (column, series) => `${names[series]}<br>${labels[column]}`);
  map.xgap = x.length > 100 ? 0 : 2;
  await plot(
    element,
    [map],
    mapLayout({
      tickvals,
      ticktext,
      ticks: "",
      automargin: true,
      showgrid: false,
      zeroline: false,
      fixedrange: true,
    }),
  );
  element.on("plotly_click", ({ points }) => show({ series: points[0].x, range: null }));
}

function drawErrors() {
  const chosen = byId("error-column").value;
  const rows = page.errors.filter(
    (row) => row.column === (chosen ? page.columns[chosen] : undefined),
  );
  const traces = [...new Set(rows.map((row) => row.method))].map((method, index) => {
    const own = rows.filter((row) => row.method === method);
    return {
      name: method,
      x: own.map((row) => row.gap_length),
      y: own.map((row) => row.rmse ?? row.rmse_sd),
      customdata: own.map((row) => row.cells),
      mode: "lines+markers",
      visible: method === "mean" ? "legendonly" : true, // its errors would flatten the others
      line: { color: METHOD_COLOURS[method] ?? MODEL_COLOURS[index] },
      hovertemplate: "%{y:.3g} on %{customdata:,} cells",
    };
  });
  return plot(byId("errors"), traces, {
    height: 200,
    margin: { l: 50, r: 0, t: 6, b: 38 },
    showlegend: true,
    hovermode: "x",
    xaxis: {
      type: "category",
      title: { text: "gap length in rows" },
      showgrid: false,
      fixedrange: true,
    },
    yaxis: {
      title: { text: chosen ? "RMSE" : "RMSE (sd)" },
      rangemode: "tozero",
      gridcolor: "#eef2f6",
      fixedrange: true,
    },
  });
}

async function refresh(element) {
  if (fresh.has(element)) return;
  fresh.add(element);
  const first = !element.on;
  await drawers.get(element)(element);
  if (!first) return;
  element.on("plotly_doubleclick", () => show({ range: null }));
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change)
      show({ range: element.layout.xaxis.range.map(fromAxis) });
  });
}

function show(change) {
  Object.assign(view, change);
  if (byId("series")) byId("series").selectedIndex = view.series;
  fresh.clear();
  onScreen.forEach(refresh);
}

function showLongestGap(column) {
  const [first, end] = page.edges.slice(view.series, view.series + 2);
  const missing = field("missing", column);
  let longest = { size: 0 };
  for (let at = first, start = first, size = 0; at < end; at++) {
    if (missing[at]) size += missing[at];
    else [start, size] = [at + 1, 0];
    if (size > longest.size) longest = { size, start, stop: at };
  }
  if (!longest.size) return show({ range: null });
  const margin = Math.max(30, longest.stop - longest.start);
  show({
    range: [
      time[Math.max(first, longest.start - margin)],
      time[Math.min(end - 1, longest.stop + margin)],
    ],
  });
}

const figures = [...document.querySelectorAll("figure")];
drawers.set(byId("gap-map"), drawGapMap);
figures.forEach((figure, column) => {
  drawers.set(figure.querySelector(".chart"), (element) => drawColumn(element, column));
  figure.querySelector("figcaption button").onclick = () => showLongestGap(column);
});
const watcher = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      onScreen[isIntersecting ? "add" : "delete"](target);
    onScreen.forEach(refresh);
  },
  { rootMargin: "400px" },
);

byId("reset").onclick = () => show({ range: null });
byId("filter").oninput = ({ target }) =>
  figures.forEach((figure, column) => {
    figure.hidden = !page.columns[column].toLowerCase().includes(target.value.toLowerCase());
  });
addEventListener("beforeprint", () => [...drawers.keys()].forEach(refresh));
if (byId("errors")) {
  byId("error-column").onchange = drawErrors;
  await drawErrors();
}
if (byId("series")) {
  byId("series").onchange = ({ target }) => show({ series: target.selectedIndex, range: null });
}
if (byId("series-map")) await drawSeriesMap(byId("series-map"));
await refresh(byId("gap-map"));
drawers.forEach((_, element) => watcher.observe(element));
