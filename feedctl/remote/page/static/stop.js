// Stopping. It never asks first, and it says no more than the board has confirmed.

import { Refused, command, whyNot } from "./base/board.js";
import { list, sentences, t } from "./base/language.js";
import { isShown, notify } from "./base/notices.js";

const [ALL, SAME_TAP_MS] = ["", 1000];
const stopped = new Set(); // since the confirmation came up, so that a second tap does not blank it
const unanswered = new Map(); // by tank, or ALL: the stops that the board may not have heard
let silent = []; // the tanks whose feeder has not confirmed a stop
let underWay = 0;

export async function stop(tank = ALL, tappedMs = Date.now()) {
  if (!underWay++ && !isShown("stopped")) stopped.clear();
  if (!stopped.size) notify("stopped", t("Stopping…"), { lasting: true });
  let confirmed = false;
  try {
    (await command("stop", tank ? { tank } : {})).stopped.forEach((name) => stopped.add(name));
    if (tank) unanswered.delete(tank);
    else unanswered.clear();
    confirmed = true;
  } catch (error) {
    unanswered.set(tank, { tappedMs, failedMs: Date.now(), why: whyNot(error), heard: error instanceof Refused });
  }
  underWay--;
  if (confirmed && stopped.size) notify("stopped", t("Stopped {}.", list([...stopped])));
  else if (!underWay) notify("stopped", confirmed && t("No meal was running."));
  warn();
  dispatchEvent(new Event("changed"));
}

// Takes each overview. A stop that was lost is sent again while a meal from before it still runs.
export function followStops(farm, askedMs) {
  silent = farm.tanks.filter((tank) => tank.stop_unconfirmed).map((tank) => tank.name);
  for (const [name, { tappedMs, failedMs, heard }] of unanswered) {
    if (askedMs < failedMs || underWay) continue;
    const since_s = (Date.now() - tappedMs - SAME_TAP_MS) / 1000;
    const running = farm.tanks.filter((tank) => [ALL, tank.name].includes(name) && tank.meal && tank.meal_s > since_s);
    if (running.length && !heard) stop(name, tappedMs);
    if (running.length) continue;
    unanswered.delete(name);
    if (!silent.length) notify("stopped", t("The board confirms that the feeding has stopped."));
  }
  warn();
}

function warn() {
  const why = silent.length ? t("The feeder of {} does not answer.", list(silent)) : [...unanswered.values()].at(-1)?.why;
  const words = why && sentences(t("The stop is not confirmed."), why, t("Use the feeder's own switch."));
  notify("unconfirmed", words, { style: "bad", lasting: true });
}
