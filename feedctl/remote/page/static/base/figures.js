// Figures and times in words. Times stay on the farm's clock, wherever the phone is.

import { t } from "./language.js";

const DAY_MS = 86400000;
const MONTHS = t("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec").split(" ");

// Without Intl, which is slow to start.
export const number = (value, digits = 0) =>
  String(Number(value.toFixed(digits))).replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
export const grams = (g) =>
  Math.abs(g) >= 10000 ? `${number(g / 1000, Math.abs(g) < 1e6 ? 1 : 0)}\u00a0kg` : `${number(g, g < 10 ? 1 : 0)}\u00a0g`;
export const kilos = (kg) => `${number(kg, Math.abs(kg) < 100 ? 1 : 0)}\u00a0kg`;
export const clock = (stamp) => stamp.slice(11, 16);
export const minutes = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
export const dateOf = (stamp) => stamp.slice(0, 10);
export const addDays = (stamp, days) => dateOf(new Date(Date.parse(dateOf(stamp)) + days * DAY_MS).toISOString());

export function age(s) {
  if (s < 120) return t("{} seconds", Math.floor(s));
  return s < 7200 ? t("{} minutes", Math.floor(s / 60)) : t("{} hours", Math.floor(s / 3600));
}

// With the year only when it is not that of `now`.
export function date(stamp, now = stamp) {
  const [year, month, dayOfMonth] = dateOf(stamp).split("-").map(Number);
  const short = t("{}\u00a0{}", dayOfMonth, MONTHS[month - 1]);
  return now.startsWith(year) ? short : t("{}\u00a0{}\u00a0{}", dayOfMonth, MONTHS[month - 1], year);
}

export function day(stamp, now) {
  const ahead = (Date.parse(dateOf(stamp)) - Date.parse(dateOf(now))) / DAY_MS;
  return { "-1": t("Yesterday"), 0: t("Today"), 1: t("Tomorrow") }[ahead] ?? date(stamp, now);
}

export const when = (stamp, now) => (dateOf(stamp) === dateOf(now) ? clock(stamp) : `${day(stamp, now)} ${clock(stamp)}`);
