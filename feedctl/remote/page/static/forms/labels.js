// The config's keys in a farmer's words, by the groups in which they are shown and changed.

import { capital, t } from "../base/language.js";

const MODES = { auto: t("When it has proved itself"), active: t("Active"), shadow: t("In shadow") };
export const SOURCES = { vibration: t("Float"), camera: t("Camera"), sound: t("Microphone") };
export const MODELS = { vibration: t("Vibration forecast"), hunger: t("Hunger"), audiovisual: t("Camera and sound"), ration: t("Ration") };

export const GROUPS = [
  [t("Meals"), {
    meals: { label: t("Meal times"), unset: t("On command"), hint: t("Such as 08:00, 16:00, or every 15 min from 06:00 to 22:00.") },
    shares: { label: t("Shares"), unset: t("Equal"), hint: t("One for each time or window, such as 60, 40. Empty makes them equal.") },
    gap_min: { label: t("Gap between meals"), unit: t("min") },
    min_meal_g: { label: t("Least in a meal"), unit: "g" },
    on_demand: { label: t("Feed on demand during"), hint: t("Such as 09:00-17:00.") },
  }],
  [t("Ration and feed"), {
    daily_ration_g: { label: t("Daily ration"), unset: t("From a table"), unit: "g", hint: t("Empty follows a table.") },
    feed_table: { label: t("Own table"), hint: t("Fish weight in g, and percent of it a day, such as 50: 3, 200: 1.5.") },
    max_daily_g: { label: t("Most in a day"), unit: "g" },
    may_raise_ration: { label: t("Appetite may raise the ration") },
    feed: { label: t("Feed in use") },
    pellet_mm: { label: t("Pellet size"), unit: "mm" },
  }],
  [t("Appetite"), {
    policy: { label: t("Policy"), words: { adaptive: t("To appetite"), "two-declines": t("Until two declines"), timer: t("A set amount") } },
    lean: { label: t("Lean"), hint: t("From -1, which saves feed, to 1, which favours growth.") },
    signals: { label: t("Sensors that run a meal"), unset: t("Each that has proved itself"), words: SOURCES },
    trial_group: { label: t("Trial group") },
  }],
  [t("Water"), {
    min_do_mg_l: { label: t("Lowest oxygen"), unit: "mg/L" },
    min_temp_c: { label: t("Lowest temperature"), unit: "°C" },
    max_temp_c: { label: t("Highest temperature"), unit: "°C" },
    water_temp_c: { label: t("Temperature without a probe"), unit: "°C" },
  }],
  [t("Tank"), {
    species: { label: t("Species") },
    target_weight_g: { label: t("Target weight"), unit: "g" },
    volume_m3: { label: t("Volume"), unit: "m³" },
    hopper_g: { label: t("A full hopper"), unit: "g" },
    "feeder.max_rate_g_s": { label: t("Top feed rate"), unit: "g/s" },
  }],
  [t("Camera"), { "camera.region": { label: t("Camera's region"), unset: t("The whole picture") } }],
  [t("Models"), Object.fromEntries(Object.entries(MODELS).map(([name, label]) => [`models.${name}`, { label, words: MODES }]))],
];

export const SETTINGS = Object.assign({}, ...GROUPS.map(([, keys]) => keys));

// The daemon names a field by its key. A key that is also a plain word counts only at the start of a message.
export function withLabels(words, fields = []) {
  const labels = { ...SETTINGS, ...Object.fromEntries(fields.map((field) => [field.name, field])) };
  return capital(words.replace(/`?\b([a-z][\w.]*\w)(?:\[\d+\])?`?/gi, (whole, key, at) => {
    const named = /[_.`]/.test(whole) || at === 0;
    return (named && labels[key.toLowerCase()]?.label) || whole;
  }));
}
