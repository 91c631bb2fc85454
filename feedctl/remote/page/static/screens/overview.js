// All tanks at a glance, with those that need a person first.

import { h } from "../base/dom.js";
import { grams, number } from "../base/figures.js";
import { list, sentences, t, told } from "../base/language.js";
import { alarmName, alarmsView } from "./alarms.js";
import { bar, linkTo, quiet } from "./parts.js";
import { badges, fedToday, holdWords, mainButton, nextMeal, reading, statesOf } from "./summary.js";

const MOST_CARDS = 6; // a larger farm is shown as tiles
const SETTLE_MS = 3000;

// 0 for a tank that needs nobody. Ties keep the config's order.
function urgency(tank) {
  if (tank.stop_unconfirmed) return 5;
  const unseen = tank.alarms.some((alarm) => !alarm.acknowledged);
  const unfed = statesOf(tank).some(([style]) => style === "fault");
  if (unseen || unfed) return 2 + unseen + unfed;
  return tank.alarms.length ? 2 : Number(tank.paused);
}

function flag(tank) {
  const names = [...new Set(tank.alarms.map((alarm) => alarmName(alarm.kind)))];
  const words = list([tank.stop_unconfirmed && t("Stop not confirmed"), ...names]);
  return words && h(`p.flag.${urgency(tank) > 2 ? "" : "seen"}`, {}, words);
}

// The order stands while a hand is on the screen. Each tank's element has an id, so a tap never goes to another.
let [ranks, touchedMs] = [new Map(), -Infinity];
for (const type of ["pointerdown", "scroll"]) addEventListener(type, () => (touchedMs = performance.now()), { passive: true });
addEventListener("hashchange", () => ranks.clear());

export function overview(farm) {
  if (!ranks.size || performance.now() - touchedMs > SETTLE_MS) ranks = new Map(farm.tanks.map((tank) => [tank.name, urgency(tank)]));
  const rank = (tank) => ranks.get(tank.name) ?? 0;
  const tanks = [...farm.tanks].sort((a, b) => rank(b) - rank(a));
  const [needy, rest] = [tanks.filter(rank), tanks.filter((tank) => !rank(tank))];
  if (tanks.length <= MOST_CARDS) {
    return [
      alarmsView(farm.alarms, farm.time),
      h("nav.jump", { "aria-label": t("Tanks"), hidden: tanks.length < 3 }, tanks.map(jumpTile)),
      h("div.tanks", {}, tanks.map(card)),
    ];
  }
  const group = (title, members, style) =>
    h("section.group", { "aria-label": title, hidden: !members.length }, h("h2", {}, title), h(`div.tiles.${style}`, {}, members.map(tile)));
  return [
    alarmsView(farm.alarms, farm.time),
    group(t("Need a person"), needy, "wide"),
    group(needy.length ? t("The other tanks") : t("All is well"), rest, ""),
  ];
}

const shareFed = (tank) => (tank.target_today_g ? t("{}% fed", number((100 * tank.fed_today_g) / tank.target_today_g)) : "");
const notable = (tank) => statesOf(tank).filter(([style]) => !["idle", "resting"].includes(style));

// A phone has room for two cards, so it shows these first.
function jumpTile(tank) {
  const states = notable(tank);
  const words = [...new Set(tank.alarms.map((alarm) => alarmName(alarm.kind)))].slice(0, 1).concat(states.map(([, name]) => name));
  return h(`a.${tank.alarms.length ? "fault" : (states[0]?.[0] ?? "")}`, { id: `jump-${tank.name}`, href: linkTo(tank) },
    h("b", {}, tank.name),
    h("span", {}, words.join(" · ") || shareFed(tank)));
}

function tile(tank) {
  const oxygen = reading(tank, "do_mg_l", "mg/L");
  return h(`a.tile.${tank.meal ? "feeding" : ""}`, { id: `tile-${tank.name}`, href: linkTo(tank), "aria-label": tank.name },
    h("b", {}, tank.name),
    h("div.notes", {}, notable(tank).length > 0 && badges(tank), flag(tank)),
    bar(tank.fed_today_g, tank.target_today_g, t("Fed today")),
    h("span.quiet", {}, h("span", {}, shareFed(tank)), h("span", {}, oxygen)),
    h("span.quiet", {}, t("Next: {}", nextMeal(tank))));
}

function card(tank) {
  const link = { href: linkTo(tank) };
  return h(`article.card.${tank.meal ? "feeding" : ""}`, { id: `card-${tank.name}`, "aria-label": tank.name },
    h("a.title", link, h("h2", {}, tank.name), badges(tank)),
    fedToday(tank),
    h("a.notes", link,
      flag(tank),
      quiet(tank.meal ? sentences(t("{} so far.", grams(tank.meal_g)), told(tank.meal.doing)) : holdWords(tank))),
    h("div.buttons", {}, mainButton(tank), h("a.button", link, t("Open"))));
}
