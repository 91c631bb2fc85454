// A meal's trace: how the water moved, above when the screw ran.

import { h } from "./dom.js";
import { minutes, number } from "./words.js";

const [WIDTH, WATER, HEIGHT, SCREW] = [600, 150, 190, 30];
const LEAST_S = 30;

export function chart({ step_s, vibration_um, rate_g_s }, running = false) {
  const span_s = Math.max(running ? LEAST_S : step_s, step_s * rate_g_s.length);
  const x = (index) => ((WIDTH * index * step_s) / span_s).toFixed(1);
  const [top_um, top_g_s] = [Math.max(1, ...vibration_um), Math.max(0.01, ...rate_g_s)];
  const runs = [[]]; // a sensor that was silent leaves a gap
  vibration_um.forEach((um, index) =>
    um === null ? runs.push([]) : runs.at(-1).push([x(index + 0.5), (WATER - (WATER - 4) * (um / top_um)).toFixed(1)]),
  );
  const heard = runs.filter((run) => run.length);
  const line = heard.map((run) => `M${run.join("L")}`).join("");
  const area = heard.map((run) => `M${run[0][0]},${WATER}L${run.join("L")}V${WATER}Z`).join("");
  const steps = rate_g_s.map((rate, index) => `V${(HEIGHT - (SCREW * rate) / top_g_s).toFixed(1)}H${x(index + 1)}`);
  return h("figure.chart", {},
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": "The meal's trace" },
      h("path.axis", { d: `M0,${WATER}H${WIDTH}M0,${HEIGHT}H${WIDTH}` }),
      h("path.area", { d: area }),
      h("path.line", { d: line }),
      h("path.screw", { d: `M0,${HEIGHT}${steps.join("")}V${HEIGHT}Z` })),
    h("figcaption", {},
      heard.length > 0 && h("span.key.water", {}, `Fish, to ${number(top_um)} µm`),
      rate_g_s.some(Boolean) && h("span.key.feed", {}, `Feed, to ${number(top_g_s, 1)} g/s`),
      h("span.span", {}, `${minutes(span_s)} min`)));
}
