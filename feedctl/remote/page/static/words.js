// Figures and times in words. Times stay on the farm's clock, wherever the phone is.

const DAY_MS = 86400000;

// Without Intl, which is slow to start.
export const number = (value, digits = 0) => String(Number(value.toFixed(digits))).replace(/\B(?=(\d{3})+(\.|$))/g, ",");
export const grams = (g) => (g >= 10000 ? `${number(g / 1000, 1)} kg` : `${number(g, g < 10 ? 1 : 0)} g`);
export const clock = (stamp) => stamp.slice(11, 16);
export const minutes = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;
export const age = (s) => (s < 120 ? `${Math.floor(s)} seconds` : `${Math.floor(s / 60)} minutes`);
export const capital = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export function day(stamp, now) {
  const date = new Date(stamp.slice(0, 10));
  const ahead = (date - new Date(now.slice(0, 10))) / DAY_MS;
  const near = { "-1": "Yesterday", 0: "Today", 1: "Tomorrow" }[ahead];
  return near ?? `${date.getUTCDate()} ${date.toUTCString().slice(8, 11)}`;
}

export const when = (stamp, now) => `${day(stamp, now)} ${clock(stamp)}`.replace("Today ", "");

// A number as it is typed, with a decimal point or a decimal comma.
export function typedNumber(text, label) {
  const plain = text.normalize("NFKC").replace(/\s/g, "");
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(plain)) {
    throw new RangeError(`${plain} could be read in two ways. Type it without a thousands mark.`);
  }
  if (!/^(\d+[.,]?\d*|[.,]\d+)$/.test(plain)) throw new RangeError(`${label}: type a number, and nothing else.`);
  return Number(plain.replace(",", "."));
}
