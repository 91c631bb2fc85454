// What the page shows: all tanks at a glance, or one in full.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { age, capital, clock, count, day, grams, minutes, number, when } from "./words.js";

const STATES = { idle: "Ready", fault: "Feeder fault", waiting: "Meal waiting" };
const button = (style, verb, tank, label, more = {}) =>
  h(`button${style}`, { "data-do": verb, "data-tank": tank.name, ...more }, label);
const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
const bar = (style, value, max, label) => h(`progress${style}`, { value, max: max || 1, "aria-label": label });
const linkTo = (tank) => ({ href: `#/${encodeURIComponent(tank.name)}` });
const stateWords = (tank) => STATES[tank.state] ?? capital(tank.state);
const stateView = (tank) => h(`span.state.${tank.state}`, {}, stateWords(tank));
const allAlarms = (farm) => [...farm.alarms, ...farm.tanks.flatMap((tank) => tank.alarms)];

export function farmView(farm) {
  const [alarms, feeding] = [allAlarms(farm), farm.tanks.filter((tank) => tank.meal).length];
  const summary = [feeding && `${feeding} feeding`, alarms.length ? count(alarms.length, "alarm") : "No alarms"];
  return h("main", { id: "farm" },
    h("header", {},
      h("img", { src: document.querySelector("link[rel=icon]").href, alt: "", width: 48, height: 48 }),
      h("div", {}, h("h1", {}, farm.unit), h("p.quiet", {}, summary.filter(Boolean).join(" · "))),
      h("time", {}, clock(farm.time))),
    h("div.alarms", {}, farm.alarms.map((alarm) => alarmView(alarm, farm.time))),
    farm.tanks.length > 2 && h("nav", { "aria-label": "Tanks" }, farm.tanks.map(tile)),
    h("div.tanks", {}, farm.tanks.map(card)));
}

// A phone has room for two cards, so it shows these first.
function tile(tank) {
  const words = tank.alarms.length ? count(tank.alarms.length, "alarm") : tank.state !== "idle" && stateWords(tank);
  return h(`a.${tank.state}${tank.alarms.length ? ".alarmed" : ""}`, linkTo(tank),
    h("b", {}, tank.name),
    h("span", {}, words || `${number((100 * tank.fed_today_g) / (tank.ration_today_g || 1))}% fed`));
}

function card(tank) {
  const link = linkTo(tank);
  const kinds = [...new Set(tank.alarms.map((alarm) => capital(alarm.kind)))];
  const unseen = tank.alarms.some((alarm) => !alarm.acknowledged);
  return h(`article.card.${tank.state}`, { "aria-label": tank.name },
    h("a.title", link, h("h2", {}, tank.name), stateView(tank)),
    today(tank),
    h("div.notes", {},
      kinds.length > 0 && h(`a.flag${unseen ? "" : ".seen"}`, link, kinds.join(", ")),
      remarks(tank)),
    h("div.buttons", {}, mainButton(tank), h("a.button", link, "Open")));
}

function today(tank) {
  const water = [
    tank.water_temp_c != null && `${number(tank.water_temp_c, 1)} °C`,
    tank.do_mg_l != null && `${number(tank.do_mg_l, 1)} mg/L`,
  ].filter(Boolean);
  const last = tank.last_meal;
  return h("div.today", {},
    h("p.fed", {}, h("b", {}, grams(tank.fed_today_g)), ` of ${grams(tank.ration_today_g)} today`),
    bar("", tank.fed_today_g, tank.ration_today_g, "Fed today"),
    h("dl.facts", {},
      fact("Next meal", tank.next_meal ? when(tank.next_meal, tank.time) : "On command"),
      water.length
        ? fact(tank.do_mg_l == null ? "Water" : "Water, oxygen", water.join(" · "))
        : fact("Last meal", last && when(last.started, tank.time))));
}

function remarks(tank) {
  const { treatment } = tank;
  const plan = treatment && (treatment.percent ? `${treatment.percent}% of the ration` : "Fasting");
  return [
    tank.meal && `${grams(tank.meal_g)} so far. ${tank.meal.doing}`,
    tank.waiting_for ?? tank.water,
    plan && `${plan} through ${day(treatment.until, tank.time).replace("To", "to")}. ${treatment.note}`,
  ].map((words) => words && h("p.quiet", {}, words));
}

function mainButton(tank) {
  if (tank.meal) return button(".danger", "stop", tank, "Stop");
  if (tank.paused) return button(".primary", "resume", tank, "Resume");
  if (tank.alarms.some((alarm) => alarm.kind === "jam")) return button(".primary", "unjam", tank, "Clear the jam");
  return button(".primary", "feed", tank, "Feed", { disabled: ["empty", "watching", "fasting"].includes(tank.state) });
}

function alarmView(alarm, now) {
  return h(`section.alarm${alarm.acknowledged ? ".seen" : ""}`, { id: `alarm-${alarm.id}` },
    h("div", {}, h("h3", {}, `${capital(alarm.kind)} · ${when(alarm.time, now)}`), h("p", {}, alarm.message)),
    !alarm.acknowledged && h("button", { "data-do": "acknowledge", "data-alarm": alarm.id }, "Acknowledge"));
}

export function tankView(farm, tank, detail) {
  const elsewhere = allAlarms(farm).length - tank.alarms.length;
  const chores = { "hand-feed": "Hand feed", refill: "Refill", deaths: "Deaths", treat: "Fast or cut" };
  return h("main", { id: "tank" },
    h("header", {},
      h("a.button.back", { href: "#", "aria-label": "All tanks" }, h("svg", { viewBox: "0 0 24 24" }, h("path", { d: "M15 5l-7 7 7 7" }))),
      h("div", {}, h("h1", {}, tank.name), h("p.quiet", {}, farm.unit + (elsewhere ? ` · ${count(elsewhere, "other alarm")}` : ""))),
      stateView(tank)),
    h("div.alarms", {}, tank.alarms.map((alarm) => alarmView(alarm, farm.time))),
    h("div.columns", {},
      h("div.column", {},
        h("div.live", {}, tank.meal && liveMeal(tank, detail.live)),
        h("section.card", {},
          today(tank),
          h("div.notes", {}, remarks({ ...tank, meal: null })),
          h("div.buttons", {},
            mainButton(tank),
            button("", "pause", tank, "Pause", { disabled: tank.paused }),
            Object.entries(chores).map(([verb, label]) => button("", verb, tank, label)))),
        h("section.card", {},
          h("dl.facts", {},
            fact("Fish", `${number(tank.fish_count)} × ${grams(tank.fish_weight_g)}`),
            fact("Feed", tank.feed),
            fact("Most in a day", grams(tank.cap_today_g)),
            fact("In the hopper", tank.hopper_left_g != null && `About ${grams(tank.hopper_left_g)}`),
            fact("Expected today", tank.expected_today_g != null && grams(tank.expected_today_g)),
            fact("pH", tank.ph != null && number(tank.ph, 1)))),
        h("section.card", { "aria-label": "Models" }, h("h2", {}, "Models"), Object.entries(tank.models).map(modelView))),
      h("div.column", {},
        h("div.camera", {}, cameraView(tank, detail.frame)),
        h("section.card.meals", {},
          h("h2", {}, "Past meals"),
          detail.meals?.length === 0 && h("p.quiet", {}, "None yet."),
          (detail.meals ?? []).map((meal) => pastMeal(meal, tank, detail))))));
}

function modelView([name, model]) {
  const file = (one) => (one.installed ? one.source : "The shipped file");
  return h("div.model", {},
    h("div.title", {}, h("h3", {}, capital(name)), h(`span.state.${model.mode}`, {}, capital(model.mode))),
    h("p.quiet", {}, model.file && `${file(model)}${model.own ? ", for this tank" : ""}. `, model.words),
    model.next && h("p.quiet", {}, `${file(model.next)} takes effect after the meal.`));
}

function cameraView(tank, frame) {
  if (tank.frame_age_s === null) return tank.has_camera && h("p.card.quiet", {}, "The camera has no picture now.");
  return frame && h("figure.card", {},
    h("img", { src: frame, alt: "The camera's latest frame" }),
    h("figcaption", {}, tank.frame_age_s < 3 ? "Just now" : `${age(tank.frame_age_s)} ago`));
}

function liveMeal(tank, trace) {
  return h("section.card.feeding", { "aria-label": "This meal" },
    h("div.today", {},
      h("p.fed", {}, h("b", {}, grams(tank.meal_g)), ` in ${minutes(tank.meal_s)}, ${grams(tank.meal.cap_g)} at most`),
      bar(".meal", tank.meal_g, tank.meal.cap_g, "This meal")),
    chart(trace ?? { step_s: 1, vibration_um: [], rate_g_s: [] }, true),
    h("p.doing", {}, tank.meal.doing));
}

function pastMeal(meal, tank, { open, traces }) {
  const byHand = meal.kind === "by hand";
  const trace = traces.get(meal.id);
  return h(`div.meal${meal.served ? "" : ".missed"}`, { id: `meal-${meal.id}` },
    h("button", { "data-do": "show-meal", "data-meal": meal.id, "aria-expanded": String(open === meal.id) },
      h("b", {}, `${day(meal.started, tank.time)} ${clock(meal.started)}`),
      h("b", {}, meal.served ? grams(meal.grams) : "Not served"),
      h("span.quiet", {}, `${byHand ? "Given by hand." : meal.why} ${meal.note}`)),
    open === meal.id && (trace ? chart(trace) : h("p.quiet", {}, trace === null ? "This meal has no trace." : "Loading…")));
}
