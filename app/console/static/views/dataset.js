// The forms that make a model: on one file's page, or on their own when they start from a job or a version.

import { importForm } from "../forms/import.js";
import { holdsVectors, previewOf } from "../forms/preview.js";
import { sweepForm, trainForm } from "../forms/training.js";
import { changeButton } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { go, link } from "../lib/page.js";
import { heading, nowhere, tabs } from "../lib/widgets.js";

const FORMS = [
  ["train", "Train", trainForm],
  ["sweep", "Sweep settings", sweepForm],
  ["import", "Import vectors", importForm],
];
const VECTOR_FILE = /\.(bin|vec|npz)(\.\w+)?$/i;
const TABLE_FILE = /\.(csv|jsonl|parquet|xlsx)(\.\w+)?$/i;

export async function datasetView(page) {
  const path = ["datasets", page.name];
  const dataset = await page.send({ path });
  page.tab ??= (await isOfVectors(page)) ? "import" : "train";
  const [, , form = nowhere] = FORMS.find(([name]) => name === page.tab) ?? [];
  const remove = changeButton("button", "Delete", {
    question: "Delete this dataset?",
    effect: `Models that were trained on ${dataset.name} stay, but cannot be trained on it again.`,
    call: { method: "DELETE", path },
    then: () => go(link(["datasets"])),
  });
  const below = `${format.bytes(dataset.size)} · uploaded ${format.moment(dataset.created_at)}`;
  return [
    heading(h("bdi", dataset.name), { below, actions: remove }),
    tabs(FORMS, page.tab, (name) => link([...path, name])),
    await form(page, dataset.name),
  ];
}

async function isOfVectors(page) {
  if (VECTOR_FILE.test(page.name)) return true;
  return !TABLE_FILE.test(page.name) && holdsVectors(await previewOf(page, page.name, {}));
}

export async function newJobView(page) {
  const [, title = "No such page", form = nowhere] = FORMS.find(([name]) => name === page.name) ?? [];
  const { like, continue: parent, start, job } = page.query;
  const below = [
    like && `With the settings of ${like}.`,
    parent && `Continues ${parent}: it keeps what it has learnt, and reads only the datasets that you choose.`,
    start && `Starts from the vectors of ${start}.`,
    job && ["With the settings of ", h("a", { href: link(["jobs", job]) }, "an earlier job"), "."],
  ].find(Boolean);
  return [heading(title, { below }), await form(page)];
}
