// The frame of the page: its steps, progress, failures, undoing and dropped files.

import { show, view } from "./charts.js";
import { byId, count, el, isNew, redraw } from "./dom.js";
import { renderDownloads, setUpDownloads } from "./downloads.js";
import { loadCharts } from "./figures.js";
import { message } from "./messages.js";
import { renderReading, setUpReading } from "./reading.js";
import { renderReview, setUpReview } from "./review.js";
import { ask, cancel, change, hooks, send, store, sync, upload } from "./store.js";

const STEPS = ["open", "read", "review", "download"];
const DOING = {
  Reading: "Reading the file",
  Learning: "Learning from the readings",
  Testing: "Checking the model",
  Scoring: "Measuring the error",
};
const switches = document.querySelectorAll("[data-setting]");

function renderSteps() {
  const { state, details } = store;
  const furthest = details?.isFilled ? 3 : state.files.length ? 1 : 0;
  const wanted = STEPS.indexOf(location.hash.slice(1));
  const current = Math.min(wanted < 0 ? 2 : wanted, furthest);
  STEPS.forEach((name, at) => {
    const link = byId("steps").children[at];
    byId(`${name}-view`).hidden = at !== current;
    link.setAttribute("aria-disabled", at > furthest);
    link.tabIndex = at > furthest ? -1 : 0;
    if (at === current) link.setAttribute("aria-current", "step");
    else link.removeAttribute("aria-current");
  });
  if (!isNew(byId("steps"), current)) return;
  scrollTo(0, 0);
  byId(`${STEPS[current]}-view`).querySelector("h1").focus({ preventScroll: true });
  if (STEPS[current] === "review") requestAnimationFrame(() => show({}));
}

function renderProgress() {
  const { state, details, sending } = store;
  const progress = sending ? { label: "Opening", share: null } : state.progress;
  const isPreview = details?.isFilled && state.isCurrent && !state.isFinal;
  byId("progress").hidden = !progress;
  if (progress) {
    const bar = byId("progress").querySelector("progress");
    const label = isPreview ? "Refilled. Refitting the model" : DOING[progress.label];
    byId("progress-label").textContent = `${label ?? progress.label}…`;
    if (progress.share === null) bar.removeAttribute("value");
    else bar.value = progress.share;
  }
  byId("paused").hidden = Boolean(progress) || !details?.isFilled || state.hasVerdict;
  byId("paused").firstChild.textContent = isPreview
    ? "These fills are a preview, which cannot be downloaded."
    : "The fills have not been tested.";
  const news = progress ? "Working." : state.hasVerdict ? "Filled and tested." : "Ready.";
  if (byId("announcement").textContent !== news) byId("announcement").textContent = news;
}

function renderFailure() {
  const { state, details, problem } = store;
  const [box, failure] = [byId("failure"), problem ?? state.failure];
  const isRefused = !problem && !details;
  const dismiss = () => {
    store.problem = null;
    if (state.failure) send("cancel");
    else render();
  };
  box.hidden = !failure;
  redraw(box, [failure, isRefused], () => {
    if (!failure) return [];
    requestAnimationFrame(() => box.focus());
    return [
      el("h2", {}, isRefused ? "This file cannot be read yet" : "That did not work"),
      message(failure),
      !isRefused &&
        el(
          "p.row",
          {},
          el("button.minor", { onclick: dismiss }, "Dismiss"),
          !problem && "Your work is as it was before this step.",
        ),
    ];
  });
}

function render() {
  const { state, details } = store;
  const [first = "", ...more] = state.files;
  const title = more.length ? `${first} and ${count(more.length)} more` : first;
  for (const heading of document.querySelectorAll(".file-name"))
    if (heading.textContent !== title) heading.textContent = title;
  document.title = title ? `${title} · kerasimpute` : "kerasimpute";
  byId("undo").disabled = !state.files.length;
  byId("undo").title = state.undo && `Undo: ${state.undo}`;
  for (const box of switches)
    box.checked = Boolean(state.settings[box.dataset.setting] ?? box.dataset.default);
  renderReading();
  if (details?.isFilled) renderReview();
  renderDownloads();
  renderSteps();
  renderProgress();
  renderFailure();
}

async function opened(sent) {
  if (!(await sent)) return;
  Object.assign(view, { range: null, filter: "", selecting: false });
  location.hash = "read";
}

function setUpOpening() {
  byId("most-bytes").textContent = `${store.forms.mostBytes / 1e6} MB`;
  byId("choose").onclick = () => byId("data-files").click();
  byId("demo").onclick = () => opened(send("demo"));
  byId("data-files").onchange = async ({ target }) => {
    await opened(upload("data", [...target.files]));
    target.value = "";
  };
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    opened(upload("data", [...event.dataTransfer.files]));
  });
}

function setUpFrame() {
  byId("undo").onclick = () => send("undo");
  byId("cancel").onclick = cancel;
  byId("resume").onclick = () => send("resume");
  byId("fill").onclick = () => {
    if (!store.details.isFilled) change("fill");
    location.hash = "review";
  };
  byId("steps").onclick = (event) => {
    if (event.target.closest("[aria-disabled=true]")) event.preventDefault();
  };
  for (const box of switches)
    box.onchange = () => {
      const { setting, on = "true", default: isDefault } = box.dataset;
      const value = box.checked === Boolean(isDefault) ? null : box.checked && JSON.parse(on);
      change("set", { settings: { [setting]: value } });
    };
  addEventListener("keydown", (event) => {
    const isTyping = event.target.closest("input:not([type=checkbox]), dialog");
    if (event.key === "z" && (event.ctrlKey || event.metaKey) && !isTyping) byId("undo").click();
  });
  addEventListener("hashchange", render);
  addEventListener("focus", sync); // another tab may have changed the work
}

store.forms = await ask("forms");
Object.assign(hooks, { render, loadCharts });
setUpOpening();
setUpReading();
setUpReview();
setUpDownloads();
await sync();
setUpFrame();
