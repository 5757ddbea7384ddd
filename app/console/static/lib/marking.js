// Marks the fields that an error names, and opens the sections that hide them.

import { h } from "./dom.js";

// In backticks; as a key in JSON; with _ or . in it, as no English word has; in lower case at the very start; or `format`.
const NAMED = /`([a-z][a-z_.\d]*)`|"([a-z_]+)":|\b([a-z]+(?:[_.][a-z]+)+)\b|^([a-z]+) |\bthe (format) /g;
const MISSING_COLUMN = /no column named '(.*?)'/;

/** Finds the error's names among the editor's fields, or those of one `part`, and returns the fields that it marked. */
export function markFields(editor, { message, details = {} }, part = "") {
  const fields = [...editor.element.querySelectorAll("[data-path]")].filter(({ dataset }) =>
    dataset.path.startsWith(part),
  );
  const at = (path) => fields.filter(({ dataset }) => dataset.path === path);

  /** The same name may stand in several parts. The one that reads a file which the message names comes first. */
  function nearest(name) {
    const rank = ({ dataset: { path } }) => {
      const steps = path.split(".");
      const files = steps.map((_, depth) => editor.get([...steps.slice(0, depth), "dataset"].join(".")));
      return steps.length - (files.some((file) => file && message.includes(file)) ? 10 : 0);
    };
    const matches = fields.filter(({ dataset }) => `.${dataset.path}`.endsWith(`.${name}`));
    // Failing that, the checkbox that would bring the field into the form.
    const holders = fields.filter(({ dataset }) => editor.schemaAt(`${dataset.path}.${name}`));
    return (matches.length ? matches : holders).sort((a, b) => rank(a) - rank(b)).slice(0, 1);
  }

  function ofProblem(problem) {
    const path = problem.field
      .replace(/^reader/, part || "reader")
      .replace(/(^objective|\.\d+)\.([a-z_]+)(?=\.|$)/, (all, task, step) =>
        editor.get(problem.field.slice(0, problem.field.indexOf(all)) + task)?.kind === step ? task : all,
      );
    // A rule about a whole object names its fields in its message.
    const words = problem.message.match(/[a-z_]+/g) ?? [];
    const inner = words.flatMap((word) => at(path === "body" ? word : `${path}.${word}`));
    const steps = path.split(".");
    const enclosing = steps
      .map((_, cut) => at(steps.slice(0, steps.length - cut).join(".")))
      .find(({ length }) => length);
    return (inner.length ? inner : (enclosing ?? [])).map((field) => [field, problem.message]);
  }

  const named = () =>
    [...message.matchAll(NAMED)]
      .map((match) => match.slice(1).find(Boolean))
      .filter((name) => name !== "reader")
      .flatMap((name) => nearest(name).map((field) => [field, `The message names this field, as ${name}.`]));
  const [, missing] = message.match(MISSING_COLUMN) ?? [];
  const asking = fields.filter(({ dataset }) => missing && [editor.get(dataset.path)].flat().includes(missing));
  const ofColumn = asking.map((field) => [field, "The file has no such column."]);
  const marks = new Map(details.problems?.flatMap(ofProblem) ?? [...ofColumn, ...named()]);
  marks.forEach((note, field) => mark(field, note));
  return [...marks.keys()];
}

export function mark(field, note) {
  unmark(field);
  field.classList.add("marked");
  field.querySelector("input:not([type=radio]), select, textarea")?.setAttribute("aria-invalid", "true");
  field.append(h("p.fault", note));
  for (let section = field; (section = section.parentElement?.closest("details"));) section.open = true;
}

export const noteOf = (field) => field.querySelector(":scope > .fault")?.textContent;

export function unmark(field) {
  field.classList.remove("marked");
  field.querySelector("[aria-invalid]")?.removeAttribute("aria-invalid");
  field.querySelector(":scope > .fault")?.remove();
}
