// Unpacks what timeline.py packed, and spells its names, times and values.

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Float64Array(await new Response(stream).arrayBuffer());
}

const byId = (id) => document.getElementById(id);
// `from` and `to` are the first and last time of each point.
let page, fields, from, to, dated, wholeDays;

/** Take these charts' data in place of any earlier. */
async function load(data) {
  const found = {};
  for (const [name, text] of Object.entries(data.fields)) found[name] = await unpack(text);
  for (const name of ["reading", "fill", "suspect"]) found[`${name}High`] ??= found[`${name}Low`];
  [page, fields, from, to] = [data, found, found.from, found.to ?? found.from];
  dated = ["date", "clock"].includes(page.axis.kind);
  wholeDays = dated && from.every((at) => at % 86_400_000 === 0);
}

function field(name, column) {
  const length = fields[name].length / page.columns.length;
  return fields[name].subarray(column * length, (column + 1) * length);
}

// Plotly reads a subset of HTML in every label.
const plain = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Labels of about `room` characters. Names that would look alike keep the part that differs. */
function shorten(names, room) {
  const half = Math.floor(room / 2);
  const cut = (name) =>
    name.length > room ? `${name.slice(0, room - half - 1)}…${name.slice(-half)}` : name;
  const sorted = [...names].sort();
  const alike = new Map();
  for (const name of sorted) alike.set(cut(name), [...(alike.get(cut(name)) ?? []), name]);
  const labels = new Map();
  for (const [label, group] of alike) {
    let shared = 0;
    while (shared < group[0].length && group[0][shared] === group.at(-1)[shared]) shared++;
    const rests = group.map((name) => name.slice(shared));
    const own = group.length > 1 ? shorten(rests, room).map((rest) => `…${rest}`) : [label];
    group.forEach((name, i) => labels.set(name, own[i]));
  }
  return names.map((name) => labels.get(name));
}

// Dates go to Plotly as text, because it would shift numbers into the reader's time zone.
const toAxis = (at) => (dated ? new Date(at).toISOString().slice(0, -1) : at);
function fromAxis(value) {
  if (!dated) return value;
  const [day, clock = "00:00"] = value.split(/[ T]/);
  return Date.parse(`${day}T${clock.length === 2 ? `${clock}:00` : clock}Z`);
}

/** Where the clocks go back, each pass of the repeated hour lies in its own half of that hour. */
function spellTime(at, series = view.series) {
  if (!dated) return String(Number(at.toPrecision(15)));
  const [start, end] = page.repeats[series]?.find(([from, to]) => at >= from && at < to) ?? [];
  const again = at >= (start + end) / 2;
  const time = start === undefined ? at : Math.round(2 * at - (again ? end : start));
  const [day, clock] = toAxis(time)
    .replace(/(:00)?\.000$/, "")
    .split("T");
  const pass = start === undefined ? "" : ` ${again ? "after" : "before"} the clock change`;
  return page.axis.kind === "clock" ? clock : wholeDays ? day : `${day} ${clock}${pass}`;
}

function spellTimes(first, last) {
  const times = first === last ? spellTime(first) : `${spellTime(first)} to ${spellTime(last)}`;
  return dated ? `${times} (${page.axis.label})` : `${page.axis.label} ${times}`;
}

/** Short lines, since a hover is not wrapped to fit a phone. */
const hoverTimes = (first, last) => {
  const text = plain(spellTimes(first, last));
  return text.length > 36 ? text.replace(/ (?=\(|(before|after) the clock)/g, "<br>") : text;
};

/** Never 0% or 100% unless it is exactly so. */
function percent(share) {
  const shown = share > 0 && share < 1 ? Math.min(Math.max(share, 0.001), 0.999) : share;
  return `${Number((100 * shown).toFixed(1))}%`;
}

/** Values are packed in units of their column's last decimal. */
const toValue = (column, digits) => Number((digits / 10 ** page.decimals[column]).toPrecision(15));

function spellValues(column, low, high) {
  const [turn, words] = [page.turns[column], page.words[column]];
  const full = turn && turn[1] - turn[0];
  if (turn !== null && high - low > full) return "any direction";
  const spell = (value) => {
    if (turn !== null && value < turn[0]) value += full;
    else if (turn !== null && value > turn[1]) value -= full;
    return words?.[value] ?? toValue(column, Math.round(value * 10 ** page.decimals[column]));
  };
  return low === high ? `${spell(low)}` : `${spell(low)} to ${spell(high)}`;
}
