// The documents, or other keys, that fit a text.

import { h } from "../lib/dom.js";
import { queryForm } from "../lib/query-form.js";
import { titleField } from "../lib/titles.js";
import { empty, neighborsLink, notices, problem } from "../lib/widgets.js";
import { results } from "./exploring.js";
import { filteredResults, filtersOf } from "./filters.js";

export async function searchTab(page, { ref, version, titles }) {
  const { text } = page.query;
  const placeholder = "Ask a question, or describe what you want";
  const box = h("input", { id: "text", name: "text", type: "search", "aria-label": "Text", placeholder, value: text });
  const form = queryForm(page, "Search", box);
  const filters = await filtersOf(page, titles, () => form.requestSubmit());
  form.addEventListener("submit", () => (page.query.where = filters.where()), true);
  const call = {
    label: "Search",
    path: ["models", ref, "search"],
    query: { text: text ?? "red wine", ...filters.query },
  };
  page.curl.show(call);
  page.title = text ?? page.title;

  const isUntitled = version.catalog && !(await titles.sample()).some(titleField);
  const shown = (reply) => [
    isUntitled && h("p.notice", "Only keys can be shown, since the catalog has no short column such as “title”."),
    notices(
      null,
      reply.unknown?.length ? [`These words are unknown, and were left out: ${reply.unknown.join(", ")}.`] : [],
    ),
    filteredResults("Best matches", reply, (key) => neighborsLink(page.name, key), "Choose one to see those like it."),
  ];
  const answer = text
    ? results(await page.send(call).then(shown, problem))
    : empty("Search by meaning", "Type a text above. What it finds need not have the same words.");
  return [form, filters.card ? h("div.columns", answer, filters.card) : answer];
}
