// The feed store: what is left of each feed and lot, and the farm's own records.

import { asked } from "../base/cache.js";
import { h } from "../base/dom.js";
import { date, dateOf, kilos } from "../base/figures.js";
import { list, t } from "../base/language.js";
import { delivery, feedTable, stocktake } from "../forms/store.js";
import { card, facts, formButton, quiet, whenLoaded } from "./parts.js";
import { timeline } from "./timeline.js";

export const store = (farm) =>
  h("div.columns", {},
    h("div.column", {}, whenLoaded(asked("list-feeds", { refills: 0 }, { freshMs: 120000 }), ({ feeds }) => feeds.map((one) => feedCard(farm, one)))),
    h("div.column", {}, timeline(farm)));

function feedCard(farm, { feed, tanks, store_kg, hoppers_kg, lots }) {
  const button = (style, label, form) => farm.feeds.includes(feed) && formButton(style, label, () => form(farm, feed));
  return card(feed,
    store_kg === null
      ? quiet(t("Record a delivery or a stocktake to keep track of it."))
      : facts([t("In the store"), kilos(store_kg)], [t("In the hoppers"), kilos(hoppers_kg)]),
    h("dl.facts.rows", {}, lots.map(({ lot, kg, best_before: best }) =>
      h("div", {},
        h("dt", {}, lot ? t("lot {}", lot) : t("No lot")),
        h("dd", {}, kilos(kg)),
        best && h(`p.quiet.${best < dateOf(farm.time) ? "over" : ""}`, {}, t("Best before {}", date(best, farm.time)))))),
    quiet(tanks.length > 0 && t("Fed to {}.", tanks.length > 4 ? t("{} tanks", tanks.length) : list(tanks))),
    h("div.buttons.three", {}, button(".primary", t("Delivery"), delivery), button("", t("Stocktake"), stocktake), button("", t("Table"), feedTable)));
}
