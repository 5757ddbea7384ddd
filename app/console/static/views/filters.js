// What the recommend and search tabs share: conditions on attributes, and results that show theirs.

import { conditions } from "../lib/conditions.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { titleField } from "../lib/titles.js";
import { card, empty, ranking } from "../lib/widgets.js";

const RESULTS = 20;
const MOST_INCLUDED = 100;
const DETAILS = 4;
const DETAIL_CHARACTERS = 160;

/**
 * Resolves to the card, if the keys have attributes; `where()`, the conditions as they are typed now; and `query`,
 * what a call adds for those of the address. `apply` should go to an address with the new ones.
 */
export async function filtersOf(page, titles, apply) {
  const examples = new Map();
  for (const [name, value] of (await titles.sample()).flatMap(Object.entries)) {
    examples.set(name, [...(examples.get(name) ?? []), value].flat());
  }
  let where = page.query.where ? JSON.parse(page.query.where) : undefined;
  const editor = conditions({ id: "where", "aria-label": "Conditions" }, examples, where, (typed) => (where = typed));
  const onsubmit = (event) => (event.preventDefault(), apply());
  const form = h("form.stack.tight.filters", { onsubmit }, editor, h("button.small", { id: "apply" }, "Apply"));
  return {
    card: (examples.size > 0 || where) && card("Filters", form),
    where: () => JSON.stringify(where),
    query: { k: RESULTS, where: page.query.where, include: [...examples.keys()].slice(0, MOST_INCLUDED) },
  };
}

export function filteredResults(title, { results, unknown_attributes: unknown }, addressOf, advice) {
  if (!results.length) {
    return empty(
      "Nothing qualifies",
      unknown ? `No key has the attribute ${unknown.join(", ")}.` : "Try with fewer conditions.",
    );
  }
  const entries = results.map(({ key, score, attributes = {} }) => ({ key, score, detail: detailOf(attributes) }));
  return card(null, h("div.actions.apart", h("h2", title), h("p.hint", advice)), ranking(entries, addressOf));
}

function detailOf(attributes) {
  const others = Object.entries(attributes).filter(([name]) => name !== titleField(attributes));
  const spelt = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value].flat().join(", "));
  const parts = others.slice(0, DETAILS).map(([name, value]) => `${format.title(name)}: ${spelt(value)}`);
  return (
    parts
      .map((part) => (part.length > DETAIL_CHARACTERS ? `${part.slice(0, DETAIL_CHARACTERS)}…` : part))
      .join(" · ") || null
  );
}
