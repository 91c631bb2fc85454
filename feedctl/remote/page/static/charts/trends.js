// A tank's days in lanes that share one time axis. In each drawing a day is one unit wide, and a lane 100 high.

import { h } from "../base/dom.js";
import { date, grams, number } from "../base/figures.js";
import { t } from "../base/language.js";

const isSet = (value) => value !== null && value !== undefined;
const percent = (share) => `${(100 * share).toFixed(2)}%`;

// `draw` is given the height of a value. A lane with no figures is left out.
function lane({ days, picked }, { keys, words, least = 0, fromZero, tall, more = [] }, legend, draw) {
  const values = days.flatMap((day) => keys.map((key) => day[key])).filter(isSet);
  if (!values.length) return null;
  let [low, high] = [Math.min(...values, ...more), Math.max(...values, ...more)];
  const room = Math.max(0, least - (high - low)) / 2; // so that a steady figure is not drawn as a wild one
  [low, high] = fromZero ? [0, high || 1] : [Math.max(0, low - room), high + room];
  const y = (value) => (96 - (92 * (value - low)) / (high - low || 1)).toFixed(1);
  return h(`div.lane.${tall ? "tall" : ""}`, {},
    h("div.legend", {}, legend),
    h("div.scale", {}, h("span", {}, words(high)), h("span", {}, words(low))),
    h("svg", { viewBox: `0 0 ${days.length} 100`, preserveAspectRatio: "none" },
      h("path.picked", { d: `M${picked},0h1V100h-1Z` }),
      h("path.axis", { d: `M0,4H${days.length}M0,96H${days.length}` }),
      draw(y)));
}

// A day without the figure leaves a gap. `point` continues the path from the day before, or starts it.
const pathOf = (days, key, point) => days.map((day, x) => (isSet(day[key]) ? point(day[key], x, isSet(days[x - 1]?.[key])) : "")).join("");
const line = (style, days, key, y) => h(`path.${style}`, { d: pathOf(days, key, (value, x, joined) => `${joined ? "L" : "M"}${x + 0.5},${y(value)}h0`) });
const steps = (style, days, key, y) => h(`path.${style}`, { d: pathOf(days, key, (value, x, joined) => `${joined ? "V" : `M${x},`}${y(value)}h1`) });
const key = (style, words) => h(`span.key.${style}`, {}, words);

function marks({ days }) {
  const at = (x) => percent((x + 0.5) / days.length);
  const r = days.length > 100 ? 2.5 : 4.5;
  return h("div.lane.marks", {},
    h("div.legend", {}, h("b", {}, t("Events")), key("record", t("Record")), key("alarm-mark", t("Alarm"))),
    h("svg", {}, days.map((day, x) => [
      day.records && h("circle.record", { cx: at(x), cy: 8, r }),
      day.alarms && h("circle.alarm-mark", { cx: at(x), cy: 21, r }),
    ])));
}

function axis({ days }) {
  const every = Math.ceil(days.length / 28) * (days.length > 14 ? 7 : 2);
  const ticks = days.map((day, x) => (days.length - 1 - x) % every === 0 && x > days.length / 12 &&
    h("text", { x: percent((x + 1) / days.length), y: 14, "text-anchor": "end" }, date(day.date)));
  return h("div.lane.dates", {}, h("svg", {}, ticks));
}

export function trendsChart({ days, min_do_mg_l: limit }, picked, pick) {
  const view = { days, picked };
  const dips = days.map((day) => ({ dip: day.lowest_do_mg_l < limit ? day.lowest_do_mg_l : null }));
  function onclick({ clientX, currentTarget }) {
    const { x, width } = currentTarget.querySelector("svg").getBoundingClientRect();
    pick(Math.floor((days.length * (clientX - x)) / width));
  }
  return h("figure.trends", { onclick, role: "img", "aria-label": t("Trends") },
    lane(view, { keys: ["fed_g", "ration_g", "usual_g"], words: grams, fromZero: true, tall: true },
      [h("b", {}, t("Intake")), key("feed", t("Fed")), key("ration", t("Ration")), key("usual", t("Usual"))],
      (y) => [
        h("path.bars", { d: pathOf(days, "fed_g", (value, x) => `M${x + 0.14},96V${y(value)}h0.72V96Z`) }),
        steps("ration", days, "ration_g", y),
        line("usual", days, "usual_g", y),
      ]),
    lane(view, { keys: ["do_mg_l", "lowest_do_mg_l"], words: (value) => number(value, 1), least: 2, more: [limit] },
      [h("b", {}, t("Oxygen, mg/L")), key("", t("Mean")), key("lowest", t("Lowest")), key("limit", t("Limit"))],
      (y) => [
        h("path.limit", { d: `M0,${y(limit)}H${days.length}` }),
        line("lowest", days, "lowest_do_mg_l", y),
        line("line", days, "do_mg_l", y),
        h("path.dips", { d: pathOf(dips, "dip", (value, x) => `M${x + 0.5},${y(value)}h0`) }),
      ]),
    lane(view, { keys: ["water_temp_c"], words: (value) => number(value, 1), least: 3 }, h("b", {}, t("Temperature, °C")),
      (y) => line("line", days, "water_temp_c", y)),
    lane(view, { keys: ["fish_weight_g"], words: grams, least: 2 }, [h("b", {}, t("Fish weight")), key("", t("Weighed"))],
      (y) => [
        line("line", days, "fish_weight_g", y),
        h("path.dots", { d: days.map((day, x) => (day.fish_weight_g && day.records?.some((one) => one.change === "weighing") ? `M${x + 0.5},${y(day.fish_weight_g)}h0` : "")).join("") }),
      ]),
    marks(view),
    axis(view));
}
