// The step that shows how the file was read, and lets each guess be changed.

import { percent } from "./charts.js";
import { byId, count, el, isNew, option, redraw } from "./dom.js";
import { message } from "./messages.js";
import { change, store } from "./store.js";

const readingFields = () => Object.entries(store.forms.fields).filter(([, { group }]) => group);

function spell(value = "") {
  if (Array.isArray(value)) return value.join(", ");
  if (typeof value !== "object") return String(value);
  return spell(Object.entries(value).map((pair) => pair.join("=")));
}

function parse(text, { type }, names) {
  if (!text) return null;
  // A comma with no space after it may be a decimal mark, or part of a name.
  const entries = names.includes(text) ? [text] : text.trim().split(/,\s+/).filter(Boolean);
  const pair = (entry) => entry.match(/^(.*)=(.*)$/)?.slice(1) ?? [entry, ""];
  if (type === "list") return entries;
  if (type === "by column") return Object.fromEntries(entries.map(pair));
  return type === "whole" ? Number(text) : text;
}

function control([name, field]) {
  const id = `field-${name}`;
  const input = field.options.length
    ? el("select", { id }, option("", field.hint), field.options.map((one) => option(one)))
    : el("input", { id, placeholder: field.hint, spellcheck: false });
  if (field.type === "whole") Object.assign(input, { type: "number", min: 0 });
  if (field.suggests) input.setAttribute("list", "column-names");
  return el("label", {}, field.label, input);
}

const columnNames = () => store.state.names ?? store.details?.names ?? [];

export function setUpReading() {
  const groups = new Set(readingFields().map(([, { group }]) => group));
  for (const group of groups) {
    const own = readingFields().filter(([, field]) => field.group === group);
    byId("fields").append(el("fieldset", {}, el("legend", {}, group), own.map(control)));
  }
  byId("settings-form").onsubmit = (event) => {
    event.preventDefault();
    const edited = readingFields()
      .map(([name, field]) => [name, field, byId(`field-${name}`).value])
      .filter(([name, , text]) => text !== spell(store.state.settings[name]))
      .map(([name, field, text]) => [name, parse(text, field, columnNames())]);
    if (edited.length) change("set", { settings: Object.fromEntries(edited) });
  };
}

function kindMenu(column, kind, role) {
  const { kinds = {} } = store.state.settings;
  const isStated = Object.hasOwn(kinds, column);
  const onchange = ({ target }) => {
    const others = Object.entries(store.state.settings.kinds ?? {}).filter(([name]) => name !== column);
    const entries = target.value ? [...others, [column, target.value]] : others;
    change("set", { settings: { kinds: Object.fromEntries(entries) } });
  };
  const guess = isStated ? "auto" : role ? "not read" : `auto: ${kind}`;
  const menu = el(
    "select",
    { onchange, key: column, label: `Kind of ${column}` },
    option("", guess),
    store.forms.kinds.map((one) => option(one)),
  );
  menu.value = isStated ? kinds[column] : "";
  return menu;
}

function columnRows({ columns, ignored }) {
  const row = (name, kind, ...cells) =>
    el("tr", {}, el("td.name", {}, name), el("td.name", {}, kind), cells);
  return [
    columns.map((one) =>
      row(
        one.column,
        one.isOwn ? kindMenu(one.column, one.kind) : "driver",
        el("td", {}, percent(one.missing_share ?? 0)),
        el("td.wide", {}, count(one.gaps)),
        el("td.wide", {}, count(one.longest)),
      ),
    ),
    ignored.map(([name, role]) =>
      row(name, kindMenu(name, null, role), el("td.name.small", { colSpan: 3 }, role)),
    ),
  ];
}

export function renderReading() {
  const { state, details } = store;
  byId("reading").hidden = !details;
  byId("settings").hidden = !details && !state.failure;
  byId("fill").disabled = !details;
  byId("fill").textContent = details?.isFilled ? "See the fills" : "Fill the gaps";
  if (isNew(byId("settings"), [state.files, Boolean(details)])) byId("settings").open = !details;
  for (const [name] of readingFields()) {
    const [input, value] = [byId(`field-${name}`), state.settings[name]];
    if (isNew(input, [state.files, value])) input.value = spell(value);
  }
  redraw(byId("column-names"), columnNames(), () => columnNames().map((name) => option(name)));
  const notes = details?.notes ?? [];
  redraw(byId("notes"), notes, () => notes.map((note) => message(note, "note")));
  if (!details) return;
  const facts = [...details.facts, ...details.relations.map((one) => ["relation", one])];
  redraw(byId("facts"), facts, () =>
    facts.map(([label, text]) => [el("dt", {}, label), el("dd", {}, text)]),
  );
  const inputs = [details.columns, details.ignored, state.settings.kinds, state.failure];
  redraw(byId("kinds").tBodies[0], inputs, () => columnRows(details));
}
