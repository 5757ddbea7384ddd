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
import { recommendTab } from "./recommend.js";
import { evaluateTab } from "./scores.js";
import { searchTab } from "./search.js";
import { sensesTab } from "./senses.js";
import { synonymsTab } from "./synonyms.js";
import { versionsTab } from "./versions.js";

const isOf =
  (...kinds) =>
  (version) =>
    kinds.includes(dataKind(version));
const mayBeItems = (version) => isOf("events")(version) || version.reader?.tokenizer === "whitespace";
const hasTexts = (version) => isOf("documents", "pairs")(version) || version.catalog?.features.length > 0;

// A name, a label, a view and, unless it suits every version, whether it is offered for one.
const TABS = [
  ["recommend", "Recommend", recommendTab, mayBeItems],
  ["search", "Search", searchTab, hasTexts],
  ["neighbors", "Neighbours", neighborsTab],
  ["analogy", "Analogy", analogyTab, isOf("text")],
  ["senses", "Senses", sensesTab, isOf("text")],
  ["synonyms", "Synonyms", synonymsTab, isOf("text", "documents", "pairs")],
  ["evaluate", "Scores", evaluateTab],
  ["details", "Details", detailsTab],
  ["versions", "Versions", versionsTab],
  ["diff", "Compare", diffTab],
];
const FIRST_TABS = { text: "neighbors", events: "recommend", documents: "search", pairs: "search" };
const TABS_OF_A_KEY = ["neighbors", "senses"];

export async function modelView(page) {
  const model = (await page.list({ path: ["models"] })).find(({ name }) => name === page.name.split("@")[0]);
  if (model?.name === page.name && !model.live) page.name += "@latest";
  // The heading, and its Promote button, are of the version that a comparison leads to.
  if (model && page.tab === "diff") page.name = versionToCompare(page, model);
  const version = await page.send({ path: ["models", page.name] });
  page.tab ??= FIRST_TABS[dataKind(version)];
  const offered = TABS.filter(([name, , , suits]) => name === page.tab || (suits?.(version) ?? true));
  const [, label, tab = async () => nowhere()] = TABS.find(([name]) => name === page.tab) ?? [];
  page.title = label;
  const titles = new Titles(page, version);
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
