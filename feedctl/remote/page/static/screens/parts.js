// The small pieces that several screens share.

import { h, redraw } from "../base/dom.js";
import { t } from "../base/language.js";
import { openForm } from "../forms/sheet.js";

export const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
export const facts = (...pairs) => h("dl.facts", {}, pairs.map(([name, value]) => fact(name, value)));
export const quiet = (words) => words && h("p.quiet", {}, words);
export const card = (title, ...children) => h("section.card", { "aria-label": title }, h("h2", {}, title), children);
export const linkTo = (tank, tab = "") => `#/${encodeURIComponent(tank.name)}${tab && `/${tab}`}`;

// `form` is called on the tap, so that it starts from the newest figures.
export const formButton = (style, label, form, more = {}) => h(`button${style}`, { onclick: () => openForm(form()), ...more }, label);

export const tankButton = (style, label, tank, form, more) =>
  formButton(style, label, () => {
    const described = form();
    return { ...described, given: { tank: tank.name, ...described.given } };
  }, more);

// What is past the target is drawn in another colour.
export function bar(value, target, label, style = "") {
  const part = (name, upTo) => h(`rect.${name}`, { width: `${((100 * upTo) / (Math.max(value, target) || 1)).toFixed(1)}%`, height: "100%" });
  return h(`svg.bar.${style}`, { role: "img", "aria-label": label }, part("excess", value > target ? value : 0), part("within", Math.min(value, target)));
}

// One of a few choices, kept in `state[key]`.
export const choice = (state, key, options) =>
  h("div.choice", {}, options.map(([value, label]) =>
    h("button", { "aria-pressed": String(state[key] === value), onclick: () => ((state[key] = value), redraw()) }, label)));

// Draws what `cached` has fetched, or says why there is nothing yet.
export const whenLoaded = ({ data, error }, draw) => (data ? draw(data) : h("p.quiet.loading", {}, error ?? t("Loading…")));

// On a phone each row becomes a block, with the column's name above each cell. An empty column is left out.
export function table(header, rows) {
  const used = [...header.keys()].filter((column) => rows.some((row) => row[column]));
  return h("table", {},
    h("thead", {}, h("tr", {}, used.map((column) => h("th", {}, header[column])))),
    h("tbody", {}, rows.map((row) => h("tr", {}, used.map((column) => h("td", { "data-name": header[column] }, row[column]))))));
}
