// Writes the chosen series' sums and means into their table.

/** A figure and its interval, with no more decimals than the interval's width gives meaning to. */
function spellEstimate([value, low, high], mostDecimals) {
  const meaningful = Math.max(0, 1 - Math.floor(Math.log10(high - low)));
  const digits = Math.min(meaningful, mostDecimals, 20);
  const spell = (number) =>
    number.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  const outwards = (end, round) => spell(round(end * 10 ** digits) / 10 ** digits);
  const interval = `${outwards(low, Math.floor)} to ${outwards(high, Math.ceil)}`;
  return [spell(value), high - low > 1e-12 * Math.abs(value) ? interval : ""];
}

function showTotals() {
  for (const row of document.querySelectorAll("#totals tbody tr")) {
    const column = Number(row.dataset.column);
    const read = (name) => field(name, column)[view.series];
    const [sums, means] = ["sum", "mean"].map((name) => [name, `${name}Low`, `${name}High`].map(read));
    const [filled, decimals] = [read("sumFilled"), page.decimals[column]];
    const mean = isNaN(means[0]) ? ["read only in part", ""] : spellEstimate(means, decimals + 2);
    const texts = isNaN(sums[0])
      ? ["gaps stay empty", "", "", ""]
      : [...spellEstimate(sums, decimals), ...(row.dataset.kind === "counter" ? ["", ""] : mean)];
    [...texts, percent(filled || 0)].forEach((text, at) => (row.cells[at + 1].textContent = text));
  }
}
