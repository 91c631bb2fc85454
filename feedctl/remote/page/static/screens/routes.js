// Which screen the address asks for, under its header and its tabs: #plan for the farm, #/TANK/trends for a tank.

import { h } from "../base/dom.js";
import { clock } from "../base/figures.js";
import { t } from "../base/language.js";
import { alarmCount, allAlarms } from "./alarms.js";
import { overview } from "./overview.js";
import { linkTo } from "./parts.js";
import { plan } from "./plan.js";
import { reports } from "./reports.js";
import { settings } from "./settings.js";
import { store } from "./store.js";
import { badges } from "./summary.js";
import { timeline } from "./timeline.js";
import { today } from "./today.js";
import { trends } from "./trends.js";

const FARM_TABS = [["", t("Tanks"), overview], ["plan", t("Plan"), plan], ["store", t("Store"), store], ["reports", t("Reports"), reports]];
const TANK_TABS = [["", t("Today"), today], ["timeline", t("Timeline"), timeline], ["trends", t("Trends"), trends], ["settings", t("Settings"), settings]];

export function screen(farm) {
  const tank = farm.tanks.find((one) => `${location.hash}/`.startsWith(`${linkTo(one)}/`));
  const [tabs, link] = tank ? [TANK_TABS, (tab) => linkTo(tank, tab)] : [FARM_TABS, (tab) => `#${tab}`];
  const [shown, , draw] = tabs.find(([tab]) => link(tab) === location.hash) ?? tabs[0];
  return h("main", { id: tank ? `tank-${tank.name}-${shown}` : `farm-${shown}` },
    h("div.top", {},
      tank ? tankHeader(farm, tank) : farmHeader(farm),
      h("nav.tabs", {}, tabs.map(([tab, label]) => h("a", { href: link(tab), "aria-current": tab === shown && "page" }, label)))),
    draw(farm, tank));
}

function farmHeader(farm) {
  const [alarms, feeding] = [allAlarms(farm).length, farm.tanks.filter((tank) => tank.meal).length];
  const summary = [feeding && t("{} feeding", feeding), alarms ? alarmCount(alarms) : t("No alarms")];
  return h("header", {},
    h("img", { src: document.querySelector("link[rel=icon]").href, alt: "", width: 48, height: 48 }),
    h("div", {}, h("h1", {}, farm.unit), h("p.quiet", {}, summary.filter(Boolean).join(" · "))),
    h("time", {}, clock(farm.time)));
}

function tankHeader(farm, tank) {
  const elsewhere = allAlarms(farm).length - tank.alarms.length;
  return h("header", {},
    h("a.button.back", { href: "#", "aria-label": t("All tanks") }, h("svg", { viewBox: "0 0 24 24" }, h("path", { d: "M15 5l-7 7 7 7" }))),
    h("div", {}, h("h1", {}, tank.name), h("div.under", {}, badges(tank), elsewhere > 0 && h("span.quiet", {}, t("{} elsewhere", alarmCount(elsewhere))))));
}
