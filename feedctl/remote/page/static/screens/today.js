// One tank today: its meal, what can be done and recorded, and what senses its appetite.

import { h } from "../base/dom.js";
import { date, grams, number } from "../base/figures.js";
import { capital, sentences, t, told } from "../base/language.js";
import { handFeed, pause, refill } from "../forms/feeding.js";
import { course, endTreatment, treat, treatmentWords } from "../forms/health.js";
import { MODELS, SOURCES, withLabels } from "../forms/labels.js";
import { deaths, handled, harvest, headCount, move, restock, weighing } from "../forms/stock.js";
import { alarmsView } from "./alarms.js";
import { cameraView, mealCard } from "./meal.js";
import { card, facts, linkTo, quiet, tankButton } from "./parts.js";
import { fedToday, holdWords, mainButton, reading } from "./summary.js";
import { recentTimeline } from "./timeline.js";
import { recentTrends } from "./trends.js";

const RECORDS = [
  [t("Hand feed"), handFeed], [t("Refill"), refill], [t("Deaths"), deaths],
  [t("Weighing"), weighing], [t("Count"), headCount], [t("Move or grade"), move],
  [t("Harvest"), harvest], [t("Restock"), restock], [t("Handled"), handled],
  [t("Medicine"), course], [t("Fast or cut"), treat],
];
const CLARITIES = { clear: t("Clear"), faint: t("Faint"), none: t("No signal"), unknown: t("Not yet known") };

export function today(farm, tank) {
  const meal = mealCard(tank);
  const more = (tab, words) => h("a.button", { href: linkTo(tank, tab) }, words);
  return [
    alarmsView(tank.alarms, farm.time),
    h("div.columns", {},
      h("div.column", {},
        h("div.slot", {}, meal),
        h("section.card", { "aria-label": t("Today") },
          fedToday(tank),
          h("div.notes", {},
            !tank.meal && quiet(holdWords(tank)),
            tank.treatments.map((one) => treatmentView(tank, one)),
            tank.in_withdrawal && h("p.flag.seen", {}, sentences(t("Do not harvest."), told(tank.withdrawal)))),
          h("div.buttons", {}, mainButton(tank), tankButton("", t("Pause"), tank, () => pause(tank), { disabled: tank.paused }))),
        h("div.slot", {}, !meal && tank.has_camera && h("section.card", {}, cameraView(tank))),
        card(t("Record"), h("div.buttons.three", {}, RECORDS.map(([label, form]) => tankButton("", label, tank, () => form(tank, farm))))),
        stockCard(tank),
        h("div.slot", {}, sensorsCard(tank))),
      h("div.column", {},
        card(t("Four weeks"), recentTrends(tank)),
        card(t("Lately"), recentTimeline(farm, tank), more("timeline", t("The whole timeline"))),
        card(t("Models"), Object.entries(tank.models).map(modelView)))),
  ];
}

function treatmentView(tank, one) {
  const dosed = tank.course?.id === one.id && t("Today's dose: {} of {}.", grams(tank.course.given_today_g), grams(one.dose_g));
  return h("div.flag.seen.treatment", { id: `treatment-${one.id}` },
    h("div", {}, treatmentWords(one, tank.time), quiet(sentences(dosed, one.note))),
    tankButton("", t("End"), tank, () => endTreatment(tank, one)));
}

function stockCard(tank) {
  const due = tank.feed_due && tank.feed_due !== tank.feed && t("Fish of this weight are due for {}.", tank.feed_due);
  return card(t("Fish and feed"),
    facts(
      [t("Fish"), `${number(tank.fish_count)} × ${grams(tank.fish_weight_g)}`],
      [t("Last weighed"), date(tank.weighed_on, tank.time)],
      [t("Feed in use"), tank.feed],
      [t("In the hopper"), tank.hopper_left_g !== null && t("About {}", grams(tank.hopper_left_g))],
      [t("Whole ration"), grams(tank.ration_today_g)],
      [t("Most in a day"), grams(tank.cap_today_g)],
      [t("Expected today"), tank.expected_today_g !== null && grams(tank.expected_today_g)],
      ["pH", reading(tank, "ph", "")],
    ),
    quiet(sentences(t("The ration is from {}.", withLabels(` ${told(tank.ration_source)}`).trim()), due)));
}

const standing = (name, style, badge, words) =>
  h("div.model", {}, h("div.title", {}, h("h3", {}, name), h(`span.state.${style}`, {}, badge)), words.map(quiet));

function sensorsCard(tank) {
  const sources = Object.entries(tank.signals ?? {});
  return sources.length > 0 && card(t("What senses appetite"),
    !sources.some(([, one]) => one.runs_meals) && quiet(t("Nothing does yet, so meals are timed.")),
    sources.map(([name, { runs_meals: runs, clarity, message }]) =>
      standing(SOURCES[name], runs ? "active" : "", CLARITIES[clarity], [told(message)])),
    quiet(told(tank.profile?.message)));
}

function modelView([name, model]) {
  const file = (one) => (one.installed ? one.source : t("The shipped file"));
  const source = model.file && (model.own ? t("{}, for this tank.", file(model)) : t("{}.", file(model)));
  const [style, badge] = model.familiar === false ? ["held", t("Unfamiliar scene")] : [model.mode, model.mode === "active" ? t("Active") : t("In shadow")];
  return standing(MODELS[name] ?? capital(name), style, badge, [
    sentences(source, told(model.words)),
    model.next && t("{} takes effect after the meal.", file(model.next)),
  ]);
}
