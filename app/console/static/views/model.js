// The frame around a model's tabs. A tab gets { model, version, ref }, where `ref` names that one version.

import { promoteButton } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { select } from "../lib/forms.js";
import { go, link } from "../lib/page.js";
import { badge, empty, heading, problem, tabs } from "../lib/widgets.js";
import { analogyTab } from "./analogy.js";
import { detailsTab } from "./details.js";
import { diffTab } from "./diff.js";
import { neighborsTab } from "./neighbors.js";
import { evaluateTab } from "./scores.js";
import { sensesTab } from "./senses.js";
import { versionsTab } from "./versions.js";

const TABS = [
  ["neighbors", "Neighbours", neighborsTab],
  ["analogy", "Analogy", analogyTab],
  ["senses", "Senses", sensesTab],
  ["evaluate", "Scores", evaluateTab],
  ["details", "Details", detailsTab],
  ["versions", "Versions", versionsTab],
  ["diff", "Compare", diffTab],
];

export async function modelView(page) {
  page.tab ??= "neighbors";
  const model = (await page.list({ path: ["models"] })).find(({ name }) => name === page.name.split("@")[0]);
  if (model?.name === page.name && !model.live) page.name += "@latest";
  const version = await page.send({ path: ["models", page.name] });
  const [, label, tab = missingTab] = TABS.find(([name]) => name === page.tab) ?? [];
  page.title = label;
  const content = await tab(page, { model, version, ref: `${model.name}@${version.version}` }).catch(problem);

  const onchange = (event) => go(link(["models", `${model.name}@${event.target.value}`, page.tab], page.query));
  const picker = select({ id: "version", "aria-label": "Version", onchange }, versionOptions(model), version.version);
  const isLive = version.version === model.live;
  const below = [
    format.plural(version.size, "key"),
    format.plural(version.dim, "dimension"),
    format.method(version),
  ].join(" · ");
  const key = ["neighbors", "senses"].includes(page.tab) ? page.query.key : null;
  return [
    heading(model.name, {
      beside: isLive ? badge("live", "good") : badge("not live"),
      below,
      actions: [picker, !isLive && promoteButton("button.primary", model, version.version)],
    }),
    tabs(TABS, page.tab, (name) =>
      link(["models", page.name, name], ["neighbors", "senses"].includes(name) ? { key } : {}),
    ),
    content,
  ];
}

function versionOptions(model) {
  return model.versions
    .toReversed()
    .map((number) => [number, `Version ${number}${number === model.live ? " (live)" : ""}`]);
}

async function missingTab() {
  return empty("This address leads nowhere", "Choose one of the tabs above.");
}
