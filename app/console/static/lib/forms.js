// Fields, and forms that read as the JSON of a call. A field named "params.dim" fills { params: { dim } }.

import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { go, link } from "./page.js";
import { problem } from "./widgets.js";

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("p.hint", hint));
}

export function textField(label, name, attributes, hint) {
  const verbatim = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return field(label, h("input", { name, ...verbatim, ...attributes }), hint);
}

export function numberField(label, name, attributes, hint) {
  return field(label, h("input", { name, type: "number", min: 1, placeholder: "auto", ...attributes }), hint);
}

/** An option is a value, or [value, label]. */
export function select(attributes, options, chosen) {
  const option = ([value, label = value]) => h("option", { value, selected: String(value) === String(chosen) }, label);
  return h(
    "select",
    attributes,
    options.map((entry) => option([entry].flat())),
  );
}

export function selectField(label, name, options, chosen) {
  return field(label, select({ name }, options, chosen));
}

export function checkbox(label, name, checked) {
  return h("label.check", h("input", { type: "checkbox", name, checked }), h("span", label));
}

export const row = (...fields) => h("div.fields", fields);

export function disclosure(summary, ...content) {
  return h("details", h("summary", summary), h("div.stack", content));
}

/** What is blank, unticked or disabled is left out, so that the server chooses. */
export function valuesOf(form) {
  const values = {};
  for (const control of form.querySelectorAll("[name]:enabled")) {
    if (control.type === "checkbox" ? !control.checked : control.value === "") continue;
    const path = control.name.split(".");
    const name = path.pop();
    const parent = path.reduce((object, step) => (object[step] ??= {}), values);
    parent[name] = { checkbox: true, number: control.valueAsNumber }[control.type] ?? control.value;
  }
  return values;
}

/** Submits `bodyOf(values)` as a job and opens it. Its curl command follows the fields, at every `input` event. */
export function jobForm(page, kind, action, bodyOf, ...fields) {
  const outcome = h("div");
  const submit = h("button.primary", action);
  const form = h("form.card.stack", fields, outcome, h("div.actions", submit));
  const call = () => ({ label: action, method: "POST", path: ["jobs", kind], body: bodyOf(valuesOf(form)) });
  form.oninput = () => page.curl.show(call());
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    try {
      go(link(["jobs", (await send(call())).id]));
    } catch (error) {
      fill(outcome, problem(error));
      submit.ariaDisabled = null;
    }
  };
  form.oninput();
  return form;
}

/** A form whose fields are the query of the view's address. */
export function queryForm(page, action, ...fields) {
  const form = h("form.query", fields, h("button.primary", { id: "ask" }, action));
  form.onsubmit = (event) => {
    event.preventDefault();
    go(link([page.section, page.name, page.tab], valuesOf(form)));
  };
  return form;
}
