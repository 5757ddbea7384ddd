// A key's senses side by side, or the form that finds them.

import { keyField } from "../lib/completion.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { checkbox, jobForm, numberField, queryForm, row, selectField } from "../lib/forms.js";
import { link } from "../lib/page.js";
import { badge, card, empty, neighborsLink, ranking } from "../lib/widgets.js";
import { queryProblem, results, startingKeys } from "./exploring.js";

const EXAMPLES = 2;

export async function sensesTab(page, { ref, version }) {
  const { key } = page.query;
  const path = ["models", ref, "senses"];
  const probe = await page.send({ path, query: { key: key || " " } }).catch((error) => ({ error }));
  if (probe.error?.code === "no_senses") return sensesForm(page, ref, version);

  const addressOf = (other) => link(["models", page.name, "senses"], { key: other });
  const form = queryForm(page, "Search", keyField(page, ref, "key", "Key", "Search for a word with several meanings"));
  if (!key) {
    return [
      form,
      empty(
        "See a key's meanings side by side",
        "Type one above, or start from one of these.",
        await startingKeys(page, ref, version, addressOf),
      ),
    ];
  }
  page.title = `Senses of ${key}`;
  page.curl.show({ label: "List the senses", path, query: { key } });
  if (probe.error) return [form, results(queryProblem(probe.error, addressOf))];
  const alone =
    probe.senses.length === 1 &&
    h("p.hint", "This version has one sense for this key. Try a frequent word with unrelated meanings.");
  return [
    form,
    results(
      alone,
      h(
        "div.senses",
        probe.senses.map((sense) => senseCard(page, probe.key, sense)),
      ),
    ),
  ];
}

function senseCard(page, key, { id, share, neighbors, examples }) {
  const marked = (example) => example.split(" ").map((token) => [token === key ? h("mark", token) : token, " "]);
  return card(
    null,
    h(
      "div.actions.apart",
      h("h2", h("bdi", key), h("small", ` sense ${id}`)),
      badge(`${format.percent(share)} of uses`),
    ),
    ranking(neighbors, (other) => neighborsLink(page.name, other)),
    examples.slice(0, EXAMPLES).map((example) => h("blockquote", { dir: "auto" }, marked(example))),
  );
}

async function sensesForm(page, ref, version) {
  const names = (await page.list({ path: ["datasets"] })).map(({ name }) => name);
  const ownText = version.reader ? [["", "What it was trained on"]] : [];
  const form = jobForm(
    page,
    "senses",
    "Find senses",
    ({ dataset, ...values }) => ({ model: ref, datasets: dataset && [dataset], ...values }),
    h("h2", "Find senses"),
    selectField("Learn from", "dataset", [...ownText, ...names]),
    row(numberField("Frequent keys to look at", "top"), numberField("Most senses for a key", "max_senses")),
    checkbox("Make the new version live", "promote"),
  );
  const advice =
    "A word such as “bank” has one vector for all its meanings. Finding senses tells them apart by their contexts, in a new version.";
  return h("div.columns", empty("This version has no senses", advice), form);
}
