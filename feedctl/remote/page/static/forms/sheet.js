// The sheet that holds a form. It is no modal dialog, which would put the Stop button out of reach.

import { Refused, command } from "../base/board.js";
import { h } from "../base/dom.js";
import { sentences, t } from "../base/language.js";
import { notify } from "../base/notices.js";
import { fieldView, isShown, valuesOf } from "./fields.js";
import { withLabels } from "./labels.js";

const DOUBLE_TAP_MS = 400;
const sheet = document.querySelector("#sheet");
let goingBack = false;

export const sheetIsOpen = () => !sheet.hidden;

function show(form) {
  sheet.replaceChildren(...(form ? [form] : []));
  sheet.hidden = !form;
  document.body.classList.toggle("covered", Boolean(form));
}

// An open form has a step of its own in the history, so that Back closes it and stays on the screen.
export function closeSheet() {
  show(null);
  if (history.state?.sheet && !goingBack) (goingBack = true), history.back();
}

addEventListener("popstate", () => {
  if (!goingBack) show(null);
  else if (sheetIsOpen()) history.pushState({ sheet: true }, "");
  goingBack = false;
});
addEventListener("keydown", ({ key }) => key === "Escape" && closeSheet());

// `act` is given the fields' values. The form stays open, with the reason, if it throws.
export function openSheet({ title, hint, fields = [], submit = t("Save"), required = false }, act) {
  const problem = h("p.problem", { role: "alert" });
  const go = h("button.primary", { type: "submit", disabled: true }, submit);
  const armSoon = () => setTimeout(() => (go.disabled = false), DOUBLE_TAP_MS); // it may be right under the finger
  let sure = false; // the button now confirms the figures that the board doubted
  const askIfSure = (asking) => ([sure, go.textContent] = [asking, asking ? t("Yes, that is right") : submit]);
  const views = fields.map(fieldView);
  const form = h("form.card", { role: "dialog", "aria-label": title, novalidate: true, tabindex: -1 },
    h("h2", {}, title),
    hint && h("p.quiet", {}, hint),
    views,
    problem,
    h("div.buttons", {}, go, !required && h("button", { type: "button", onclick: closeSheet }, t("Cancel"))));
  const showFields = () => fields.forEach((field, index) => (views[index].hidden = !isShown(field, form)));

  form.addEventListener("input", () => {
    if (sure) problem.textContent = "";
    askIfSure(false);
    showFields();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    [go.disabled, problem.textContent] = [true, ""];
    try {
      await act({ ...valuesOf(form, fields), ...(sure && { sure }) });
      if (form.isConnected) closeSheet();
    } catch (error) {
      problem.textContent = problemWords(error, fields);
      if (error.doubt) askIfSure(true);
      form.focus({ preventScroll: true }); // which puts the keyboard away
      go.scrollIntoView({ block: "nearest" });
      problem.scrollIntoView({ block: "nearest" });
      if (error.doubt) armSoon();
      else go.disabled = false;
    }
  });

  if (!required && !goingBack && !history.state?.sheet) history.pushState({ sheet: true }, "");
  notify("done");
  showFields();
  show(form);
  armSoon();
  const [first] = fields;
  (first && !first.optional && !first.value && [undefined, "text", "password"].includes(first.type) ? form.elements[0] : form).focus();
}

function problemWords(error, fields) {
  if (error instanceof RangeError) return error.message;
  if (!(error instanceof Refused)) return t("The board did not answer. Try again: it will not be done twice.");
  return sentences(withLabels(error.message, fields), error.doubt && t("Nothing is saved yet."));
}

// A form that sends one command: `verb` with `given` and the values, or with what `body` makes of them.
// It always asks first, since a wet screen taps by itself.
export function openForm({ verb, given, body = (values) => values, done, patienceMs, ...form }) {
  const newAttempt = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
  let attempt = newAttempt();
  openSheet(form, async ({ sure, ...values }) => {
    const whole = { ...given, ...(await body(values)), ...(sure && { sure }) };
    const reply = await command(verb, whole, { attempt, patienceMs }).catch((error) => {
      if (error.status === 409) attempt = newAttempt(); // it was tried, and turned down
      throw error;
    });
    const first = reply.asFirstSent && t("It had already been saved as you first sent it. To change that, undo it in the timeline.");
    notify("done", sentences(done(reply, values), first), { lasting: Boolean(first) });
    dispatchEvent(new Event("changed"));
  });
}
