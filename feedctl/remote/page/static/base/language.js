// The reader's language. Both catalogues are keyed by the English, with {} for what varies.

const { page, daemon } = JSON.parse(document.querySelector("#language").textContent);

// A translation takes the values in order as {}, or in another order as {1}, {2} and so on.
function fill(words, values) {
  let next = 0;
  return words.replace(/\{(\d?)\}/g, (_, place) => values[place ? place - 1 : next++]);
}

// The page's own words.
export const t = (english, ...values) => fill(page[english] ?? english, values);

export const sentences = (...parts) => parts.filter(Boolean).reduce((all, one) => (all ? t("{} {}", all, one) : one), "");
export const list = (parts) => parts.filter(Boolean).reduce((all, one) => (all ? t("{}, {}", all, one) : one), "");

// The daemon speaks English, and the ledger keeps what it said. So each clause is matched against the catalogue.
const CLAUSE_END = /(?<=[.?;])\s+/;
const [known, MOST_KNOWN] = [new Map(), 2000];
let patterns = null;
let names = new Set();

// Names that people gave are never translated.
export const keepAsWritten = (given) => (names = new Set(given));

function compile() {
  const escaped = (text) => text.replace(/[.*+?^$()|[\]{}\\]/g, "\\$&");
  return Object.entries(daemon)
    .map(([english, words]) => ({ parts: english.split("{}"), words }))
    .map((one) => ({ ...one, clue: one.parts.reduce((a, b) => (b.length > a.length ? b : a)).toLowerCase() }))
    .sort((a, b) => b.parts.join("").length - a.parts.join("").length)
    .map(({ parts, ...one }) => ({ ...one, source: `^${parts.map(escaped).join("(.*?)")}$` }));
}

function phrase(text, leastClue = 0) {
  if (names.has(text) || !/[a-z]{2}/i.test(text)) return text;
  if (/^[,:]? | $/.test(text)) return text.replace(/^([,:]? *)(.*?)( *)$/, (_, before, core, after) => before + phrase(core) + after);
  const lower = text.toLowerCase();
  for (const { clue, source, words } of (patterns ??= compile())) {
    const match = clue.length >= leastClue && lower.includes(clue) && new RegExp(source, "i").exec(text);
    if (match) return fill(words, match.slice(1).map((part) => clauses(part)));
  }
  return text;
}

function clauses(text, leastClue) {
  const ends = { ".": t("{}.", ""), "?": t("{}?", ""), ";": t("{};", "") };
  const one = (clause) => clause.replace(/^(.*?)([.?;]?)$/s, (_, core, end) => {
    const words = phrase(core, leastClue);
    return leastClue && words === core ? clause : words + (ends[end] ?? "");
  });
  return names.has(text) ? text : sentences(...text.split(CLAUSE_END).map(one));
}

// What the daemon said, in the reader's language. A clause that the catalogue lacks stays as it is.
export function told(english) {
  if (!english) return "";
  if (known.size > MOST_KNOWN) known.clear();
  if (!known.has(english)) {
    // A name like "No. 3" does not end a clause.
    const whole = [...names].reduce((text, name) => text.replaceAll(name, name.replaceAll(". ", ".\u00a0")), english);
    known.set(english, clauses(whole));
  }
  return known.get(english);
}

// A meal's note may be the daemon's or a person's. Only a long match shows that it is the daemon's.
export const toldOrNoted = (note) => clauses(note ?? "", 10);

// The same as `told`, made into a sentence, since errors come without a capital or a full stop.
export function toldInFull(english) {
  const words = told(english.replace(/([^.?])$/, "$1."));
  return [...names].some((name) => words.startsWith(name)) ? words : capital(words);
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
