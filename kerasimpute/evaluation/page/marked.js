// Lists the suspect and rejected readings, and jumps to each.

const MARGIN_POINTS = 30; // on each side of the readings that are jumped to

function showMarked(at) {
  const { series, column, first, last } = markedRuns[at];
  view.series = series; // `span` reads it
  const [start, stop] = span([first, last], 0);
  const range = span([first, last], Math.max(MARGIN_POINTS, stop - start)).map(edgeBefore);
  show({ range, marked: null, pointed: { column, range: [first, last] } });
  bringIntoView(figures[column]);
  figures[column].querySelector("button").focus({ preventScroll: true });
}

const markedRuns = page.marked.series.map((_, at) =>
  Object.fromEntries(Object.entries(page.marked).map(([name, values]) => [name, values[at]])),
);

markedRuns.forEach(({ series, column, code, first, last, readings, low, high }, at) => {
  const row = document.querySelector("#marked tbody").insertRow();
  const cell = (text, tag = "span") => {
    const content = Object.assign(document.createElement(tag), { textContent: text });
    Object.assign(row.insertCell(), { className: "name" }).append(content);
    return content;
  };
  row.dataset.column = column;
  if (page.seriesCount > 1) cell(page.series[series]).className = "label";
  cell(page.columns[column]).className = "label";
  const times = [...new Set([first, last])].map((time) => spellTime(time, series));
  cell(times.join(" to "), "button").onclick = () => showMarked(at);
  row.insertCell().textContent = spellValues(column, low, high);
  row.insertCell().textContent = readings.toLocaleString("en");
  cell(page.marks[code]);
});
