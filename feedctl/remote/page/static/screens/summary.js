// How a tank stands now, as the overview and the tank's own screen both show it.

import { h } from "../base/dom.js";
import { age, date, grams, number, when } from "../base/figures.js";
import { sentences, t, told } from "../base/language.js";
import { feed, resume } from "../forms/feeding.js";
import { stop } from "../stop.js";
import { bar, facts, tankButton } from "./parts.js";

const OLD_READING_S = 60;
const STATES = {
  feeding: t("Feeding"),
  calibrating: t("Calibrating"),
  empty: t("Empty"),
  watching: t("Watching"),
  fault: t("Feeder fault"),
};
const HOLDS = {
  "too soon": ["resting", t("Between meals")],
  "day cap reached": ["held", t("At its cap")],
  "dose given": ["resting", t("Dose given")],
  "bad water": ["fault", t("Held by the water")],
  "feeder fault": ["fault", t("Feeder fault")],
  "ledger fault": ["fault", t("Cannot record")],
};

// Every state that holds, as [style, words], so that none hides another.
export function statesOf(tank) {
  const { state, treatment } = tank;
  const fasting = treatment?.percent === 0;
  const hold = STATES[state] ? [state, STATES[state]] : HOLDS[tank.held_by];
  const states = [
    hold,
    tank.paused && ["held", t("Paused")],
    fasting && ["held", t("Fasting")],
    !hold && state === "waiting" && ["held", t("Meal waiting")],
  ].filter(Boolean);
  return [
    ...(states.length ? states : [["idle", t("Ready")]]),
    treatment && !fasting && ["held", t("{}% ration", treatment.percent)],
    tank.medicine ? ["held", t("On medicine")] : tank.in_withdrawal && ["held", t("In withdrawal")],
  ].filter(Boolean);
}

export const badges = (tank) => h("div.badges", {}, statesOf(tank).map(([style, words]) => h(`span.state.${style}`, {}, words)));

export function reading(tank, quantity, unit, digits = 1) {
  const last = tank.readings[quantity];
  if (!last) return null;
  const words = `${number(last.value, digits)}${unit && `\u00a0${unit}`}`;
  if (last.age_s !== null && last.age_s < OLD_READING_S) return words;
  return h("span.old", {}, words, " ", h("small", {}, last.age_s === null ? t("of unknown age") : t("{} ago", age(last.age_s))));
}

export function nextMeal(tank) {
  if (tank.next_meal) return tank.held_by === "bad water" ? t("Once the water is fit") : when(tank.next_meal, tank.time);
  if (tank.paused) return t("None until resumed");
  if (["empty", "watching"].includes(tank.state)) return t("None");
  return tank.held_by && !tank.held_until ? t("None until mended") : t("On command");
}

export function fedToday(tank) {
  const [fed, target] = [tank.fed_today_g, tank.target_today_g];
  const over = fed - target > 0.005 * target && h("span.over", {}, t("{} over", grams(fed - target)));
  const water = [reading(tank, "water_temp_c", "°C"), reading(tank, "do_mg_l", "mg/L")].filter(Boolean);
  return h("div.today", {},
    h("p.fed", {}, h("b", {}, grams(fed)), " ", t("of {} today", grams(target)), " ", over),
    bar(fed, target, t("Fed today")),
    facts(
      [t("Next meal"), nextMeal(tank)],
      water.length
        ? [tank.readings.do_mg_l ? t("Water, oxygen") : t("Water"), water.flatMap((one) => ["\u00a0· ", one]).slice(1)]
        : [t("Last meal"), tank.last_meal && when(tank.last_meal.started, tank.time)],
    ));
}

// Why it cannot be fed now, and until when.
export function holdWords(tank) {
  if (!tank.held) return told(tank.waiting_for ?? tank.water);
  const until = tank.held_until;
  const from = until && (until.includes("T00:00") ? date(until, tank.time) : when(until, tank.time));
  return sentences(told(tank.held), from && t("It can be fed from {}.", from));
}

export function mainButton(tank) {
  if (tank.meal) return h("button.danger", { onclick: () => stop(tank.name) }, t("Stop"));
  if (tank.paused) return tankButton(".primary", t("Resume"), tank, () => resume(tank));
  if (tank.alarms.some((alarm) => alarm.kind === "jam")) return tankButton(".primary", t("Clear the jam"), tank, () => resume(tank));
  const disabled = Boolean(tank.held_by) || ["empty", "watching"].includes(tank.state);
  return tankButton(".primary", t("Feed"), tank, () => feed(tank), { disabled });
}
