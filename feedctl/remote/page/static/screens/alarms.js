// Alarms: their names, and the ones that are raised now.

import { command } from "../base/board.js";
import { h } from "../base/dom.js";
import { when } from "../base/figures.js";
import { capital, t, told } from "../base/language.js";
import { notify } from "../base/notices.js";
import { withLabels } from "../forms/labels.js";

export const alarmName = (kind) => capital(told(kind.replaceAll("_", " ")));
export const alarmCount = (count) => (count === 1 ? t("1 alarm") : t("{} alarms", count));
export const allAlarms = (farm) => [...farm.alarms, ...farm.tanks.flatMap((tank) => tank.alarms)];

async function acknowledge(alarm) {
  notify("unacknowledged");
  try {
    await command("acknowledge", { alarm: alarm.alarm });
    dispatchEvent(new Event("changed"));
  } catch {
    notify("unacknowledged", t("The alarm was not acknowledged. Try again."), { style: "bad" });
  }
}

export const alarmsView = (alarms, now) =>
  h("div.alarms", {}, alarms.map((alarm) =>
    h(`section.alarm.${alarm.acknowledged ? "seen" : ""}`, { id: `alarm-${alarm.alarm}` },
      h("div", {}, h("h3", {}, `${alarmName(alarm.kind)} · ${when(alarm.time, now)}`), h("p", {}, withLabels(told(alarm.message)))),
      !alarm.acknowledged && h("button", { onclick: () => acknowledge(alarm) }, t("Acknowledge")))));
