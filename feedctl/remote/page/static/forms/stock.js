// The forms that change what a tank holds.

import { dateOf, grams, number } from "../base/figures.js";
import { sentences, t, told } from "../base/language.js";
import { NOTE } from "./fields.js";

const count = (label) => ({ name: "count", label, unit: "fish", whole: true });

// A weight is given in one of three ways, or for fish that leave, not at all.
function weight({ needed }) {
  const by = (key) => ({ way }) => way.value === key;
  const choices = [["mean", t("The mean of one fish")], ["total", t("Many fish together")], ["each", t("Single fish")]];
  return [
    { name: "way", label: t("Weight"), type: "select", choices: needed ? choices : [["none", t("Not weighed")], ...choices] },
    { name: "weight_g", label: t("Mean weight"), unit: "g", when: by("mean") },
    { name: "total_kg", label: t("Weight of them all"), unit: "kg", when: by("total") },
    { name: "weights_g", label: t("Each fish"), type: "numbers", unit: "g", hint: t("Such as 152 148 171."), when: by("each") },
  ];
}

const record = (tank, change, title, fields, hint) => ({
  verb: "stock",
  given: { change },
  title,
  hint,
  fields: [...fields, { name: "day", label: t("Day"), type: "date", value: dateOf(tank.time) }, NOTE],
  // Today is left to the board, whose date may have moved on since the form opened.
  body: ({ way, day, ...values }) => ({ ...values, ...(day !== dateOf(tank.time) && { day }) }),
  done: (reply) =>
    reply.fish_count
      ? t("{} now holds {} fish of {}.", tank.name, number(reply.fish_count), grams(reply.fish_weight_g))
      : t("{} is now empty.", tank.name),
});

export const deaths = (tank) => record(tank, "deaths", t("Deaths in {}", tank.name), [count(t("Dead fish taken out"))]);

export const headCount = (tank) => record(tank, "count", t("Count of {}", tank.name), [count(t("Fish in the tank"))]);

export const weighing = (tank) =>
  record(tank, "weighing", t("Weighing in {}", tank.name), [
    ...weight({ needed: true }),
    { ...count(t("Fish on the scale")), when: ({ way }) => way.value === "total" },
  ]);

export function move(tank, farm) {
  const choices = [["", ""], ...farm.tanks.filter(({ name }) => name !== tank.name).map(({ name }) => [name, name])];
  const fields = [count(t("Fish moved")), { name: "to", label: t("To tank"), type: "select", choices }, ...weight({ needed: false })];
  const hint = t("When you grade, weigh the fish that move, so that both tanks get their true mean.");
  return record(tank, "move", t("Move or grade fish from {}", tank.name), fields, hint);
}

export function harvest(tank) {
  const hint = tank.in_withdrawal && sentences(t("These fish are in withdrawal."), told(tank.withdrawal));
  return record(tank, "harvest", t("Harvest from {}", tank.name), [count(t("Fish harvested")), ...weight({ needed: false })], hint);
}

export const restock = (tank) =>
  record(tank, "restock", t("New fish into {}", tank.name), [
    count(t("Fish put in")),
    ...weight({ needed: true }),
    { name: "batch", label: t("Batch"), type: "text", optional: true },
    { name: "supplier", label: t("Supplier"), type: "text", optional: true },
  ]);

export const handled = (tank) => ({
  ...record(tank, "handled", t("Fish of {} were handled", tank.name), [], t("A poor appetite on that day is then not taken for their usual.")),
  done: () => t("Saved."),
});
