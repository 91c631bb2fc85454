// The forms for fasts, cuts in the ration and courses of medicine.

import { date, dateOf } from "../base/figures.js";
import { list, t } from "../base/language.js";
import { LOT, NOTE } from "./fields.js";

const firstDay = (tank) => ({ name: "since", label: t("First day"), type: "date", value: dateOf(tank.time) });

// A fast, a cut or a course in a few words, from its view or from its entry.
export function treatmentWords({ medicine, percent, since, until }, now) {
  if (!until) return t("Back on the whole ration");
  const what = medicine ? t("Course of {}", medicine) : percent ? t("{}% of the ration", percent) : t("Fast");
  const dates = since && since !== until ? t("{} through {}", date(since, now), date(until, now)) : date(until, now);
  return list([what, dates]);
}

export const treat = (tank) => ({
  verb: "treat",
  title: t("Fast {}, or cut its ration", tank.name),
  hint: t("0 is a fast, as before a harvest."),
  fields: [
    { name: "percent", label: t("Share of the ration"), unit: "%" },
    firstDay(tank),
    { name: "until", label: t("Last day"), type: "date", value: dateOf(tank.time) },
    NOTE,
  ],
  done: (reply) => t("{}: {}", tank.name, treatmentWords(reply, tank.time)),
});

export const course = (tank) => ({
  verb: "course",
  title: t("Medicine for {}", tank.name),
  hint: t("Take every figure from the prescription."),
  fields: [
    { name: "medicine", label: t("Medicine"), type: "text" },
    { name: "days", label: t("Length of the course"), unit: "days", whole: true },
    { name: "dose_g", label: t("Medicated feed a day"), unit: "g", optional: true, hint: t("Empty for a bath or an injection.") },
    { name: "way", label: t("Withdrawal"), type: "select", choices: [["days", t("In days")], ["degrees", t("In degree-days")], ["both", t("In both")]] },
    { name: "withdrawal_days", label: t("Days of withdrawal"), unit: "days", whole: true, when: ({ way }) => way.value !== "degrees" },
    { name: "withdrawal_degree_days", label: t("Degree-days of withdrawal"), when: ({ way }) => way.value !== "days" },
    firstDay(tank),
    LOT,
    NOTE,
  ],
  body: ({ way, ...values }) => values,
  done: (reply) => t("{}: {}", tank.name, treatmentWords(reply, tank.time)),
});

export const endTreatment = (tank, treatment) => ({
  verb: "end-treatment",
  given: { id: treatment.id },
  title: t("End this now?"),
  hint: treatmentWords(treatment, tank.time),
  submit: t("End it"),
  done: () => t("Ended."),
});
