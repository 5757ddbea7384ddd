// Every model, or the way to a first one.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { dropZone } from "../lib/upload.js";
import { badge, card, chip, chips, heading, nextPage, table } from "../lib/widgets.js";
import { standing } from "./scores.js";

const STEPS = [
  [
    "Upload",
    "Text, a log of orders or clicks, or a table of documents. You see how it is read before anything is trained.",
  ],
  ["Train", "The settings are chosen for your data. Watch the loss fall, and cancel whenever you like."],
  ["Explore", "Search, recommend or walk the map of neighbours. Score each version, and promote the best."],
];

export async function modelsView(page) {
  const query = { cursor: page.query.cursor, limit: 30 };
  const { data: models, next } = await page.send({ label: "List the models", path: ["models"], query });
  if (!models.length) {
    return [
      heading("Train your first model", { below: "There are no models yet. One file is all that it takes." }),
      dropZone(page),
      h(
        "ol.steps",
        STEPS.map(([title, text]) => h("li", h("h2", title), h("p.hint", text))),
      ),
    ];
  }
  const rows = await Promise.all(
    models.map(async (model) => ({
      ...model,
      shown: await page.send({ path: ["models", `${model.name}@${model.live ?? model.latest}`] }),
    })),
  );
  const name = ({ name, shown }) => [
    h("a.name", { href: link(["models", name]) }, name),
    h("small", `${format.method(shown)} · ${format.plural(shown.size, "key")}`),
  ];
  function scores({ name, shown }) {
    const href = link(["models", name, "evaluate"]);
    const newest = new Map(shown.scores.map((entry) => [`${entry.kind} ${entry.dataset}`, entry]));
    const summary = (entry) => [chip(entry.dataset, href, format.score(entry.score)), standing(entry)];
    return newest.size ? chips([...newest.values()].map(summary)) : h("a", { href }, "Evaluate");
  }
  const versions = ({ name, versions, live, latest }) => [
    h("a", { href: link(["models", name, "versions"]) }, format.plural(versions.length, "version")),
    latest > live && h("small", `Version ${latest} is not live`),
  ];
  const columns = [
    ["Model", name],
    ["Live", ({ live }) => (live ? badge(`version ${live}`, "good") : badge("none"))],
    ["Scores", scores, "prose"],
    ["Versions", versions, "end"],
  ];
  const actions = h("a.button.primary", { href: link(["datasets"]) }, "Train a model");
  return [heading("Models", { actions }), card(null, table(columns, rows)), nextPage("More models", "models", next)];
}
