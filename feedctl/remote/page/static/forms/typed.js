// Numbers as people type them: with a decimal point or a decimal comma, and perhaps with their unit.

import { t } from "../base/language.js";

// What may follow a number, by the field's unit, as a multiple of that unit.
const UNITS = {
  g: { g: 1, 克: 1, kg: 1000, 千克: 1000, 公斤: 1000, 斤: 500 },
  kg: { kg: 1, 千克: 1, 公斤: 1, 斤: 0.5, g: 0.001, 克: 0.001, t: 1000, 吨: 1000 },
  "%": { "%": 1 },
  fish: { fish: 1, 尾: 1, 条: 1 },
  days: { d: 1, day: 1, days: 1, 天: 1 },
};

export function typedNumber(text, { unit, whole }) {
  const [, digits, suffix] = /^(\d+[.,]?\d*|[.,]\d+|[\d.,]+)(\D*)$/.exec(text.normalize("NFKC").toLowerCase().replace(/\s/g, "").replace("。", ".")) ?? [];
  const factor = suffix ? UNITS[unit]?.[suffix] : 1;
  // A count has no decimals, so there a mark before three digits can only part the thousands.
  if (whole && factor && /^[1-9]\d{0,2}([.,]\d{3})+$/.test(digits)) return Number(digits.replace(/\D/g, ""));
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(digits)) {
    const [thousands, decimal] = [digits.replace(/\D/, ""), `${digits.replace(",", ".")}0`];
    throw new RangeError(t("{} could be read in two ways. Type {} or {}.", digits, thousands, decimal));
  }
  const value = Number(digits?.replace(",", ".")) * factor;
  if (Number.isNaN(value)) throw new RangeError(t("Type a number."));
  if (whole && !Number.isInteger(value)) throw new RangeError(t("Type a whole number."));
  return Number(value.toPrecision(12));
}

// Spaces, lines or semicolons part them. So does a comma, unless it can be a decimal comma.
export function typedNumbers(text, field) {
  const words = text.normalize("NFKC").replace(/(?<=\d) +(?=[^\d\s.,])/g, "").split(/,*[\s;、]+/).filter(Boolean);
  if (words.length === 1 && /^\d+,\d+$/.test(words[0])) throw new RangeError(t("Put a space between one fish and the next."));
  return words.flatMap((word) => (/^\d+,\d\d?\D*$/.test(word) ? [word] : word.split(","))).filter(Boolean).map((word) => typedNumber(word, field));
}
