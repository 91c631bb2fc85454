// The forms. Each chore asks before it acts, since a wet screen taps by itself. Only stopping never asks.

import { Refused, command, setToken } from "./board.js";
import { h } from "./dom.js";
import { grams, number, typedNumber } from "./words.js";

const DOUBLE_TAP_MS = 400;
const NOTE = { name: "note", label: "Note", type: "text", optional: true };
const amount = (label, optional = false) => ({ name: "grams", label, optional });

export const CHORES = {
  feed: (tank) => ({
    title: `Feed ${tank.name}`,
    hint: "The meal ends when the fish have had enough.",
    fields: [amount("At most, in grams", true), { name: "fixed", label: "Give exactly that, as for medicine", type: "checkbox" }],
    submit: "Feed now",
    done: (meal) => `Feeding ${tank.name}, up to ${grams(meal.cap_g)}.`,
  }),
  pause: (tank) => ({
    title: `Pause ${tank.name}`,
    hint: "No meal is served until you resume.",
    submit: "Pause now",
    done: () => `${tank.name} is paused.`,
  }),
  resume: (tank) => ({
    title: `Resume ${tank.name}`,
    hint: "The screw may start at once. Keep hands clear of it.",
    submit: "Resume now",
    done: ({ faults }) => faults[tank.name] ?? `${tank.name} will be fed again.`,
  }),
  unjam: (tank) => ({ ...CHORES.resume(tank), verb: "resume", title: `Is the screw of ${tank.name} free?` }),
  "hand-feed": (tank) => ({
    title: `Feed given by hand to ${tank.name}`,
    hint: "It counts toward today's cap.",
    fields: [amount("Grams"), NOTE],
    done: (reply) => `${tank.name} has had ${grams(reply.fed_today_g)} today.`,
  }),
  refill: (tank) => ({
    title: `Hopper of ${tank.name} refilled`,
    hint: tank.hopper_g && `Leave it empty for a full hopper, which is ${grams(tank.hopper_g)}.`,
    fields: [amount("Grams in it now", Boolean(tank.hopper_g))],
    done: (reply) => `The hopper holds ${grams(reply.hopper_left_g)}.`,
  }),
  deaths: (tank) => ({
    verb: "stock",
    given: { change: "deaths" },
    title: `Deaths in ${tank.name}`,
    fields: [{ name: "count", label: "Dead fish taken out" }, NOTE],
    done: (reply) => `${tank.name} now holds ${number(reply.fish_count)} fish.`,
  }),
  treat: (tank) => ({
    title: `Fast ${tank.name}, or cut its ration`,
    hint: "0 is a fast, as before a harvest. 100 goes back to the full ration.",
    fields: [{ name: "percent", label: "Percent of the ration" }, { name: "until", label: "Last day", type: "date", value: tank.time.slice(0, 10) }, NOTE],
    done: ({ percent, until }) => (until ? `${tank.name} gets ${percent}% through ${until}.` : `${tank.name} is on its full ration.`),
  }),
};

const sheet = document.querySelector("#sheet");

export const sheetIsOpen = () => !sheet.hidden;

export function closeSheet() {
  sheet.hidden = true;
  sheet.replaceChildren();
}

// Not a modal dialog, which would put the stop button out of reach.
function openSheet({ title, hint, fields = [], submit = "Save" }, act, cancel = true) {
  const problem = h("p.problem", { role: "alert" });
  const go = h("button.primary", { type: "submit", disabled: true }, submit);
  const armSoon = () => setTimeout(() => (go.disabled = false), DOUBLE_TAP_MS); // it may be right under the finger
  armSoon();
  let sure = false; // the button now confirms the figures that the board doubted
  const askIfSure = (asking) => ([sure, go.textContent] = [asking, asking ? "Yes, that is right" : submit]);
  const form = h("form.card", { role: "dialog", "aria-label": title, novalidate: true, tabindex: -1 },
    h("h2", {}, title),
    hint && h("p.quiet", {}, hint),
    fields.map(({ name, label, type, value, optional }) =>
      h(`label.${type ?? "number"}`, {},
        h("span", {}, label, optional && h("small", {}, " optional")),
        h("input", { name, value, type: type ?? "text", inputmode: !type && "decimal", maxlength: 500, autocomplete: "off" }))),
    problem,
    h("div.buttons", {}, go, cancel && h("button", { type: "button", "data-do": "cancel" }, "Cancel")));
  form.addEventListener("input", () => {
    if (sure) problem.textContent = "";
    askIfSure(false);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    [go.disabled, problem.textContent] = [true, ""];
    try {
      await act({ ...valuesOf(form, fields), ...(sure && { sure }) });
      if (form.isConnected) closeSheet();
    } catch (error) {
      const known = error instanceof Refused || error instanceof RangeError;
      problem.textContent = known ? error.message : "The board did not answer. Try again: it will not be done twice.";
      if (error.doubt) {
        problem.append(" Nothing is saved yet.");
        askIfSure(true);
        armSoon();
        return;
      }
    }
    go.disabled = false;
  });
  sheet.replaceChildren(form);
  sheet.hidden = false;
  (fields.length && !fields[0].optional ? form.elements[0] : form).focus();
}

function valuesOf(form, fields) {
  const values = {};
  for (const { name, label, type, optional } of fields) {
    const input = form.elements[name];
    if (type === "checkbox") values[name] = input.checked;
    else if (input.value.trim() || !optional) values[name] = type ? input.value || null : typedNumber(input.value, label);
  }
  return values;
}

export function startChore(name, tank, tell) {
  const chore = CHORES[name](tank);
  const newAttempt = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
  let attempt = newAttempt();
  openSheet(chore, async (values) => {
    try {
      tell(chore.done(await command(chore.verb ?? name, { tank: tank.name, ...chore.given, ...values }, attempt)));
    } catch (error) {
      if (error instanceof Refused && error.status === 409) attempt = newAttempt(); // it was tried, and turned down
      throw error;
    }
  });
}

export function askForToken(tryIt) {
  const fields = [{ name: "token", label: "Token", type: "password" }];
  const hint = "It is in the token_file that the board's config names. This browser will remember it.";
  openSheet({ title: "This board needs its token", hint, fields, submit: "Unlock" }, ({ token }) => {
    setToken(token ?? "");
    return tryIt();
  }, false);
}
