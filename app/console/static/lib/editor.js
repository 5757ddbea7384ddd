// The fields of a request's body, drawn from its schema. A path such as "evaluate.0.dataset" names a place in the body.

import { conditions } from "./conditions.js";
import * as controls from "./controls.js";
import { fill, h } from "./dom.js";
import { USUAL_CHOICES, fieldLabel, valueLabel } from "./labels.js";
import { mark, noteOf, unmark } from "./marking.js";
import { arrayOf, isColumn, namesDatasets, objectOf, typesOf, valuesOf, variantsOf } from "./schema.js";
import { field, withCode } from "./widgets.js";

const parentOf = (path) => path.split(".").slice(0, -1).join(".");
const nameOf = (path) => path.split(".").findLast((step) => isNaN(step));
export const below = (path, name) => (path ? `${path}.${name}` : name);

/**
 * A layout places the usual fields with `field`, and all others with `rest`, so none that the API has is missing.
 * The body is the only state: `draw` makes the fields anew from it.
 */
export class Editor {
  /** The columns of the table that each part of the body reads, by that part's path. */
  columns = new Map();
  #placed = new Set();
  #opened = new Set();
  #columnFields = new Map();

  /** `choicesOf(name)` gives the [value, label] pairs of a field that names something stored, such as a dataset. */
  constructor({ schema, body, element, layout, choicesOf, onChange }) {
    Object.assign(this, { schema, body, element, layout, choicesOf, onChange });
  }

  get(path) {
    return (path ? path.split(".") : []).reduce((value, step) => value?.[step], this.body) ?? undefined;
  }

  set(path, value) {
    const steps = path.split(".");
    const last = steps.pop();
    if (value === undefined) delete this.get(steps.join("."))?.[last];
    else steps.reduce((parent, step) => (parent[step] ??= {}), this.body)[last] = value;
    this.onChange();
  }

  /** For a change that brings other fields with it. */
  setAndDraw(path, value) {
    this.set(path, value);
    this.draw();
  }

  schemaAt(path) {
    if (!path) return this.schema;
    const [parent, step] = [parentOf(path), path.split(".").pop()];
    const outer = this.schemaAt(parent);
    return outer && (isNaN(step) ? objectOf(outer, this.get(parent))?.properties[step] : arrayOf(outer)?.items);
  }

  draw() {
    const focused = document.activeElement.id;
    this.#placed.clear();
    this.#columnFields.clear();
    fill(this.element, this.layout(this));
    this.#checkColumns();
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  setColumns(part, columns) {
    if (JSON.stringify(columns) === JSON.stringify(this.columns.get(part))) return;
    this.columns.set(part, columns);
    this.drawColumns(part);
  }

  /** Only the columns' fields are drawn again, since the user may be typing in another. */
  drawColumns(part) {
    const focused = document.activeElement.id;
    for (const [path, { element, options }] of [...this.#columnFields]) {
      if (!path.startsWith(`${part}.`)) continue;
      const redrawn = this.field(path, options);
      element.replaceWith(redrawn);
      if (noteOf(element)) mark(redrawn, noteOf(element));
    }
    this.#checkColumns();
    document.getElementById(focused)?.focus({ preventScroll: true });
  }

  /** Keeps fields out of `rest`, unless they have values: nothing is sent unseen. */
  omit(...paths) {
    this.place(...paths.filter((path) => !this.#isSet(path)));
  }

  /** Says that the layout shows these itself. */
  place(...paths) {
    for (let path of paths) for (; path; path = parentOf(path)) this.#placed.add(path);
  }

  /** The fields of an object that have not been placed so far. */
  rest(path) {
    const names = Object.keys(objectOf(this.schemaAt(path), this.get(path)).properties);
    const paths = names.map((name) => below(path, name)).filter((inner) => !this.#placed.has(inner));
    return (
      paths.length > 0 &&
      h(
        "div.fields",
        paths.map((inner) => this.field(inner)),
      )
    );
  }

  /** A part of the form that starts closed, and stays as the user left it. */
  section(path, title, ...content) {
    const key = `${path} ${title}`;
    const ontoggle = ({ target }) => this.#opened[target.open ? "add" : "delete"](key);
    const details = h(
      "details",
      { open: this.#opened.has(key), ontoggle },
      h("summary", title),
      h("div.stack", content),
    );
    return content.some(Boolean) && details;
  }

  /** The entries of an array, each with a button that removes it. */
  list(path, { entry, addition, blank = () => null, least = 0, beside }) {
    this.place(path);
    const entries = this.get(path) ?? [];
    const change = (all) => this.setAndDraw(path, all.length ? all : undefined);
    const removable = (_, at) =>
      h(
        "div.entry",
        h("div.stack", entry(`${path}.${at}`, at)),
        entries.length > least &&
          h(
            "button.remove",
            { type: "button", "aria-label": "Remove", onclick: () => change(entries.toSpliced(at, 1)) },
            "×",
          ),
      );
    const add = h(
      "button.small",
      { id: `add-${path}`, type: "button", onclick: () => change([...entries, blank()]) },
      addition,
    );
    return h("div.stack.wide", { "data-path": path }, Array.from(entries, removable), h("div.actions", add, beside));
  }

  /** Nothing, if this server's API has no such field. The options replace what the schema says. */
  field(path, options = {}) {
    const schema = this.schemaAt(path);
    if (!schema) return null;
    this.place(path);
    const name = nameOf(path);
    const { label = fieldLabel(name), hint = withCode(schema.description ?? "") } = options;
    if (objectOf(schema) && !options.choices) return this.#group(path, schema, label, hint);
    if (arrayOf(schema) && namesDatasets(name)) {
      const entry = (inner, at) => this.field(inner, { label: at ? `Dataset ${at + 1}` : "Dataset", hint: null });
      return this.list(path, { entry, addition: "Add a dataset", ...options });
    }
    const set = (value) => {
      this.set(path, value);
      element.classList.toggle("set", this.#isSet(path));
      this.#checkColumns();
      options.then?.(value);
    };
    const element = field(label, this.#control(path, schema, { label, ...options }, set), hint);
    element.dataset.path = path;
    element.classList.toggle("set", this.#isSet(path));
    if (name === "where" || isColumn(arrayOf(schema)?.items ?? schema))
      this.#columnFields.set(path, { element, options });
    return element;
  }

  /** An object that may be left out has a checkbox, and its fields appear below that. */
  #group(path, schema, label, hint) {
    if (schema.$ref) return h("div.wide", this.section(path, label, this.rest(path)));
    const value = this.get(path);
    const toggle = (on) => this.setAndDraw(path, on ? {} : undefined);
    if (value === true) this.set(path, {});
    const element = field(label, controls.checkbox({ id: `field-${path}` }, Boolean(value), toggle), hint);
    element.dataset.path = path;
    element.classList.toggle("set", Boolean(value));
    return h("div.stack.tight.wide", element, Boolean(value) && h("div.nested", this.rest(path)));
  }

  #control(path, schema, options, set) {
    const [name, value, types] = [nameOf(path), this.get(path), typesOf(schema)];
    const outer = this.schemaAt(parentOf(path));
    const required =
      options.required ??
      (!isNaN(path.split(".").pop()) || objectOf(outer, this.get(parentOf(path))).required?.includes(name));
    const id = `field-${path}`;
    const group = { id, "aria-label": options.label };
    const columns = [...this.columns].find(([part]) => path.startsWith(`${part}.`))?.[1];
    const choicesOf = (inner) =>
      options.choices ??
      (isColumn(inner) ? columns?.map((column) => [column, column]) : null) ??
      this.choicesOf(name) ??
      USUAL_CHOICES[name] ??
      valuesOf(inner)?.map((choice) => [choice, valueLabel(name, choice)]);
    const usual = ["string", "number", "boolean"].includes(typeof schema.default) ? schema.default : undefined;
    const isNull = usual !== undefined && this.get(parentOf(path))?.[name] === null;
    const placeholder = options.placeholder ?? (isNull ? "none" : String(usual ?? (required ? "" : "auto")));
    const attributes = { id, required, placeholder };

    if (name === "where") return conditions(group, new Map(columns?.map((column) => [column, []])), value, set);
    if (types.has("object") && !options.choices)
      return controls.jsonInput({ id, required, placeholder: "JSON" }, this.#isSet(path) ? value : undefined, set);
    if (types.has("array")) {
      const { items } = arrayOf(schema);
      if (objectOf(items))
        return controls.jsonInput({ id, required, placeholder: "JSON" }, this.#isSet(path) ? value : undefined, set);
      const choices = choicesOf(items);
      return choices
        ? controls.checkboxes(group, choices, value, set)
        : controls.listInput(attributes, typesOf(items), value, set);
    }
    if (schema.type === "boolean" && usual !== undefined) {
      return controls.checkbox({ id }, value ?? usual, (checked) => set(checked === usual ? undefined : checked));
    }
    const choices = choicesOf(schema);
    if (choices) {
      const usualLabel = choices.find(([choice]) => choice === usual)?.[1];
      const blank = options.blank ?? (required ? "Choose…" : usualLabel ? `${usualLabel} (default)` : "Auto");
      const offersBlank = !(required && value !== undefined) && options.blank !== false;
      const menu = controls.select(
        { id, required },
        offersBlank ? [[undefined, blank], ...choices] : choices,
        value,
        (chosen) => {
          menu.setCustomValidity("");
          set(chosen);
        },
      );
      if (namesDatasets(name) && value !== undefined && !choices.some(([other]) => other === value)) {
        menu.selectedOptions[0].append(" (deleted)");
        menu.setCustomValidity("This dataset has been deleted. Upload it again, or choose another.");
      }
      return menu;
    }
    const [{ type, minimum, maximum }, ...others] = variantsOf(schema);
    if (others.length || type === "string")
      return controls.textInput({ ...attributes, ...options.attributes }, types, value, set);
    return controls.numberInput(
      { ...attributes, min: minimum, max: maximum, step: type === "integer" ? 1 : "any" },
      value,
      set,
    );
  }

  #isSet(path) {
    const value = this.get(path);
    return value !== undefined && JSON.stringify(value) !== JSON.stringify(this.schemaAt(path)?.default);
  }

  /** No column can be two things, such as both the item and the session. */
  #checkColumns() {
    const taken = new Map();
    for (const [path, { element }] of this.#columnFields) {
      if (!isColumn(this.schemaAt(path))) continue;
      const key = `${parentOf(path)} ${this.get(path)}`;
      const other = this.get(path) !== undefined && taken.get(key);
      const control = element.querySelector("select, input");
      if (!other && noteOf(element) === control.validationMessage) unmark(element);
      control.setCustomValidity(other ? `This is already the ${other}. Choose another column.` : "");
      taken.set(key, fieldLabel(nameOf(path)).toLowerCase());
    }
  }
}
