// One list of a tank's meals, records, changes and past alarms. With no tank, it is the farm's own.

import { asked } from "../base/cache.js";
import { h, redraw } from "../base/dom.js";
import { clock, date, dateOf, day, when } from "../base/figures.js";
import { list, sentences, t, told } from "../base/language.js";
import { withLabels } from "../forms/labels.js";
import { alarmName } from "./alarms.js";
import { ORIGINS, entryWords, undo } from "./entries.js";
import { amountOf, pastTrace, sightButton, whyOf } from "./meal.js";
import { choice, formButton, quiet, whenLoaded } from "./parts.js";

const [FEW, PAGE, MOST] = [5, 30, 1000];
const FILTERS = [["", t("All")], ["meal", t("Meals")], ["record", t("Records")], ["alarm", t("Alarms")]];

const view = { of: null, only: "", through: null, last: PAGE, open: null, shown: null };

export const showThrough = (tank, through) => Object.assign(view, { of: tank.name, only: "", through, last: PAGE, shown: null });

// What else can change the timeline is fetched within the cache's own time.
export const versionOf = (tank) => (tank ? [dateOf(tank.time), tank.last_meal?.id, tank.alarm_kinds, tank.fish_count, tank.hopper_left_g].join() : "");

export const recentTimeline = (farm, tank) =>
  whenLoaded(asked("timeline", { tank: tank.name, last: FEW }, { version: versionOf(tank) }), ({ items }) => itemsView(items, farm, tank));

export function timeline(farm, tank = null) {
  if (view.of !== (tank?.name ?? "")) showThrough(tank ?? { name: "" }, null);
  const { only, through, last } = view;
  const answer = asked("timeline", { tank: tank?.name, only: only || null, through, last }, { version: versionOf(tank), freshMs: 10000 });
  view.shown = answer.data ?? view.shown; // the list does not blink while a longer one is fetched
  function earlier() {
    if (2 * last <= MOST) view.last = 2 * last;
    else showThrough(tank ?? { name: "" }, dateOf(view.shown.items.at(-1).at)).only = only;
    redraw();
  }
  return h("section.card.narrow", { "aria-label": t("Timeline") },
    choice(view, "only", FILTERS.filter(([item]) => tank || item !== "meal")),
    h("div.slot", {}, through && h("button", { onclick: () => ((view.through = null), redraw()) }, t("Up to {}. Show the newest", date(through, farm.time)))),
    whenLoaded({ ...answer, data: view.shown }, ({ items, more }) => [
      itemsView(items, farm, tank),
      more && h("button", { onclick: earlier }, t("Earlier")),
    ]));
}

function itemsView(items, farm, tank) {
  if (!items.length) return quiet(t("Nothing yet."));
  const views = { meal: mealView, record: recordView, alarm: alarmView };
  return h("div.timeline", {}, items.map((item, index) => [
    dateOf(item.at) !== dateOf(items[index - 1]?.at ?? "") && h("h3", {}, day(item.at, farm.time)),
    views[item.item](item, farm.time, tank),
  ]));
}

const row = (style, item, title, words, ...more) =>
  h(`div.item.${style}`, { id: `item-${item.id}` }, h("time", {}, clock(item.at)), h("div.words", {}, h("b", {}, title), quiet(words)), more);

function mealView(meal, now, tank) {
  const open = view.open === meal.id;
  const toggle = () => ((view.open = open ? null : meal.id), redraw());
  return row(meal.served ? "meal" : "meal.missed", meal, amountOf(meal), whyOf(meal),
    meal.served && h("button.small", { onclick: toggle, "aria-expanded": String(open) }, open ? t("Close") : t("Trace")),
    open && h("div.opened", {}, pastTrace(tank, meal), sightButton(tank, meal)));
}

function recordView(entry, now) {
  const about = entry.date !== dateOf(entry.at) && t("for {}", date(entry.date, now));
  const facts = list([entry.undone ? t("Undone") : t("Recorded {}", ORIGINS[entry.origin] ?? "").trim(), about]);
  return row(entry.undone ? "record.undone" : "record", entry, entryWords(entry, now), sentences(t("{}.", facts), entry.note),
    !entry.undone && entry.kind !== "confirmation" && formButton(".small", t("Undo"), () => undo(entry, now)));
}

function alarmView(alarm, now) {
  const end = alarm.active ? t("Still raised.") : t("Cleared {}.", when(alarm.time, now));
  return row("past-alarm", alarm, alarmName(alarm.kind), sentences(withLabels(told(alarm.message)), end));
}
