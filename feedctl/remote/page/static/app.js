// Keeps the page in step with the board, and says so when it is not.

import { fetchOverview, setToken } from "./base/board.js";
import { outdate } from "./base/cache.js";
import { morph } from "./base/dom.js";
import { age } from "./base/figures.js";
import { keepAsWritten, t } from "./base/language.js";
import { notify } from "./base/notices.js";
import { closeSheet, openSheet, sheetIsOpen } from "./forms/sheet.js";
import { screen } from "./screens/routes.js";
import { followStops, stop } from "./stop.js";

const [POLL_MS, MOST_POLLS] = [1000, 2];
const [STALE_MS, FRESH_MS] = [6000, 3500]; // apart, so that a slow link does not flicker between the two

let farm = null;
let heardMs = Date.now(); // when the request for `farm` left, so that a slow answer counts as old
let [polls, stale] = [0, false];

function render() {
  if (farm) {
    morph(document.querySelector("main"), screen(farm));
    document.title = `${farm.unit} · feedctl`;
  }
  showAge();
}

function showAge() {
  const ageMs = Date.now() - heardMs;
  stale = farm !== null && ageMs > (stale ? FRESH_MS : STALE_MS);
  document.body.classList.toggle("stale", stale);
  document.body.classList.toggle("busy", stale || Boolean(farm?.tanks.some((tank) => tank.meal)));
  const words = stale && t("No contact with the board. What you see is {} old.", age(ageMs / 1000));
  notify("stale", words, { style: "warning", lasting: true });
}

function take(fresh, askedMs) {
  if (farm && askedMs < heardMs && heardMs <= Date.now()) return;
  [farm, heardMs] = [fresh, askedMs];
  keepAsWritten([...farm.tanks.map((tank) => tank.name), ...farm.feeds]);
  followStops(farm, askedMs);
  render();
}

// It does not wait for the last answer, or a slow link would make the figures older still.
async function poll() {
  if (document.hidden || polls >= MOST_POLLS) return;
  const askedMs = Date.now();
  polls++;
  const fresh = await fetchOverview().catch((error) => void (error.status === 401 && !sheetIsOpen() && askForToken()));
  polls--;
  if (fresh) take(fresh, askedMs);
}

function askForToken() {
  const form = {
    title: t("This board needs its token"),
    hint: t("Whoever set the board up has it. This browser will remember it."),
    fields: [{ name: "token", label: t("Token"), type: "password" }],
    submit: t("Unlock"),
    required: true,
  };
  openSheet(form, async ({ token }) => (setToken(token), take(await fetchOverview(), Date.now())));
}

function follow() {
  if (location.hash.startsWith("#token=")) {
    setToken(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", location.pathname);
    closeSheet();
  }
  render();
  poll();
}

document.querySelector("#connecting").textContent = t("Connecting…");
Object.assign(document.querySelector("#stop"), { textContent: t("Stop all feeding"), onclick: () => stop() });
addEventListener("redraw", render);
addEventListener("changed", () => (outdate(), render(), poll()));
addEventListener("hashchange", () => (follow(), scrollTo(0, 0)));
document.addEventListener("visibilitychange", () => (showAge(), poll()));
setInterval(() => (showAge(), poll()), POLL_MS);
follow();
