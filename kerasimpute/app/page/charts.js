// The server puts the report's chart scripts before this file, so it shares their names. It gives
// them the `show` that they ask for, and exports what the rest of the app needs.

function show(change) {
  Object.assign(view, change);
  document.dispatchEvent(new Event("viewchange"));
  redraw();
}

/** Draw these elements, each a `[element, draw]`, and no longer any others. */
function setCharts(charts) {
  const wanted = new Map(charts);
  for (const element of [...drawers.keys()].filter((one) => !wanted.has(one))) {
    watcher.unobserve(element);
    onScreen.delete(element);
    drawers.delete(element);
    Plotly.purge(element);
  }
  for (const [element, draw] of wanted) {
    drawers.set(element, draw);
    watcher.observe(element);
  }
}

export {
  describeLongest,
  drawColumn,
  drawGapMap,
  edgeBefore,
  load,
  move,
  page,
  percent,
  setCharts,
  show,
  showLongestGap,
  span,
  view,
  wholeRange,
};
