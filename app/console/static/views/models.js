// Every model, or the way to a first one.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { go, link } from "../lib/page.js";
import { dropZone } from "../lib/upload.js";
import { badge, card, heading, table } from "../lib/widgets.js";

const STEPS = [
  ["Upload", "Any text will do, as it is. You see its tokens before anything is trained."],
  ["Train", "The settings are chosen for your data. Watch the loss fall, and cancel whenever you like."],
  ["Explore", "Walk the map of neighbours, score the model on a test set, and promote the best version."],
];

export async function modelsView(page) {
  const models = await page.list({ label: "List the models", path: ["models"] });
  if (!models.length) {
    return [
      heading("Train your first model", { below: "There are no models yet. One file is all that it takes." }),
      dropZone(page, (name) => go(link(["datasets", name]))),
      h("ol.steps", STEPS.map(([title, text]) => h("li", h("h2", title), h("p.hint", text)))),
    ];
  }
  const waiting = (model) => model.latest > (model.live ?? 0) && badge("not promoted");
  const columns = [
    ["Model", (model) => h("a.name", { href: link(["models", model.name]) }, model.name)],
    ["Live", (model) => (model.live ? badge(`version ${model.live}`, "good") : "none")],
    ["Latest", (model) => [`version ${model.latest} `, waiting(model)]],
    ["Versions", (model) => h("a", { href: link(["models", model.name, "versions"]) }, format.plural(model.versions.length, "version")), "end"],
  ];
  const actions = h("a.button.primary", { href: link(["datasets"]) }, "Train a model");
  return [heading("Models", { actions }), card(null, table(columns, models))];
}
