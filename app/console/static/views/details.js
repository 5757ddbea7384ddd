// How a version was made.

import { lossChart } from "../charts/plots.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { card, facts } from "../lib/widgets.js";

export async function detailsTab(page, { ref, version }) {
  page.curl.show({ label: "Read the version", path: ["models", ref] });
  page.curl.show({
    label: "Download its vectors",
    path: ["models", ref, "export"],
    query: { format: "word2vec-binary" },
    flag: "-OJ",
  });
  const { datasets, catalog, parent, alignment, index, params, losses, tally, timings } = version;
  const origin = facts([
    ["Made", format.moment(version.created_at)],
    ["By", h("a", { href: link(["jobs", version.job_id]) }, `${format.title(version.origin)} job`)],
    ...datasets.map(({ name }) => ["Dataset", h("a", { href: link(["datasets", name]) }, h("bdi", name))]),
    catalog && ["Catalog", h("a", { href: link(["datasets", catalog.name]) }, h("bdi", catalog.name))],
    catalog?.features.length > 0 && ["Columns learnt from", catalog.features.join(", ")],
    parent && ["From", h("a", { href: link(["models", parent, "details"]) }, parent)],
    alignment && [
      "Alignment",
      alignment.aligned
        ? `Onto ${alignment.reference}, cosine ${format.score(alignment.cosine)}`
        : `None. ${alignment.reason}`,
    ],
    ["Search", index.kind === "exact" ? "Exact" : `Indexed, recall ${format.percent(index.recall.neighbors)}`],
    ...Object.entries(tally).map(([name, amount]) => [format.title(name), format.count(amount)]),
    ...Object.entries(timings).map(([stage, seconds]) => [format.title(stage), format.duration(seconds)]),
  ]);
  const settings =
    params && card("Settings", facts(Object.entries(params).map(([name, value]) => [name, format.setting(value)])));
  return [
    losses.length > 0 && card("Loss by epoch", lossChart(losses)),
    h("div.columns.even", card("Origin", origin), settings),
  ];
}
