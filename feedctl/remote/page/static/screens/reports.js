// The report, the CSV files, and each batch with all that it has had.

import { asked } from "../base/cache.js";
import { h, redraw } from "../base/dom.js";
import { date, grams, kilos, number } from "../base/figures.js";
import { list, t } from "../base/language.js";
import { treatmentWords } from "../forms/health.js";
import { openSheet } from "../forms/sheet.js";
import { csv, report } from "../forms/store.js";
import { card, choice, facts, quiet, whenLoaded } from "./parts.js";

const TABLES = { days: t("Daily totals"), meals: t("Meals"), water: t("Water"), stock: t("Fish stock") };
const SLOW = { freshMs: 300000 };

const view = { listed: false, open: null, harvested: false };

export const reports = (farm) =>
  h("div.columns", {},
    h("div.column", {},
      card(t("Report"),
        quiet(t("Feed, cost, appetite, growth, feed conversion and missed meals.")),
        h("button.primary", { onclick: () => openSheet(...report(farm)) }, t("Choose the days"))),
      card(t("CSV files"),
        quiet(t("For a spreadsheet or for R.")),
        h("div.buttons", {}, Object.entries(TABLES).map(([name, title]) => h("button", { onclick: () => openSheet(...csv(farm, name, title)) }, title))))),
    h("div.column", {},
      card(t("Batches"),
        quiet(t("Each batch's growth, and every lot and medicine that it has had.")),
        view.listed ? batchList(farm) : h("button.list", { onclick: () => ((view.listed = true), redraw()) }, t("List the batches")))));

// The board goes through every stock record for this, so it waits until it is asked for.
const batchList = (farm) => [
  choice(view, "harvested", [[false, t("In the tanks")], [true, t("All gone")]]),
  whenLoaded(asked("list-batches", {}, SLOW), ({ batches }) => {
    const chosen = batches.filter((one) => !one.fish_count === view.harvested).reverse();
    return chosen.length ? h("div.timeline", {}, chosen.map((one) => batchView(one, farm.time))) : quiet(t("Nothing yet."));
  }),
];

function batchView(batch, now) {
  const open = view.open === batch.batch;
  return h("div.item.batch", {},
    h("div.words", {}, h("b", {}, batch.batch), quiet(list([t("Stocked {}", date(batch.stocked_on, now)), batch.supplier, batch.tanks]))),
    h("button.small", { onclick: () => ((view.open = open ? null : batch.batch), redraw()), "aria-expanded": String(open) }, open ? t("Close") : t("Open")),
    open && h("div.opened", {},
      facts(
        [t("Fish"), batch.fish_count && `${number(batch.fish_count)} × ${grams(batch.fish_weight_g)}`],
        [t("Harvest"), batch.harvested && list([t("{} fish", number(batch.harvested)), kilos(batch.harvested_kg)])],
        [t("Deaths"), number(batch.deaths)],
        [t("Fed"), kilos(batch.feed_kg)],
        [t("Feed conversion"), batch.fcr && number(batch.fcr, 2)],
      ),
      whenLoaded(asked("trace", { batch: batch.batch }, SLOW), ({ lots, medicines }) => [
        h("h3", {}, t("Lots")),
        lots.map((one) => quiet(list([one.feed, one.lot ? t("lot {}", one.lot) : t("No lot"), t("{} through {}", date(one.from, now), date(one.to, now))]))),
        h("h3", {}, t("Medicine")),
        medicines.length ? medicines.map((one) => quiet(treatmentWords(one, now))) : quiet(t("None")),
      ])));
}
