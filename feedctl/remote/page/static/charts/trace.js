// A meal's trace: how the fish moved, above when the screw ran. What came before the meal is shaded.

import { h } from "../base/dom.js";
import { minutes, number } from "../base/figures.js";
import { t } from "../base/language.js";

const [WIDTH, WATER, HEIGHT, SCREW] = [600, 150, 190, 30];
const LEAST_S = 30;

export function traceChart({ step_s, before_s, levels, in_um, rate_g_s }, running = false) {
  const meal_s = Math.max(0, step_s * rate_g_s.length - before_s);
  const span_s = before_s + Math.max(running ? LEAST_S : step_s, meal_s);
  const x = (index) => ((WIDTH * index * step_s) / span_s).toFixed(1);
  const [top, top_g_s] = [Math.max(in_um ? 1 : 1e-9, ...levels), Math.max(0.01, ...rate_g_s)];
  const runs = [[]]; // a sensor that was silent leaves a gap
  levels.forEach((level, index) =>
    level === null ? runs.push([]) : runs.at(-1).push([x(index + 0.5), (WATER - (WATER - 4) * (level / top)).toFixed(1)]),
  );
  const heard = runs.filter((run) => run.length);
  const line = heard.map((run) => `M${run.join("L")}`).join("");
  const area = heard.map((run) => `M${run[0][0]},${WATER}L${run.join("L")}V${WATER}Z`).join("");
  const steps = rate_g_s.map((rate, index) => `V${(HEIGHT - (SCREW * rate) / top_g_s).toFixed(1)}H${x(index + 1)}`);
  return h("figure.chart", {},
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": t("The meal's trace") },
      h("path.before", { d: `M0,0H${x(before_s / step_s)}V${HEIGHT}H0Z` }),
      h("path.axis", { d: `M0,${WATER}H${WIDTH}M0,${HEIGHT}H${WIDTH}` }),
      h("path.area", { d: area }),
      h("path.line", { d: line }),
      h("path.screw", { d: `M0,${HEIGHT}${steps.join("")}V${HEIGHT}Z` })),
    h("figcaption", {},
      before_s > 0 && h("span.key.before", {}, t("{} s before", number(before_s))),
      heard.length > 0 && h("span.key", {}, in_um ? t("Fish, to {} µm", number(top)) : t("Fish")),
      rate_g_s.some(Boolean) && h("span.key.feed", {}, t("Feed, to {} g/s", number(top_g_s, 1))),
      h("span.span", {}, t("Meal {}", minutes(meal_s)))));
}
