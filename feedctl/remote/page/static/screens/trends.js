// A tank's weeks, and the figures of the day that is picked.

import { asked } from "../base/cache.js";
import { h, redraw } from "../base/dom.js";
import { day, grams, number } from "../base/figures.js";
import { t } from "../base/language.js";
import { trendsChart } from "../charts/trends.js";
import { alarmName } from "./alarms.js";
import { entryWords } from "./entries.js";
import { choice, facts, linkTo, whenLoaded } from "./parts.js";
import { showThrough, versionOf } from "./timeline.js";

const MONTH = 28;
const SPANS = [[14, t("2 weeks")], [MONTH, t("4 weeks")], [91, t("3 months")], [365, t("A year")]];

const view = { days: MONTH, date: null };

const trendsOf = (tank, days) => asked("trends", { tank: tank.name, days }, { version: versionOf(tank), freshMs: 60000 });
const pick = (days, index) => (view.date = days[Math.max(0, Math.min(days.length - 1, index))].date);

export const recentTrends = (tank) =>
  whenLoaded(trendsOf(tank, MONTH), (data) =>
    trendsChart(data, data.days.length - 1, (index) => {
      pick(data.days, index);
      [view.days, location.hash] = [MONTH, linkTo(tank, "trends")];
    }));

export function trends(farm, tank) {
  const answer = trendsOf(tank, view.days);
  const days = answer.data?.days ?? [];
  const found = days.findIndex((one) => one.date === view.date);
  const picked = found < 0 ? days.length - 1 : found;
  const move = (index) => (pick(days, index), redraw());
  return h("div.columns.wide-first", {},
    h("section.card", { "aria-label": t("Trends") }, choice(view, "days", SPANS), whenLoaded(answer, (data) => trendsChart(data, picked, move))),
    h("div.column", {}, days[picked] && dayCard(farm, tank, days[picked], (by) => move(picked + by))));
}

function dayCard(farm, tank, one, step) {
  const figure = (key, words) => one[key] != null && words(one[key]);
  const oxygen = (value) => `${number(value, 1)} mg/L`;
  return h("section.card", { "aria-label": t("The picked day") },
    h("div.title", {},
      h("button.step", { onclick: () => step(-1), "aria-label": t("The day before") }, "‹"),
      h("h2", {}, day(one.date, farm.time)),
      h("button.step", { onclick: () => step(1), "aria-label": t("The day after") }, "›")),
    facts(
      [t("Fed"), figure("fed_g", grams)],
      [t("Ration"), figure("ration_g", grams)],
      [t("Usual"), figure("usual_g", grams)],
      [t("Fish weight"), figure("fish_weight_g", grams)],
      [t("Mean oxygen"), figure("do_mg_l", oxygen)],
      [t("Lowest oxygen"), figure("lowest_do_mg_l", oxygen)],
      [t("Temperature"), figure("water_temp_c", (value) => `${number(value, 1)} °C`)],
    ),
    h("div.notes", {},
      one.alarms?.map((kind) => h("p.key.alarm-mark", {}, alarmName(kind))),
      one.records?.map((entry) => h("p.key.record", {}, entryWords(entry, farm.time)))),
    h("a.button", { href: linkTo(tank, "timeline"), onclick: () => void showThrough(tank, one.date) }, t("That day in the timeline")));
}
