// One file: how it is read, beside the form of a job that uses it.

import { changeButton } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { go, link } from "../lib/page.js";
import { heading, tabs } from "../lib/widgets.js";
import { importForm, sweepForm, trainForm } from "./job-forms.js";
import { readerPreview } from "./preview.js";

const TABS = [
  ["train", "Train"],
  ["sweep", "Sweep settings"],
  ["import", "Import vectors"],
];
const VECTOR_FILE = /\.(bin|vec|npz)(\.\w+)?$/i;

export async function datasetView(page) {
  const path = ["datasets", page.name];
  const [dataset, datasets] = await Promise.all([page.send({ path }), page.list({ path: ["datasets"] })]);
  const tab = page.tab ?? (VECTOR_FILE.test(dataset.name) ? "import" : "train");
  const others = datasets.map(({ name }) => name).filter((name) => name !== dataset.name);
  const tabBar = () => tabs(TABS, tab, (name) => link([...path, name], page.query));
  let shownTabs = tabBar();
  let content;
  if (tab === "import") content = h("div.narrow", importForm(page));
  else {
    let form = null;
    const preview = await readerPreview(page, (reader) => {
      page.query.reader = JSON.stringify(reader);
      history.replaceState(null, "", link([...path, tab], page.query));
      shownTabs.replaceWith((shownTabs = tabBar()));
      form?.oninput();
    });
    form = (tab === "sweep" ? sweepForm : trainForm)(page, others, preview.reader);
    content = h("div.columns", preview.element, form);
  }
  const remove = changeButton("button", "Delete", {
    question: "Delete this dataset?",
    effect: `Models that were trained on ${dataset.name} stay, but senses can no longer be learnt from it.`,
    call: { method: "DELETE", path },
    then: () => go(link(["datasets"])),
  });
  const below = `${format.bytes(dataset.size)} · uploaded ${format.moment(dataset.created_at)}`;
  return [heading(h("bdi", dataset.name), { below, actions: remove }), shownTabs, content];
}
