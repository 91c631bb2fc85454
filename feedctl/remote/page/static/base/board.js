// Talks to the daemon.

import { t, toldInFull } from "./language.js";

const PATIENCE_MS = 8000;

export class Refused extends Error {
  constructor(status, { error, doubt = false }) {
    super(toldInFull(error));
    this.status = status;
    this.english = error;
    this.doubt = doubt; // a figure may be a slip, and the same command with `sure` would be taken
  }
}

export const whyNot = (error) => (error instanceof Refused ? error.message : t("The board did not answer."));

let seen = null; // the daemon's mark on the last overview, by which it tells a command that came late

export const setToken = (token) => localStorage.setItem("token", token.replace(/[^ -~]/g, "").trim());

async function request(path, { headers, patienceMs = PATIENCE_MS, ...options } = {}) {
  const response = await fetch(`api/${path}`, {
    ...options,
    headers: { ...headers, Authorization: `Bearer ${localStorage.getItem("token") ?? ""}` },
    signal: AbortSignal.timeout(patienceMs),
  });
  if (!response.ok) throw new Refused(response.status, await response.json());
  return response;
}

export async function fetchOverview() {
  const farm = await (await request("overview")).json();
  seen = farm.seen;
  return farm;
}

// The board does a command once for each `attempt`, however often it is sent.
export async function command(verb, body = {}, { attempt, patienceMs } = {}) {
  const headers = { "Content-Type": "application/json", ...(seen && { "Feedctl-Seen": seen }) };
  if (attempt) headers["Idempotency-Key"] = attempt;
  const response = await request(verb, { method: "POST", headers, body: JSON.stringify(body), patienceMs });
  return { ...(await response.json()), asFirstSent: response.headers.has("Feedctl-As-First-Sent") };
}

export const fetchTrace = async (query) => (await request(`trace?${new URLSearchParams(query)}`)).json();

export async function fetchFrame(query) {
  const response = await request(`frame?${new URLSearchParams(query)}`);
  const takenMs = Date.now() - 1000 * response.headers.get("Feedctl-Age");
  return { url: URL.createObjectURL(await response.blob()), takenMs };
}
