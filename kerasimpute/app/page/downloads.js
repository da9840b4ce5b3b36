// The step that hands out the files.

import { byId, el } from "./dom.js";
import { attempt, request, store } from "./store.js";

const buttons = document.querySelectorAll("[data-download]");
const preparing = new Set();

async function download(button) {
  if (button.getAttribute("aria-disabled") === "true") return;
  const [kind, label] = [button.dataset.download, button.textContent];
  preparing.add(button);
  store.problem = null;
  button.textContent = "Preparing…";
  renderDownloads();
  await attempt(async () => {
    const name = store.details.downloads[kind];
    const response = await request(`download/${kind}?by=${byId("by").value}`);
    const href = URL.createObjectURL(await response.blob());
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  preparing.delete(button);
  button.textContent = label;
  renderDownloads();
}

export function setUpDownloads() {
  for (const button of buttons) button.onclick = () => download(button);
}

export function renderDownloads() {
  const { state, details } = store;
  if (!details?.isFilled) return;
  for (const button of buttons) {
    const isReady = state.isFinal && (button.dataset.download !== "report" || state.hasVerdict);
    // A button that is truly disabled would lose the keyboard's focus.
    button.setAttribute("aria-disabled", !isReady || preparing.has(button));
  }
  const { clean, reject } = state.settings;
  const isForced = Boolean(details.exclusions.length || clean || reject);
  byId("field-flags").disabled = isForced;
  byId("field-flags").checked ||= isForced;
  byId("flags-forced").hidden = !isForced;
  byId("highlights").hidden = !details.highlights;
  byId("totals-note").hidden = !details.suspect.length || Boolean(clean);
  if (byId("command").textContent !== details.command) byId("command").textContent = details.command;
}
