// Inputs that hold a JSON value. Each takes that value, and `set`, which gets every new one; undefined means blank.

import { h } from "./dom.js";

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** `choices` is [[value, label]]. A value that is not among them is added, so that none is lost or hidden. */
export function select(attributes, choices, value, set) {
  const all = choices.some(([other]) => other === value) ? choices : [...choices, [value, String(value ?? "")]];
  const option = ([other, label]) =>
    h("option", { value: other === "" ? "none" : String(other ?? ""), selected: other === value }, label);
  const oninput = ({ target }) => set?.(all[target.selectedIndex][0]);
  return h("select", { ...attributes, oninput }, all.map(option));
}

export function checkbox(attributes, checked, set) {
  return h("input", { ...attributes, type: "checkbox", checked, oninput: ({ target }) => set(target.checked) });
}

/** Any number of `choices`, in the order that they were ticked. */
export function checkboxes(attributes, choices, values, set) {
  let chosen = values ?? [];
  const strays = chosen.filter((value) => !choices.some(([other]) => other === value));
  const box = ([value, label = String(value)]) => {
    function toggle(on) {
      chosen = on ? [...chosen, value] : chosen.filter((other) => other !== value);
      set(chosen.length ? chosen : undefined);
    }
    return h(
      "label.check",
      checkbox({ id: `${attributes.id}-${value}` }, chosen.includes(value), toggle),
      h("bdi", label),
    );
  };
  return h("div.actions", { ...attributes, role: "group" }, [...choices, ...strays.map((value) => [value])].map(box));
}

export function numberInput(attributes, value, set) {
  const oninput = ({ target }) => set(target.value === "" ? undefined : target.valueAsNumber);
  return h("input", { ...attributes, type: "number", value, oninput });
}

/** `types` are those of JSON Schema that the text may be read as. */
export function textInput(attributes, types, value, set) {
  const oninput = ({ target }) => set(parsed(target.value, types));
  return h("input", { ...VERBATIM, ...attributes, value: spelt(value), oninput });
}

/** Values with commas between them. */
export function listInput(attributes, types, values, set) {
  function oninput({ target }) {
    const words = target.value.split(types.has("string") ? "," : /[\s,;]+/).map((word) => word.trim());
    set(words.some(Boolean) ? words.filter(Boolean).map((word) => parsed(word, types)) : undefined);
  }
  return h("input", { ...VERBATIM, ...attributes, value: values?.map(spelt).join(", "), oninput });
}

/** What is not yet JSON is kept as text, and stops the form. */
export function jsonInput(attributes, value, set) {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  const input = h("textarea", { ...VERBATIM, ...attributes, rows: 2, oninput: () => set(read()) }, text);
  function read() {
    input.setCustomValidity("");
    try {
      return input.value.trim() ? JSON.parse(input.value) : undefined;
    } catch {
      input.setCustomValidity('Write JSON, such as {"name": 0.5}.');
      return input.value;
    }
  }
  read();
  return input;
}

/** A code such as 007, or an id too long for a float, stays text. */
export function parsed(text, types) {
  if (text === "") return undefined;
  if (types.has("boolean") && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  const isNumber = types.has("string") ? /^-?(0|[1-9]\d{0,14})(\.\d+)?$/.test(text) : isFinite(text);
  if (isNumber && (types.has("number") || types.has("integer"))) return Number(text);
  return text === "\\t" ? "\t" : text;
}

const spelt = (value) => (value === "\t" ? "\\t" : String(value ?? ""));
