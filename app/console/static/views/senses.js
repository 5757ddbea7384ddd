// A key's senses side by side, or the form that finds them.

import { promotionFields } from "../forms/version-fields.js";
import { keyField } from "../lib/completion.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { jobForm } from "../lib/job-form.js";
import { link } from "../lib/page.js";
import { queryForm } from "../lib/query-form.js";
import { badge, card, empty, neighborsLink, ranking, row } from "../lib/widgets.js";
import { queryProblem, results, startingKeys } from "./exploring.js";

const EXAMPLES = 2;

export async function sensesTab(page, { model, ref, version, titles }) {
  const { key } = page.query;
  const path = ["models", ref, "senses"];
  const probe = await page.send({ path, query: { key: key || " " } }).catch((error) => ({ error }));
  if (probe.error?.code === "no_senses")
    return h("div.columns", await absence(page, model), await sensesForm(page, version));
  if (page.query.job) return h("div.narrow", await sensesForm(page, version));

  const addressOf = (other) => link(["models", page.name, "senses"], { key: other });
  const box = keyField(titles, {
    name: "key",
    label: "Key",
    placeholder: "Search for a word with several meanings",
    value: key,
  });
  const form = queryForm(page, "Search", box);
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
  if (probe.error) return [form, results(await queryProblem(probe.error, titles, addressOf))];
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

async function absence(page, { name }) {
  const versions = await page.list({ path: ["models", name, "versions"] });
  const other = versions.findLast(({ files }) => Object.keys(files).some((file) => file.startsWith("senses")));
  if (other) {
    const href = link(["models", other.id, "senses"], { key: page.query.key });
    const open = h("a.button.primary", { href }, `See the senses of version ${other.version}`);
    return empty(
      `Version ${other.version} has senses, but this one has none`,
      "Look there, or find this version's own.",
      open,
    );
  }
  const advice =
    "A word such as “bank” has one vector for all its meanings. Finding senses tells them apart by their contexts, in a new version.";
  return empty("This version has no senses", advice);
}

function sensesForm(page, { id, reader }) {
  function layout(editor, stored, footer) {
    const usual = [
      h(
        "p.hint",
        reader
          ? "They are learnt from what it was trained on, unless you add datasets."
          : "Choose a text to learn them from.",
      ),
      editor.field("datasets"),
      row(editor.field("top", { hint: null }), editor.field("max_senses")),
      promotionFields(editor),
    ];
    editor.omit("evaluate");
    return card("Find senses", usual, editor.section("", "More settings", editor.rest("")), footer);
  }
  const initial = () => ({ datasets: reader ? undefined : [null], promote: {} });
  return jobForm(page, { kind: "senses", action: "Find senses", fixed: { model: id }, initial, layout });
}
