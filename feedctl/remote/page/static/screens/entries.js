// A record in words, and the form that undoes it.

import { date, grams, kilos, number } from "../base/figures.js";
import { capital, list, t, told } from "../base/language.js";
import { SIGHTS } from "../forms/feeding.js";
import { treatmentWords } from "../forms/health.js";
import { SETTINGS } from "../forms/labels.js";

export const ORIGINS = { page: t("on the page"), board: t("on the board"), config: t("in the config file") };
const CHANGES = {
  count: t("Count"),
  weighing: t("Weighing"),
  deaths: t("Deaths"),
  harvest: t("Harvest"),
  restock: t("Restock"),
  "moved out": t("Moved out"),
  "moved in": t("Moved in"),
  handled: t("Handled"),
};

// A setting's value, as it is typed and shown.
export function valueText(value) {
  if (!Array.isArray(value)) return String(value ?? "").replace(/^(\d\d:\d\d):00$/, "$1");
  return value.map((one) => (Array.isArray(one) ? one.map(valueText).join(typeof one[0] === "string" ? "-" : ": ") : valueText(one))).join(", ");
}

export function settingWords(key, value) {
  const { unit, words, unset = t("Not set") } = SETTINGS[key] ?? {};
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  if (!valueText(value)) return unset;
  if (words) return list([value].flat().map((one) => words[one] ?? one));
  if (key === "meals" || key === "species") return list([value].flat().map((one) => told(valueText(one))));
  return unit ? `${number(value, 3)}\u00a0${unit}` : valueText(value);
}

const lot = (entry) => entry.lot && t("lot {}", entry.lot);
const titled = (title, ...parts) => (list(parts) ? t("{}: {}", title, list(parts)) : title);

const WORDS = {
  stock: (entry) =>
    titled(CHANGES[entry.change], entry.count != null && t("{} fish", number(entry.count)), entry.weight_g && t("{} each", grams(entry.weight_g)), entry.batch),
  "hand feed": (entry) => titled(t("Hand feed"), grams(entry.grams), lot(entry)),
  refill: (entry) => titled(t("Refill"), t("to {}", grams(entry.grams)), lot(entry)),
  treatment: treatmentWords,
  course: (entry, now) => list([treatmentWords(entry, now), entry.dose_g && t("{} a day", grams(entry.dose_g))]),
  delivery: (entry) => titled(t("Delivery"), entry.feed, kilos(entry.kg), lot(entry)),
  stocktake: (entry) => titled(t("Stocktake"), entry.feed, kilos(entry.kg), lot(entry)),
  "feed table": (entry) => titled(t("The maker's table"), entry.feed, entry.file),
  import: (entry) => titled(t("Import"), entry.file),
  saw: (entry) => titled(t("Seen at a meal"), SIGHTS[entry.saw]),
  setting: ({ values, was }) =>
    list(Object.keys(values).map((key) => titled(SETTINGS[key]?.label ?? key, `${settingWords(key, was[key])} → ${settingWords(key, values[key])}`))),
};

export const entryWords = (entry, now) => WORDS[entry.kind]?.(entry, now) ?? capital(told(entry.summary));

export const undo = (entry, now) => ({
  verb: "undo",
  given: { id: entry.id },
  title: t("Undo this record?"),
  hint: `${date(entry.date, now)} · ${entryWords(entry, now)}`,
  submit: t("Undo it"),
  done: () => t("Undone. It stays in the timeline, struck out."),
});
