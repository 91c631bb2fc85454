// A form's fields. One is { name, label, type, value, optional, unit, whole, choices, hint, when }, and `when`
// is given the form's other fields to say whether it is shown. With no type, it is a number.

import { h } from "../base/dom.js";
import { t } from "../base/language.js";
import { regionInput } from "./region.js";
import { typedNumber, typedNumbers } from "./typed.js";

export const NOTE = { name: "note", label: t("Note"), type: "text", optional: true };
export const LOT = { name: "lot", label: t("Lot"), type: "text", optional: true };

const SHOWN_UNITS = { fish: t("fish"), days: t("days") };

function input(field) {
  const { name, type, value, choices, placeholder } = field;
  if (type === "select") {
    return h("select", { name }, choices.map(([key, label]) => h("option", { value: key, selected: key === value }, label)));
  }
  if (type === "numbers") return h("textarea", { name, rows: 3 });
  if (type === "checkbox") return h("input", { name, type, checked: value });
  const inputmode = !type && (field.whole ? "numeric" : "decimal");
  return h("input", { name, value, placeholder, type: type ?? "text", inputmode, accept: field.accept, maxlength: 500, autocomplete: "off" });
}

export function fieldView(field) {
  const { name, label, type, unit, hint, optional } = field;
  if (type === "region") return regionInput(field);
  if (type === "radio") {
    return h("fieldset", { "data-field": name }, h("legend", {}, label),
      field.choices.map(([key, words]) =>
        h("label.checkbox", {}, h("span", {}, words), h("input", { name, type, value: key, checked: key === field.value }))));
  }
  return h(`label.${type ?? "number"}`, { "data-field": name },
    h("span", {}, label, optional && type !== "select" && h("small", {}, " ", t("optional"))),
    unit ? h("span.with-unit", {}, input(field), h("small", {}, SHOWN_UNITS[unit] ?? unit)) : input(field),
    hint && h("small", {}, hint));
}

export const isShown = (field, form) => !field.when || field.when(form.elements);

function valueOf(field, element) {
  const text = element.value.trim();
  if (field.type === "checkbox") return element.checked;
  if (!text) {
    if (field.optional) return field.empty;
    throw new RangeError(["select", "radio", "file"].includes(field.type) ? t("Choose one.") : t("Fill this in."));
  }
  if (field.type === "file") return element.files[0];
  if (field.type === "numbers") return typedNumbers(text, field);
  return field.type ? text : typedNumber(text, field);
}

// Throws a RangeError that names the field.
export function valuesOf(form, fields) {
  const values = {};
  for (const field of fields.filter((one) => isShown(one, form))) {
    try {
      const value = valueOf(field, form.elements[field.name]);
      if (value !== undefined) values[field.name] = value;
    } catch (error) {
      throw Object.assign(new RangeError(t("{}: {}", field.label, error.message)), { field });
    }
  }
  return values;
}
