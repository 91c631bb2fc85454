// The look ahead: what feed to order, and where each tank is heading.

import { asked } from "../base/cache.js";
import { h } from "../base/dom.js";
import { date, dateOf, grams, kilos, number } from "../base/figures.js";
import { list, t } from "../base/language.js";
import { card, choice, linkTo, quiet, table, whenLoaded } from "./parts.js";

const view = { days: 30 };

export function plan(farm) {
  const answer = asked("plan", { days: view.days }, { freshMs: 300000 });
  return h("div.column", {},
    choice(view, "days", [30, 60, 90, 180].map((days) => [days, t("{} days", days)])),
    whenLoaded(answer, ({ feeds, tanks }) => {
      const guessed = tanks.filter((one) => one.fish_count && one.water_temp_c === null).map((one) => one.tank);
      return [
        card(t("Feed to order"), table([t("Feed in use"), t("Needed"), t("Left"), t("To order"), t("Order by")], feeds.map((one) => feedRow(one, farm.time)))),
        card(t("Tanks"),
          table([t("Tank"), t("Fish weight"), t("Density, kg/m³"), t("Target weight"), t("Hopper lasts"), t("Feed needed")], tanks.map((one) => tankRow(one, farm.time))),
          quiet(!tanks.some((one) => one.target_g) && t("Give a tank a target weight and a volume, under its Settings, to see its harvest day and density.")),
          quiet(guessed.length > 0 && t("The best temperature is assumed for {}. Set the real one under Settings.", list(guessed)))),
      ];
    }));
}

function feedRow({ feed, need_kg, left_kg, order_kg, order_by }, now) {
  if (left_kg == null) return [feed, kilos(need_kg), t("No delivery recorded"), "", ""];
  const by = order_by && (order_by <= dateOf(now) ? h("span.over", {}, t("Now")) : date(order_by, now));
  return [feed, kilos(need_kg), kilos(left_kg), order_kg ? kilos(order_kg) : t("Nothing"), order_kg ? by : ""];
}

function tankRow({ tank, ahead, target_g, target_on, hopper_days, need_kg }, now) {
  const change = (key, words) => (ahead[0]?.[key] == null ? "" : `${words(ahead[0][key])} → ${words(ahead.at(-1)[key])}`);
  return [
    h("a", { href: linkTo({ name: tank }) }, tank),
    change("fish_weight_g", grams) || t("Empty"),
    change("density_kg_m3", (value) => number(value, 1)),
    target_g && ahead.length ? t("{}: {}", grams(target_g), target_on ? date(target_on, now) : t("not within 3 years")) : "",
    hopper_days === null ? "" : t("{} days", number(hopper_days, 1)),
    kilos(need_kg),
  ];
}
