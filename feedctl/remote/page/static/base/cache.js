// What a screen needs beyond the overview. A screen asks while it draws, and is drawn again when the answer comes.

import { command, whyNot } from "./board.js";
import { redraw } from "./dom.js";

// A browser opens six connections to a host. The overview may hold two, and one is always left for Stop.
const MOST_AT_ONCE = 3;
const [RETRY_MS, MOST_KEPT] = [2000, 60];

const kept = new Map();
let [waitingFor, edition] = [0, 0];

// After a change, everything is fetched again. Until it comes, the old answer stays on the screen.
export const outdate = () => edition++;

// Returns { data, error }, both unset at first. It fetches again when `version` changes, or after `freshMs`.
export function cached(key, fetcher, { version = "", freshMs = 30000 } = {}) {
  const entry = kept.get(key) ?? {};
  kept.delete(key);
  kept.set(key, entry);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  const wanted = `${edition} ${version}`;
  const due = entry.version !== wanted || Math.abs(Date.now() - entry.askedMs) > (entry.error ? RETRY_MS : freshMs);
  if (due && !entry.fetching && waitingFor < MOST_AT_ONCE) {
    Object.assign(entry, { fetching: true, version: wanted, askedMs: Date.now() });
    waitingFor++;
    fetcher(entry.data)
      .then((data) => Object.assign(entry, { data, error: null }), (error) => (entry.error = whyNot(error)))
      .then(() => ((entry.fetching = false), waitingFor--, redraw()));
  }
  return entry;
}

export const asked = (verb, body, options) => cached(`${verb} ${JSON.stringify(body)}`, () => command(verb, body), options);
