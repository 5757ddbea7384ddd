// The frame around a model's tabs. A tab gets { model, version, ref, titles }, where `ref` names that one version.

import { dataKind } from "../forms/data-fields.js";
import { promoteButton } from "../lib/changes.js";
import { select } from "../lib/controls.js";
import * as format from "../lib/format.js";
import { go, link } from "../lib/page.js";
import { Titles } from "../lib/titles.js";
import { badge, heading, nowhere, problem, tabs } from "../lib/widgets.js";
import { analogyTab } from "./analogy.js";
import { detailsTab } from "./details.js";
import { diffTab, versionToCompare } from "./diff.js";
import { neighborsTab } from "./neighbors.js";
import { evaluateTab } from "./scores.js";
import { sensesTab } from "./senses.js";
import { versionsTab } from "./versions.js";

// A name, a label, a view, and the kinds of data that it is offered for, if not for all. The first offered opens first.
const TABS = [
  ["neighbors", "Neighbours", neighborsTab],
  ["analogy", "Analogy", analogyTab, ["text"]],
  ["senses", "Senses", sensesTab, ["text"]],
  ["evaluate", "Scores", evaluateTab],
  ["details", "Details", detailsTab],
  ["versions", "Versions", versionsTab],
  ["diff", "Compare", diffTab],
];
const TABS_OF_A_KEY = ["neighbors", "senses"];

export async function modelView(page) {
  const model = (await page.list({ path: ["models"] })).find(({ name }) => name === page.name.split("@")[0]);
  if (model?.name === page.name && !model.live) page.name += "@latest";
  // The heading, and its Promote button, are of the version that a comparison leads to.
  if (model && page.tab === "diff") page.name = versionToCompare(page, model);
  const version = await page.send({ path: ["models", page.name] });
  const offered = TABS.filter(([name, , , kinds]) => name === page.tab || (kinds?.includes(dataKind(version)) ?? true));
  page.tab ??= offered[0][0];
  const [, label, tab = async () => nowhere()] = TABS.find(([name]) => name === page.tab) ?? [];
  page.title = label;
  const titles = new Titles(page, model.name, version.id);
  const content = await titles.show(await tab(page, { model, version, ref: version.id, titles }).catch(problem));

  const numbers = model.versions.toReversed().map((number) => [number, format.version(model, number)]);
  const choose = (number) => {
    const query = Object.fromEntries([...page.parameters.keys()].map((name) => [name, page.parameters.getAll(name)]));
    go(link(["models", `${model.name}@${number}`, page.tab], { ...query, to: null }));
  };
  const picker = select({ id: "version", "aria-label": "Version" }, numbers, version.version, choose);
  const isLive = version.version === model.live;
  const below = [format.plural(version.size, "key"), format.plural(version.dim, "dimension"), format.method(version)];
  const key = TABS_OF_A_KEY.includes(page.tab) ? page.query.key : null;
  return [
    heading(model.name, {
      beside: isLive ? badge("live", "good") : badge("not live"),
      below: below.join(" · "),
      actions: [picker, !isLive && promoteButton("button.primary", model, version)],
    }),
    tabs(offered, page.tab, (name) => link(["models", page.name, name], TABS_OF_A_KEY.includes(name) ? { key } : {})),
    content,
  ];
}
