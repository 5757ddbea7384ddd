// The editor of a `where`: a row for each condition on a column or an attribute.

import { VERBATIM, parsed, select } from "./controls.js";
import { fill, h } from "./dom.js";

const OPERATORS = [
  ...Object.entries({ is: "is", not: "is not", gt: "is above", gte: "is at least", lt: "is below", lte: "is at most" }),
  ...Object.entries({ in: "is one of", not_in: "is none of" }),
];
const ANY_TYPE = new Set(["string", "number", "boolean"]);

/** `examples` maps each name that may be chosen to values that it has, if any are known. */
export function conditions(attributes, examples, where, set) {
  let rows = rowsOf(where ?? {});
  const element = h("div.stack.tight", { ...attributes, role: "group" });
  const changed = () => set(whereOf(rows, examples));

  function draw() {
    const add = h("button.small", { type: "button", onclick: addRow }, "Add a condition");
    fill(element, rows.map(rowElement), h("div.actions", add));
  }

  function addRow() {
    rows.push({ name: examples.keys().next().value, operator: "is", text: "" });
    draw();
    element.children[rows.length - 1].firstChild.focus();
  }

  function rowElement(row, at) {
    const list = h("datalist", { id: `${attributes.id}-${at}` });
    const suggest = () =>
      fill(
        list,
        [...new Set(examples.get(row.name))].map((value) => h("option", String(value))),
      );
    const edit = (part) => (value) => {
      Object.assign(row, { [part]: value, stored: undefined });
      if (part === "name") suggest();
      changed();
    };
    function remove() {
      rows = rows.filter((other) => other !== row);
      draw();
      element.lastChild.firstChild.focus();
      changed();
    }
    const typed = (part, label, more) =>
      h("input", {
        ...VERBATIM,
        ...more,
        "aria-label": label,
        value: row[part],
        required: true,
        oninput: ({ target }) => edit(part)(target.value),
      });
    const names = [...examples.keys()].map((name) => [name, name]);
    return h(
      "div.condition",
      names.length
        ? select({ "aria-label": "Condition on" }, names, row.name, edit("name"))
        : typed("name", "Condition on"),
      select({ "aria-label": "Comparison" }, OPERATORS, row.operator, edit("operator")),
      typed("text", "Value", { list: list.id }),
      h("button.remove", { type: "button", "aria-label": "Remove the condition", onclick: remove }, "×"),
      suggest(),
    );
  }
  draw();
  return element;
}

/** A row that is not edited keeps its value as `stored`, with its type and any commas in it. */
function rowsOf(where) {
  return Object.entries(where).flatMap(([name, condition]) =>
    Object.entries(typeof condition === "object" ? condition : { is: condition })
      .filter(([, value]) => value !== null)
      .map(([operator, stored]) => ({ name, operator, stored, text: [stored].flat().join(", ") })),
  );
}

function whereOf(rows, examples) {
  const where = new Map();
  for (const { name, operator, text, stored } of rows.filter(({ name, text }) => name && text.trim())) {
    const isText = typeof examples.get(name)?.[0] === "string";
    const read = (word) => (isText ? word.trim() : parsed(word.trim(), ANY_TYPE));
    const value =
      stored ??
      (operator.endsWith("in")
        ? text
            .split(",")
            .filter((word) => word.trim())
            .map(read)
        : read(text));
    // Two rows on one name: a key may be either thing that it is asked to be, and neither that it is asked not to be.
    const listed = { is: "in", in: "in", not: "not_in", not_in: "not_in" }[operator];
    const before = where.get(name) ?? {};
    where.set(name, { ...before, [listed ?? operator]: listed ? [before[listed] ?? [], value].flat() : value });
  }
  const shortest = ({ in: among, not_in: outside, ...bounds }) =>
    among?.length === 1 && !outside && !Object.keys(bounds).length
      ? among[0]
      : { in: among, ...(outside?.length === 1 ? { not: outside[0] } : outside && { not_in: outside }), ...bounds };
  if (where.size)
    return JSON.parse(JSON.stringify(Object.fromEntries([...where].map(([name, all]) => [name, shortest(all)]))));
}
