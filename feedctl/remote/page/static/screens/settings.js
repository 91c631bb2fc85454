// A tank's settings, group by group, with where each value came from.

import { asked } from "../base/cache.js";
import { h } from "../base/dom.js";
import { grams, when } from "../base/figures.js";
import { sentences, t } from "../base/language.js";
import { GROUPS } from "../forms/labels.js";
import { ORIGINS, settingWords, valueText } from "./entries.js";
import { card, quiet, tankButton, whenLoaded } from "./parts.js";

export function settings(farm, tank) {
  const answer = asked("list-settings", { tank: tank.name }, { version: JSON.stringify(tank.settings), freshMs: 10000 });
  return whenLoaded(answer, (data) => [
    h("div.tanks.settings", {}, GROUPS.map(([title, described]) => {
      const keys = Object.entries(described).filter(([key]) => key in data.settings).map(([key, one]) => ({ ...data.settings[key], ...one, key }));
      return keys.length > 0 && card(title,
        h("dl.facts.rows", {}, keys.map((one) => settingView(one, farm.time))),
        tankButton(".last", t("Change"), tank, () => form(tank, title, keys)));
    })),
    h("p.quiet.footnote", {}, t("A change holds at once, and can be undone in the timeline. Ports, addresses and passwords stay in the config file.")),
  ]);
}

function settingView({ key, label, value, in_force: inForce, source, time, origin, config_value: written }, now) {
  const changed = source === "ledger" && t("Changed {} {}. The config file has: {}", when(time, now), ORIGINS[origin] ?? "", settingWords(key, written));
  const words = value === null && inForce != null ? t("{}, by default", settingWords(key, inForce)) : settingWords(key, value);
  return h("div", {}, h("dt", {}, label), h("dd", {}, words), quiet(changed));
}

// The board reads each value as it was typed, by the same rules as `feedctl set`.
function fieldsOf(tank, { key, label, hint, unit, words, choices, type, value, unset, in_force: inForce }) {
  const field = { name: key, placeholder: inForce, label, hint, unit, optional: true, empty: "" };
  if (key === "camera.region") return [{ ...field, type: "region", value: valueText(value), tank: tank.name }];
  if (type === "boolean") return [{ name: key, label, type: "checkbox", value }];
  if (!choices) return [{ ...field, type: "text", value: key === "meals" && value.length ? settingWords(key, value) : valueText(value) }];
  if (type === "array") {
    const subsets = choices.reduce((all, one) => [...all, ...all.map((subset) => [...subset, one])], [[]]).slice(1);
    const options = subsets.map((subset) => [valueText(subset), settingWords(key, subset)]);
    const now = valueText(choices.filter((one) => value?.includes(one)));
    return [{ ...field, type: "select", value: now, choices: [["", unset], ...options] }];
  }
  const options = choices.map((one) => [one, words?.[one] ?? one]);
  return choices.length ? [{ ...field, type: "select", value: value ?? "", choices: value ? options : [["", t("Not set")], ...options] }] : [];
}

function form(tank, title, keys) {
  const fields = keys.flatMap((one) => fieldsOf(tank, one));
  return {
    verb: "set",
    title: t("{}: {}", tank.name, title),
    hint: fields[0].type === "region" && t("Drag a box around the water where the fish feed. Leave people out of it."),
    fields,
    // Only what was edited is sent, so that another person's change to the rest stands.
    body(values) {
      const edited = fields.filter(({ name, value }) => values[name] !== value);
      if (!edited.length) throw new RangeError(t("Nothing has been changed."));
      return { values: Object.fromEntries(edited.map(({ name }) => [name, values[name]])) };
    },
    done: (reply) => sentences(
      t("Saved. The day's ration is {}.", grams(reply.ration_today_g)),
      reply.next_meal && t("The next meal: {}.", when(reply.next_meal, tank.time)),
      reply.waits && t("A part of it waits for the meal to end."),
    ),
  };
}
