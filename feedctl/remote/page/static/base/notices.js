// The messages above the Stop button. They lie over the page, so that none of them moves it.

import { h, morph } from "./dom.js";

const PASSING_MS = 6000;
const notices = new Map();

// A new notice takes the place of the one with its `id`, and no words take it away. A tap ends none but a plain one.
export function notify(id, words, { style = "", lasting = false } = {}) {
  const old = notices.get(id);
  if (lasting && old?.words === words) return;
  clearTimeout(old?.timer);
  if (words) notices.set(id, { words, style, lasting, timer: !lasting && setTimeout(notify, PASSING_MS, id) });
  else if (!notices.delete(id)) return;
  const views = [...notices].map(([key, one]) =>
    h(`p.${one.style}`, { id: key, role: one.style ? "alert" : "status", onclick: one.style ? null : () => notify(key) }, one.words));
  morph(document.querySelector("#notices"), h("div", { id: "notices" }, views));
}

export const isShown = (id) => notices.has(id);
