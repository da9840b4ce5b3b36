// Builds elements. Strings only ever become text nodes, so a user's names cannot become markup.

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** `tag.class`, its properties and its children. A `key` keeps the focus through a redraw. */
export function el(name, { key, label, ...properties } = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  if (classes.length) element.classList.add(...classes);
  if (key) element.dataset.key = key;
  if (label) element.setAttribute("aria-label", label);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const option = (value, text = value) => el("option", { value }, text);

const drawn = new WeakMap();

/** Whether `inputs` differ from those of the last call for this element. */
export function isNew(element, inputs) {
  const [was, now] = [drawn.get(element), JSON.stringify(inputs)];
  drawn.set(element, now);
  return was !== now;
}

/**
 * Give an element the children that `build` makes, unless its `inputs` are as before. The focus
 * stays on its control, or else goes to the one that took its place.
 */
export function redraw(element, inputs, build) {
  if (!isNew(element, [inputs])) return;
  const controls = () => [...element.querySelectorAll("[data-key]")];
  const [key, place] = [document.activeElement?.dataset.key, controls().indexOf(document.activeElement)];
  element.replaceChildren(...[build()].flat(2).filter(Boolean));
  if (place < 0) return;
  const now = controls();
  const next = now.find((one) => one.dataset.key === key) ?? now[place] ?? now.at(-1);
  (next ?? element.closest("details")?.querySelector("summary"))?.focus({ preventScroll: true });
}
