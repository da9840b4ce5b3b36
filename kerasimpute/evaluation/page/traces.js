// Turns the points of one span of one series into Plotly traces.

const MOST_DRAWN = 1000;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** The least or greatest of `values`, by `pick`, or null if all are NaN. */
function extreme(values, pick) {
  const value = values.reduce((best, next) =>
    isNaN(best) ? next : isNaN(next) ? best : pick(best, next),
  );
  return isNaN(value) ? null : value;
}

/** The traces of points `start` to `stop`. */
function columnTraces(column, [start, stop]) {
  const size = Math.ceil((stop - start) / MOST_DRAWN);
  // A column with a step of its own has rows where nothing was due; its line runs across them.
  const isDue = (group) =>
    field("missing", column)
      .subarray(...group)
      .some((share) => share > 0) ||
    ["readingLow", "suspectLow", "left"].some(
      (name) =>
        !field(name, column)
          .subarray(...group)
          .every(isNaN),
    );
  const groups = Array.from({ length: Math.ceil((stop - start) / size) }, (_, i) => [
    start + i * size,
    Math.min(start + (i + 1) * size, stop),
  ]).filter(isDue);
  const exact = size === 1 && page.pool === 1;
  const x = groups.map(([first, end]) => toAxis((from[first] + to[end - 1]) / 2));
  const when = groups.map(([first, end]) => hoverTimes(from[first], to[end - 1]));
  const extremes = (name, pick) =>
    groups.map((group) => extreme(field(name, column).subarray(...group), pick));
  const [readings, fills, band, suspects] = ["reading", "fill", "band", "suspect"].map((name) =>
    [extremes(`${name}Low`, Math.min), extremes(`${name}High`, Math.max)].map((ends) =>
      ends.map((digits) => (digits === null ? null : toValue(column, digits))),
    ),
  );
  if (page.words[column]) band.forEach((ends) => ends.fill(null));
  const [marks, left] = ["fault", "left"].map((name) => extremes(name, Math.max));

  const line = (label, [low, high], i) =>
    low[i] === null ? "" : `<br>${label}: ${plain(spellValues(column, low[i], high[i]))}`;
  const sameMark = extremes("fault", Math.min).map((code, i) => code === marks[i]);
  const markLabel = (i) =>
    page.pool === 1 && sameMark[i] ? plain(page.marks[marks[i]] ?? "") : "suspect or rejected";
  const text = when.map(
    (times, i) =>
      times +
      line(exact ? "reading" : "readings", readings, i) +
      line(markLabel(i), suspects, i) +
      line(exact ? "fill" : "fills", fills, i) +
      line(page.interval, band, i) +
      (left[i] === null ? "" : `<br>${exact ? "left" : "some left"} empty, ${page.left[left[i]]}`),
  );
  const twice = (values) => values.flatMap((value) => [value, value]);
  const points = ([low, high]) => ({
    hoverinfo: "text",
    ...(exact
      ? { x, y: low, text }
      : { x: twice(x), y: low.flatMap((value, i) => [value, high[i]]), text: twice(text) }),
  });

  // A reading of 1e9 would flatten all the others, so it is drawn at the edge.
  const believed = [readings, fills, band].flat(2).filter((value) => value !== null);
  const [least, most] = [Math.min(...believed), Math.max(...believed)];
  const room = (most - least || 1) / 2;
  const pin = (value) =>
    value === null || !believed.length
      ? value
      : Math.min(Math.max(value, least - room), most + room);
  const pinned = suspects.map((ends) => ends.map(pin));
  const foot = believed.length ? least - room / 8 : 0; // where the cells left empty are drawn
  const symbols = points(suspects).y.map((value) =>
    value === pin(value) ? "x" : value > most ? "triangle-up" : "triangle-down",
  );

  const joined = page.turns[column] === null;
  const dot = x.length < 250 ? 6 : 3;
  // A lone reading has no line to show it. Markers are slow, so they are drawn only if one is there.
  const [lows, highs] = readings;
  const isLone = (low, i) => low !== null && low === highs[i] && (lows[i - 1] ?? lows[i + 1]) == null;
  const dots = exact || lows.some(isLone);
  // Where most groups hold a fill, fills drawn on top would hide every reading.
  const crowded = !exact && fills[0].filter((value) => value !== null).length > x.length / 2;
  return [
    {
      name: "interval",
      ...(exact && joined ? bandOutline(x, band, readings[0]) : bandBars(x, band)),
      mode: "lines",
      line: { color: colour("band"), width: 2 },
      fillcolor: colour("band"),
      hoverinfo: "skip",
    },
    {
      name: "reading",
      ...points(readings),
      zorder: crowded ? 1 : 0,
      mode: joined ? (dots ? "lines+markers" : "lines") : "markers",
      line: { color: colour("reading"), width: 1 },
      marker: { color: colour("reading"), size: exact || !joined ? dot - 1 : 1 },
    },
    {
      name: "fill",
      ...points(fills),
      mode: "markers",
      marker: { color: colour("fill"), size: crowded ? dot - 1 : dot + 1 },
    },
    {
      name: "suspect",
      ...points(pinned),
      zorder: crowded ? 1 : 0,
      mode: "markers",
      marker: { color: colour("suspect"), size: 8, symbol: symbols, line: { width: 0 } },
    },
    {
      name: "left",
      x,
      y: left.map((outcome) => (outcome === null ? null : foot)),
      text,
      hoverinfo: "text",
      mode: "markers",
      marker: { color: colour("left"), size: 5, symbol: "square" },
    },
  ];
}

function bandBars(x, [low, high]) {
  const drawn = [...x.keys()].filter((i) => low[i] !== null);
  return {
    x: drawn.flatMap((i) => [x[i], x[i], null]),
    y: drawn.flatMap((i) => [low[i], high[i], null]),
  };
}

/** One closed shape for each gap, pinned to the readings on either side. */
function bandOutline(x, [low, high], readings) {
  const corners = [];
  const pin = (i) => (readings[i] == null ? [] : [[x[i], readings[i]]]);
  for (let i = 0; i < x.length; i++) {
    if (low[i] === null) continue;
    const [top, bottom, before] = [[], [], pin(i - 1)];
    for (; low[i] != null; i++) {
      top.push([x[i], high[i]]);
      bottom.push([x[i], low[i]]);
    }
    corners.push(...before, ...top, ...pin(i), ...bottom.reverse(), [null, null]);
  }
  return { x: corners.map(([at]) => at), y: corners.map(([, value]) => value), fill: "toself" };
}

/**
 * A map of `shares(column)` over cells that lie between `edges`. Cells narrower than `finest` are
 * joined, so that none falls between the pixels, and even one missing reading colours its cell.
 */
function shareMap(edges, finest, shares, where) {
  const cuts = [0];
  for (let at = 1; at < edges.length - 1; at++)
    if (edges[at] - edges[cuts.at(-1)] >= finest && edges.at(-1) - edges[at] >= finest)
      cuts.push(at);
  const cells = cuts.map((cut, i) => [cut, cuts[i + 1] ?? edges.length - 1]);
  const mean = (values) => values.reduce((sum, share) => sum + share) / values.length;
  const z = page.columns.map((_, at) => cells.map((cell) => mean(shares(at).subarray(...cell))));
  const places = cells.map(([first, end]) => where(first, end - 1));
  return {
    type: "heatmap",
    x: [...cuts.map((cut) => edges[cut]), edges.at(-1)],
    z,
    text: page.columns.map((name, at) =>
      places.map((place, i) => `${place}<br>${plain(name)}<br>${percent(z[at][i])} missing`),
    ),
    meta: cuts,
    hoverinfo: "text",
    zmin: 0,
    zmax: 1,
    ygap: z.length > 60 ? 0 : 2,
    showscale: false,
    colorscale: [
      [0, colour("none")],
      [1e-9, colour("some")],
      [1, colour("all")],
    ],
  };
}
