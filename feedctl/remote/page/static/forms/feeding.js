// The forms that start, hold and record feeding. Each takes the tank, and describes its form for `openForm`.

import { grams } from "../base/figures.js";
import { t, told } from "../base/language.js";
import { LOT, NOTE } from "./fields.js";

export const SIGHTS = { "wanted-more": t("All eaten, and they wanted more"), "about-right": t("About right"), "left-over": t("Feed left over") };

export const feed = (tank) => ({
  verb: "feed",
  title: t("Feed {}", tank.name),
  hint: tank.course ? t("The meal is a part of today's medicated dose.") : t("The meal ends when the fish have had enough."),
  fields: [
    { name: "grams", label: t("At most"), unit: "g", optional: true },
    { name: "fixed", label: t("Give exactly that, as a dose"), type: "checkbox" },
  ],
  submit: t("Feed now"),
  done: (meal) => t("Feeding {}, up to {}.", tank.name, grams(meal.cap_g)),
});

export const pause = (tank) => ({
  verb: "pause",
  title: t("Pause {}", tank.name),
  hint: t("No meal is served until you resume."),
  submit: t("Pause now"),
  done: () => t("{} is paused.", tank.name),
});

export const resume = (tank) => ({
  verb: "resume",
  title: tank.paused ? t("Resume {}", tank.name) : t("Is the screw of {} free?", tank.name),
  hint: t("The screw may start at once. Keep hands clear of it."),
  submit: t("Resume now"),
  done: ({ faults }) => told(faults[tank.name]) || t("{} will be fed again.", tank.name),
});

export const handFeed = (tank) => ({
  verb: "hand-feed",
  title: t("Feed given by hand to {}", tank.name),
  hint: t("It counts toward today's cap."),
  fields: [
    { name: "grams", label: t("Feed given"), unit: "g" },
    ...(tank.course ? [{ name: "medicated", label: t("It was the medicated feed"), type: "checkbox" }] : []),
    LOT,
    NOTE,
  ],
  done: (reply) => t("{} has had {} today.", tank.name, grams(reply.fed_today_g)),
});

export const refill = (tank) => ({
  verb: "refill",
  title: t("Hopper of {} refilled", tank.name),
  fields: [
    {
      name: "way",
      label: t("How much"),
      type: "select",
      choices: [
        ...(tank.hopper_g ? [["full", t("It is full, with {}", grams(tank.hopper_g))]] : []),
        ["now", t("I know what it holds now")],
        ["added", t("I know what I poured in")],
      ],
    },
    { name: "grams", label: t("In it now"), unit: "g", when: ({ way }) => way.value === "now" },
    { name: "added_g", label: t("Poured in"), unit: "g", when: ({ way }) => way.value === "added" },
    { ...LOT, hint: t("Empty takes the oldest in the store.") },
  ],
  body: ({ way, ...values }) => values,
  done: (reply) => t("The hopper holds {}.", grams(reply.hopper_left_g)),
});

export const sight = (tank, meal) => ({
  verb: "saw",
  given: { meal: meal.id },
  title: t("What did you see of this meal?"),
  hint: t("It moves how {} is fed from now on.", tank.name),
  fields: [{ name: "saw", label: t("At the end of the meal"), type: "radio", choices: Object.entries(SIGHTS) }, NOTE],
  done: () => t("Saved. The next meals take it into account."),
});
