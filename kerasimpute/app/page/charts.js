// The server puts the report's chart scripts before this file, so it shares their names. It gives
// them the `show` that they ask for, and exports what the rest of the app needs.

let redraws = 0;

/** One chart in each frame, from the middle of the screen outwards, so that input never waits. */
async function show(change) {
  Object.assign(view, change);
  document.dispatchEvent(new Event("viewchange"));
  const distance = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.abs(top + bottom - innerHeight);
  };
  const [own, elements] = [++redraws, [...onScreen].sort((a, b) => distance(a) - distance(b))];
  redraw(elements.splice(0, 1));
  for (const element of elements) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    if (own !== redraws) return;
    if (drawers.has(element)) refresh(element);
  }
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
