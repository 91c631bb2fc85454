// Keeps the page in step with the board, and says so when it is not.

import { Refused, command, fetchFrame, fetchOverview, fetchTrace, setToken } from "./board.js";
import { CHORES, askForToken, closeSheet, sheetIsOpen, startChore } from "./chores.js";
import { morph } from "./dom.js";
import { farmView, tankView } from "./views.js";
import { age } from "./words.js";

const [POLL_MS, STALE_MS, TOAST_MS] = [1000, 4000, 6000];
const [stale, toast] = [document.querySelector("#stale"), document.querySelector("#toast")];

let farm = null;
let heardMs = Date.now(); // when the request for `farm` left, so that a slow answer counts as old
let detail = null; // what has been fetched for the tank that is open
let toastTimer = null;

const openTank = () => farm?.tanks.find((tank) => location.hash === `#/${encodeURIComponent(tank.name)}`);

function render() {
  const tank = openTank();
  if (detail?.name !== tank?.name) detail = tank && { name: tank.name, traces: new Map() };
  if (farm) {
    morph(document.querySelector("main"), tank ? tankView(farm, tank, detail) : farmView(farm));
    document.title = `${farm.unit} · feedctl`;
  }
  showAge();
}

function showAge() {
  const ageMs = Date.now() - heardMs;
  const old = farm !== null && ageMs > STALE_MS;
  document.body.classList.toggle("stale", old);
  document.body.classList.toggle("busy", old || Boolean(farm?.tanks.some((tank) => tank.meal)));
  stale.hidden = !old;
  if (old) stale.textContent = `No contact with the board. What you see is ${age(ageMs / 1000)} old.`;
}

async function refresh() {
  const askedMs = Date.now();
  const fresh = await fetchOverview();
  if (askedMs >= heardMs || heardMs > Date.now()) [farm, heardMs] = [fresh, askedMs];
  render();
  if (detail && !detail.fetching) fetchDetail(openTank(), detail);
}

async function fetchDetail(tank, into) {
  into.fetching = true;
  try {
    const last = tank.last_meal?.id ?? null;
    if (into.last !== last) {
      const { meals } = await command("list-meals", { tank: tank.name });
      [into.meals, into.last] = [meals.filter((meal) => meal.ended).reverse(), last];
      into.open ??= into.meals[0]?.id;
    }
    into.live = tank.meal && (await fetchTrace(tank.name, tank.meal.id));
    // The newest meal's trace may still be on its way to the disk.
    if (into.open && !into.traces.get(into.open)) into.traces.set(into.open, await fetchTrace(tank.name, into.open));
    if (tank.frame_age_s !== null) {
      const frame = URL.createObjectURL(await fetchFrame(tank.name));
      setTimeout(URL.revokeObjectURL, POLL_MS, into.frame);
      into.frame = frame;
    }
  } catch {
    // The next poll tries again, and the banner tells of a lost connection.
  }
  into.fetching = false;
  render();
}

const refreshQuietly = () =>
  refresh().catch((error) => {
    if (error.status === 401 && !sheetIsOpen()) askForToken(refresh);
  });

async function poll() {
  if (!document.hidden) await refreshQuietly();
  setTimeout(poll, POLL_MS);
}

function tell(words, bad = false) {
  clearTimeout(toastTimer);
  Object.assign(toast, { textContent: words, hidden: false, className: bad ? "bad" : "" });
  if (!bad) toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MS);
  refreshQuietly();
}

async function stop(tank) {
  tell("Stopping…");
  try {
    const { stopped } = await command("stop", { tank });
    tell(stopped.length ? `Stopped ${stopped.join(", ")}.` : "No meal was running.");
  } catch (error) {
    const why = error instanceof Refused ? error.message : "The board did not answer.";
    tell(`The stop is not confirmed. ${why} Use the feeder's own switch.`, true);
  }
}

document.addEventListener("click", ({ target }) => {
  if (target === toast) toast.hidden = true;
  const { do: verb, tank, alarm, meal } = target.closest("[data-do]")?.dataset ?? {};
  if (verb === "stop") stop(tank);
  else if (verb === "cancel") closeSheet();
  else if (verb === "acknowledge") {
    command(verb, { alarm }).then(refreshQuietly, () => tell("The alarm was not acknowledged. Try again.", true));
  } else if (verb === "show-meal") {
    detail.open = detail.open === meal ? "" : meal;
    render();
    refreshQuietly();
  } else if (verb in CHORES) {
    startChore(verb, farm.tanks.find(({ name }) => name === tank), tell);
  }
});

function follow() {
  if (location.hash.startsWith("#token=")) {
    setToken(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", location.pathname);
  }
  closeSheet();
  render();
}

addEventListener("keydown", ({ key }) => key === "Escape" && closeSheet());
addEventListener("hashchange", () => (follow(), scrollTo(0, 0), refreshQuietly()));
document.addEventListener("visibilitychange", () => (showAge(), refreshQuietly()));
setInterval(showAge, POLL_MS / 2);
follow();
poll();
