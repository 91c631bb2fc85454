// The meal that is running or has just ended, with its trace and the camera's picture.

import { fetchFrame, fetchTrace } from "../base/board.js";
import { cached } from "../base/cache.js";
import { h } from "../base/dom.js";
import { age, clock, grams, minutes, number } from "../base/figures.js";
import { sentences, t, told, toldOrNoted } from "../base/language.js";
import { traceChart } from "../charts/trace.js";
import { sight } from "../forms/feeding.js";
import { bar, quiet, tankButton, whenLoaded } from "./parts.js";

const [JUST_ENDED_MS, LIVE_MS, JUST_NOW_S, OLD_FRAME_S] = [30 * 60000, 700, 3, 120];
const NO_TRACE = { step_s: 1, before_s: 0, levels: [], rate_g_s: [] };

const isDose = (meal) => meal.kind === "dose" || Boolean(meal.medicine);

// After a crash the ledger has what was reserved, which may be more than fell.
export function amountOf(meal) {
  if (!meal.served) return t("Not served");
  const amount = isDose(meal) ? t("{} of {}", number(meal.grams, meal.cap_g < 10 ? 1 : 0) + (meal.cap_g < 10000 ? "" : "\u00a0g"), grams(meal.cap_g)) : grams(meal.grams);
  const words = meal.reason === "interrupted" ? t("at most {}", amount) : amount;
  return isDose(meal) ? t("Dose, {}", words) : words;
}

const wasteOf = (meal) => meal.likely_waste_g >= Math.max(1, 0.05 * meal.grams) && t("About {} was probably not eaten.", grams(meal.likely_waste_g));

export const whyOf = (meal) => sentences(told(meal.why), meal.medicine && t("It had {}.", meal.medicine), wasteOf(meal), toldOrNoted(meal.note));

// A meal's recording may still be on its way to the disk when it ends, so the last trace is kept until then.
export const traceOf = (tank, meal) =>
  cached(`trace ${meal.id}`, async (old) => {
    const fresh = await fetchTrace({ tank: tank.name, meal: meal.id });
    return fresh.trace || !old ? fresh : old;
  }, { version: Boolean(meal.ended), freshMs: meal.ended ? 10000 : LIVE_MS });

export const pastTrace = (tank, meal) =>
  whenLoaded(traceOf(tank, meal), ({ trace }) => (trace ? traceChart(trace) : quiet(t("This meal has no trace."))));

export const sightButton = (tank, meal, style = "") =>
  meal.served && meal.grams > 0 && !isDose(meal) && tankButton(style, t("Say what you saw"), tank, () => sight(tank, meal));

export function mealCard(tank) {
  const last = tank.last_meal;
  const justEnded = last?.served && last.kind !== "by hand" && Date.parse(tank.time) - Date.parse(last.ended) < JUST_ENDED_MS;
  if (!tank.meal && !justEnded) return null;
  const meal = tank.meal ?? last;
  const { trace } = traceOf(tank, meal).data ?? {};
  const words = tank.meal
    ? [grams(tank.meal_g), isDose(meal) ? t("of a dose of {}", grams(meal.cap_g)) : t("in {}, {} at most", minutes(tank.meal_s), grams(meal.cap_g))]
    : [amountOf(meal), t("ended at {}", clock(meal.ended))];
  return h(`section.card.meal-card.${tank.meal ? "feeding" : ""}`, { "aria-label": t("This meal") },
    h("div.today", {},
      h(`p.fed.${words[0].length > 10 ? "long" : ""}`, {}, h("b", {}, words[0]), " ", words[1]),
      bar(tank.meal ? tank.meal_g : meal.grams, meal.cap_g || meal.grams, t("This meal"), "meal")),
    h("p.doing", {}, tank.meal ? told(meal.doing) : whyOf(meal)),
    h("div.beside", {}, (trace || tank.meal) && traceChart(trace ?? NO_TRACE, Boolean(tank.meal)), cameraView(tank)),
    !tank.meal && sightButton(tank, meal, tank.alarms.some((alarm) => alarm.kind === "needs_look") ? ".primary" : ""));
}

export function cameraView(tank) {
  if (!tank.has_camera) return null;
  const { data: frame } = cached(`frame ${tank.name}`, async (old) => {
    const fresh = await fetchFrame({ tank: tank.name });
    if (old) setTimeout(URL.revokeObjectURL, 1000, old.url);
    return fresh;
  }, { freshMs: LIVE_MS });
  if (!frame) return quiet(t("The camera has no picture now."));
  const age_s = (Date.now() - frame.takenMs) / 1000; // of the picture on the screen, whatever the board has since
  return h(`figure.camera.${age_s > OLD_FRAME_S || tank.camera !== "ok" ? "old" : ""}`, {},
    h("img", { src: frame.url, alt: t("The camera's latest frame") }),
    h("figcaption", {}, age_s < JUST_NOW_S ? t("Just now") : t("{} ago", age(age_s))));
}
