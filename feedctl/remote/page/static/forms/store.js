// The forms for the feed store, and those that fetch a file.

import { command } from "../base/board.js";
import { h } from "../base/dom.js";
import { addDays, dateOf, kilos } from "../base/figures.js";
import { t } from "../base/language.js";
import { LOT, NOTE } from "./fields.js";

const [SLOW_MS, MOST_BYTES] = [180000, 1e6];

const feedField = (farm, value) => ({ name: "feed", label: t("Which feed"), type: "select", value, choices: farm.feeds.map((name) => [name, name]) });
const dayField = (farm) => ({ name: "day", label: t("Day"), type: "date", value: dateOf(farm.time) });
const stored = (reply) => t("The store holds {} of {}.", kilos(reply.store_kg), reply.feed);

export const delivery = (farm, feed) => ({
  verb: "delivery",
  title: t("Feed delivered"),
  fields: [
    feedField(farm, feed),
    { name: "kg", label: t("Delivered"), unit: "kg" },
    LOT,
    { name: "best_before", label: t("Best before"), type: "date", optional: true },
    dayField(farm),
    NOTE,
  ],
  done: stored,
});

export const stocktake = (farm, feed) => ({
  verb: "stocktake",
  title: t("Stocktake"),
  hint: t("Leave out what is in the hoppers."),
  fields: [feedField(farm, feed), { name: "kg", label: t("In the store"), unit: "kg" }, LOT, dayField(farm), NOTE],
  done: stored,
});

const base64Of = async (file) => btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));

export const feedTable = (farm, feed) => ({
  verb: "feed-table",
  title: t("The maker's table"),
  hint: t("A sheet of percent of body weight a day, by weight and temperature."),
  fields: [feedField(farm, feed), { name: "sheet", label: t("CSV or Excel file"), type: "file", accept: ".csv,.tsv,.txt,.xlsx" }],
  async body({ sheet, ...values }) {
    if (sheet.size > MOST_BYTES) throw new RangeError(t("That file is too large for a feed table."));
    const { rows } = await command("read-sheet", { name: sheet.name, base64: await base64Of(sheet) }, { patienceMs: SLOW_MS });
    return { ...values, rows, file: sheet.name };
  },
  done: (reply) => t("{} now has its table.", reply.feed),
});

const selection = (farm) => [
  { name: "tank", label: t("Tank"), type: "select", optional: true, choices: [["", t("All tanks")], ...farm.tanks.map(({ name }) => [name, name])] },
  { name: "since", label: t("First day"), type: "date", value: addDays(farm.time, -29) },
  { name: "until", label: t("Last day"), type: "date", value: dateOf(farm.time) },
];

export const report = (farm) => [
  { title: t("Report"), hint: t("It can take a minute to draw."), fields: selection(farm), submit: t("Open the report") },
  async (values) => {
    const { url } = await command("report", values, { patienceMs: SLOW_MS });
    location.replace(url); // in place of the form's step in the history
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
  },
];

export const csv = (farm, table, title) => [
  { title, fields: selection(farm), submit: t("Download") },
  async (values) => {
    const { name, text } = await command("csv", { table, ...values }, { patienceMs: SLOW_MS });
    // Excel takes a CSV file for UTF-8 only by its byte order mark.
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    h("a", { href, download: name }).click();
    setTimeout(URL.revokeObjectURL, SLOW_MS, href);
  },
];
