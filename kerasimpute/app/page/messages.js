// The library's messages, with their cures as buttons.

import { byId, el } from "./dom.js";
import { change } from "./store.js";

/** Go to the control of a setting that the user has to fill in. */
function edit(name) {
  const control = byId(`field-${name}`) ?? byId("kinds").querySelector("select");
  const view = control.closest("section");
  if (control.closest("details")) control.closest("details").open = true;
  if (!view.hidden) return control.focus();
  addEventListener("hashchange", () => control.focus(), { once: true });
  location.hash = view.id.replace("-view", "");
}

export function cureButton({ name, value, label }) {
  const isOpen = value === null;
  const onclick = () => (isOpen ? edit(name) : change("cure", { name, value }));
  return el("button.minor", { onclick, key: label }, isOpen ? `${label}…` : label);
}

export const message = ({ text, cures }, kind = "plain") =>
  el(
    `div.message.${kind}`,
    {},
    el("p", {}, text),
    cures.length > 0 && el("div.row", {}, cures.map(cureButton)),
  );
