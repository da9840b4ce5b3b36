// Turns the points that timeline.py packed into Plotly traces, for one span of one series.

const MOST_DRAWN = 1000;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

// Plotly reads a subset of HTML in every label.
const plain = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

async function unpack(text, Numbers) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Numbers(await new Response(stream).arrayBuffer());
}

const page = JSON.parse(document.getElementById("data").textContent);
const time = await unpack(page.time, Float64Array);
const fields = {};
for (const [name, text] of Object.entries(page.fields))
  fields[name] = await unpack(text, Float32Array);
fields.readingHigh ??= fields.readingLow;
fields.fillHigh ??= fields.fillLow;

function field(name, column) {
  const length = fields[name].length / page.columns.length;
  return fields[name].subarray(column * length, (column + 1) * length);
}

// Dates go to Plotly as text, because it would shift numbers into the reader's time zone.
const toAxis = (at) => (page.dated ? new Date(at).toISOString().slice(0, -1) : at);
function fromAxis(value) {
  if (!page.dated) return value;
  const [day, clock = "00:00"] = value.split(/[ T]/);
  return Date.parse(`${day}T${clock.length === 2 ? `${clock}:00` : clock}Z`);
}

/** Cuts points `start` to `stop` into at most MOST_DRAWN groups. */
function groups([start, stop]) {
  const size = Math.ceil((stop - start) / MOST_DRAWN);
  const starts = Array.from(
    { length: Math.ceil((stop - start) / size) },
    (_, i) => start + i * size,
  );
  const of = (values) => starts.map((at) => values.subarray(at, Math.min(at + size, stop)));
  return { x: starts.map((at) => toAxis(time[at])), of, exact: size === 1 && page.pool === 1 };
}

function columnTraces(column, span) {
  const { x, of, exact } = groups(span);
  const extremes = (name, pick) =>
    of(field(name, column)).map((group) => {
      const value = group.reduce((best, next) =>
        isNaN(best) ? next : isNaN(next) ? best : pick(best, next),
      );
      return isNaN(value) ? null : page.levels[column] + Number(value.toPrecision(6));
    });
  const [readings, fills, band] = ["reading", "fill", "band"].map((name) => [
    extremes(`${name}Low`, Math.min),
    extremes(`${name}High`, Math.max),
  ]);
  const points = ([low, high]) =>
    exact
      ? { x, y: low }
      : { x: x.flatMap((at) => [at, at]), y: low.flatMap((value, i) => [value, high[i]]) };
  const joined = !page.angles[column];
  const size = x.length < 250 ? 6 : 3;
  const dots = exact || readings[0].includes(null);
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
      marker: { color: colour("reading"), size: exact || !joined ? size - 1 : 1 },
      hovertemplate: "%{x}<br>%{y:.12~g}",
    },
    {
      name: "fill",
      ...points(fills),
      mode: "markers",
      marker: { color: colour("fill"), size: crowded ? size - 1 : size + 1 },
      customdata: exact ? x.map((_, i) => [band[0][i], band[1][i]]) : undefined,
      hovertemplate: `%{x}<br>%{y:.12~g}${exact ? "<br>%{customdata[0]:.12~g} to %{customdata[1]:.12~g}" : ""}`,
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

/** A map of `shares[column][x]`, on which even one missing cell in a group shows. */
function shareMap(x, shares, where) {
  return {
    type: "heatmap",
    x,
    z: shares,
    text: shares.map((row, column) => row.map((_, i) => where(column, i))),
    zmin: 0,
    zmax: 1,
    ygap: shares.length > 60 ? 0 : 2,
    colorscale: [
      [0, "#eef2f6"],
      [1e-9, "#f6c9a3"],
      [0.3, colour("fill")],
      [1, "#7f2704"],
    ],
    colorbar: {
      tickvals: [0.02, 0.98],
      ticktext: ["some", "all missing"],
      thickness: 10,
      outlinewidth: 0,
      x: 1,
      ypad: 0,
    },
    hovertemplate: "%{text}<br>%{z:.1%} missing<extra></extra>",
  };
}
