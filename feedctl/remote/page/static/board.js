// Talks to the daemon.

const PATIENCE_MS = 8000;

export class Refused extends Error {
  constructor(status, { error: words, doubt = false }) {
    super(words.replace(/([^.?])$/, "$1.").replace(/^[a-z]+ (?!was|is|held)/, (word) => word[0].toUpperCase() + word.slice(1)));
    this.status = status;
    this.doubt = doubt; // a figure may be a slip, and the same command with `sure` would be taken
  }
}

let seen = null; // the daemon's mark on the last overview, by which it tells a command that came late

export const setToken = (token) => localStorage.setItem("token", token.replace(/[^ -~]/g, "").trim());

async function request(path, { headers, ...options } = {}) {
  const response = await fetch(`api/${path}`, {
    ...options,
    headers: { ...headers, Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` },
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!response.ok) throw new Refused(response.status, await response.json());
  return response;
}

export async function fetchOverview() {
  const farm = await (await request("overview")).json();
  seen = farm.seen;
  return farm;
}

export async function command(verb, body = {}, attempt = null) {
  const headers = { "Content-Type": "application/json", "Feedctl-Seen": seen };
  if (attempt) headers["Idempotency-Key"] = attempt;
  return (await request(verb, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export const fetchTrace = async (tank, meal) =>
  (await (await request(`trace?${new URLSearchParams({ tank, meal })}`)).json()).trace;

export const fetchFrame = async (tank) => (await request(`frame?${new URLSearchParams({ tank })}`)).blob();
