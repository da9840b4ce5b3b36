// Draws each kind of chart for the current `view`, at its element's width.

const MAP_LABELS = 45;
const FINEST_CELL = 3; // pixels
const LETTER = 7.5; // pixels
const FEWEST_TICKS = 5; // Plotly rounds their spacing up, by up to 2.5 times, which leaves two
const NARROW_MONTHS = { dtickrange: ["M1", "M6"], value: "%b\n%Y" };
const METHOD_COLOURS = { linear: "#2166ac", last: "#8c959f", mean: "#c2c8cf" };
const MODEL_COLOURS = ["#d95f02", "#1b9e77", "#7570b3", "#e7298a", "#a6761d"];

// While `selecting`, a drag over a column's chart sends a `span` event instead of zooming.
// Each of `shaded` is a `range` to tint, in one `column` or in all; `pointed` is one to outline.
const view = {
  series: 0,
  range: null,
  marked: null,
  pointed: null,
  filter: "",
  errorColumn: "",
  selecting: false,
  shaded: [],
};
const longestName = () => Math.max(...page.columns.map((name) => name.length));
const labelRoom = (element) => Math.min(longestName(), 24, Math.floor(element.clientWidth / 32));

// The same on every chart, so that their time axes line up.
const margins = (element) => ({
  l: Math.max(56, Math.ceil(LETTER * labelRoom(element)) + 10),
  r: element.clientWidth < 500 ? 8 : 30,
  t: 6,
  b: 38,
});
const plotWidth = (element) => element.clientWidth - margins(element).l - margins(element).r;

function plot(element, traces, layout) {
  // A finger must be able to scroll the page, so it zooms with the buttons.
  const touch = matchMedia("(pointer: coarse)").matches;
  const common = {
    width: element.clientWidth,
    font: { family: "system-ui, sans-serif", size: 12, color: colour("muted") },
    margin: margins(element),
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { align: "left" },
    dragmode: touch ? false : "zoom",
  };
  const config = {
    displaylogo: false,
    doubleClick: false,
    showTips: false,
    showAxisDragHandles: !touch,
    displayModeBar: touch ? false : "hover",
    modeBarButtons: [["toImage"]],
  };
  return Plotly.react(element, traces, { ...common, ...layout }, config);
}

const seriesPoints = () => page.edges.slice(view.series, view.series + 2);

/** The time between a point of the chosen series and the one before it. */
function edgeBefore(point) {
  const [first, end] = seriesPoints();
  if (point > first && point < end) return (to[point - 1] + from[point]) / 2;
  const half = (to[end - 1] - from[first]) / ((end - first) * page.pool - 1) / 2 || 0.5;
  return point <= first ? from[first] - half : to[end - 1] + half;
}

const wholeRange = () => seriesPoints().map(edgeBefore);

/** The points of the chosen series that touch `range`, with `more` on each side. */
function span(range = view.range ?? wholeRange(), more = 1) {
  const [first, end] = seriesPoints();
  const before = to.subarray(first, end).findLastIndex((at) => at < range[0]);
  const after = from.subarray(first, end).findIndex((at) => at > range[1]);
  const start = Math.min(Math.max(first + before + 1 - more, first), end - 1);
  return [start, after < 0 ? end : Math.min(Math.max(first + after + more, start + 1), end)];
}

function timeAxis(element) {
  const range = (view.range ?? wholeRange()).map(toAxis);
  const format = { clock: "%H:%M:%S", number: "~f", row: ",~f" }[page.axis.kind];
  return {
    type: dated ? "date" : "linear",
    tickformat: format,
    tickangle: 0,
    nticks: Math.max(Math.ceil(plotWidth(element) / 100), FEWEST_TICKS),
    ...(page.axis.kind === "date" && { tickformatstops: [NARROW_MONTHS] }),
    range,
    showgrid: false,
    zeroline: false,
  };
}

/** The chosen series' longest gap in a column. */
function longestGap(column) {
  const [rows, ...range] = ["gapRows", "gapFrom", "gapTo"].map(
    (name) => field(name, column)[view.series],
  );
  return { rows, range };
}

function outline([x0, x1]) {
  const line = { color: "#1f2328", width: 1, dash: "dot" };
  return { type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, line };
}

function markedGap() {
  const gap = view.marked === null ? { rows: 0 } : longestGap(view.marked);
  return gap.rows ? [aroundRows(gap.range)] : [];
}

function aroundRows(range) {
  const [start, stop] = span(range, 0);
  const half = (edgeBefore(stop) - edgeBefore(start)) / ((stop - start) * page.pool) / 2;
  return outline([range[0] - half, range[1] + half].map(toAxis));
}

function shadedSpans(column) {
  const tint = { fillcolor: colour("suspect"), opacity: 0.12, layer: "below", line: { width: 0 } };
  return view.shaded
    .filter((one) => (one.column ?? column) === column)
    .map(({ range }) => ({ ...outline(range.map(toAxis)), ...tint }));
}

function mapLayout(element, xaxis, shapes) {
  const every = Math.ceil(page.columns.length / MAP_LABELS);
  const tickvals = [...page.columns.keys()].filter((column) => column % every === 0);
  const labels = shorten(page.columns, labelRoom(element));
  const ticktext = tickvals.map((column) => plain(labels[column]));
  const axis = { automargin: true, zeroline: false, showgrid: false };
  return {
    height: 70 + Math.max(50, 16 * tickvals.length, 2 * page.columns.length),
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, tickvals, ticktext, autorange: "reversed", fixedrange: true, ticks: "" },
    shapes,
  };
}

function drawGapMap(element) {
  const [start, stop] = span();
  const [left, right] = view.range ?? wholeRange();
  const map = shareMap(
    Array.from({ length: stop - start + 1 }, (_, i) => edgeBefore(start + i)),
    ((right - left) / plotWidth(element)) * FINEST_CELL,
    (column) => field("missing", column).subarray(start, stop),
    (first, last) => hoverTimes(from[start + first], to[start + last]),
  );
  const text = plain(dated ? `time (${page.axis.label})` : page.axis.label);
  const xaxis = { ...timeAxis(element), title: { text, font: { size: 12 }, standoff: 6 } };
  return plot(element, [{ ...map, x: map.x.map(toAxis) }], mapLayout(element, xaxis, markedGap()));
}

function drawColumn(element, column) {
  const words = page.words[column];
  const yaxis = {
    fixedrange: true,
    zeroline: false,
    automargin: true,
    gridcolor: colour("none"),
    exponentformat: "power",
    ...(words && { tickvals: [...words.keys()], ticktext: shorten(words, 8).map(plain) }),
  };
  const shapes = view.marked === column ? markedGap() : [];
  if (view.pointed?.column === column) shapes.push(aroundRows(view.pointed.range));
  return plot(element, columnTraces(column, span()), {
    height: 190,
    xaxis: timeAxis(element),
    yaxis,
    shapes: [...shapes, ...shadedSpans(column)],
    ...(view.selecting && { dragmode: "select", selectdirection: "h", selections: [] }),
  });
}

function drawSeriesMap(element) {
  const { series } = page;
  const map = shareMap(
    [...series.keys(), series.length].map((at) => at - 0.5),
    (series.length / plotWidth(element)) * FINEST_CELL,
    (column) => field("bySeries", column),
    (first, last) => plain(first === last ? series[first] : `${series[first]} to ${series[last]}`),
  );
  const every = Math.ceil(series.length / Math.min(12, plotWidth(element) / 50));
  const tickvals = [...series.keys()].filter((at) => at % every === 0);
  const labels = shorten(series, 16);
  const ticktext = tickvals.map((at) => plain(labels[at]));
  const xaxis = { tickvals, ticktext, ticks: "", fixedrange: true };
  const chosen = outline([view.series - 0.5, view.series + 0.5]);
  const xgap = plotWidth(element) / series.length > 10 ? 2 : 0;
  return plot(element, [{ ...map, xgap }], mapLayout(element, xaxis, [chosen]));
}

function drawErrors(element) {
  const chosen = view.errorColumn;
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
  const curve = page.curves[chosen] ?? [];
  const ends = (at) => curve.map(({ errors }) => Math.abs(errors[at] - errors[1]));
  if (curve.length)
    traces.push({
      name: chosen ? "trend, with its range" : "trend of the trusted columns",
      x: curve.map(({ length }) => length),
      y: curve.map(({ errors }) => errors[1]),
      error_y: { arrayminus: ends(0), array: ends(2), thickness: 1 },
      mode: "lines",
      line: { color: "#1f2328", width: 1, dash: "dash" },
      hovertemplate: "%{y:.3g}<extra>trend</extra>",
    });
  return plot(element, traces, {
    height: 220,
    margin: { l: 50, r: 0, t: 6, b: 38 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    dragmode: false,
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
      gridcolor: colour("none"),
      fixedrange: true,
    },
  });
}
