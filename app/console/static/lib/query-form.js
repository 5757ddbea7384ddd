// A form whose fields are the query of the view's address.

import { h } from "./dom.js";
import { go, link } from "./page.js";

export function queryForm(page, action, ...fields) {
  const form = h("form.query", fields, h("button.primary", { id: "ask" }, action));
  form.onsubmit = (event) => {
    event.preventDefault();
    const query = [...form.querySelectorAll("[name]")].map((input) => [input.name, typedKey(input)]);
    go(link([page.section, page.name, page.tab], { ...page.query, job: null, ...Object.fromEntries(query) }));
  };
  return form;
}

/** A phone's keyboard puts a space after each word. A key that was chosen from a list keeps its own. */
export const typedKey = ({ value, dataset }) => (value === dataset.key ? value : value.trim());
