// Every uploaded file.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { dropZone } from "../lib/upload.js";
import { card, heading, table } from "../lib/widgets.js";

export async function datasetsView(page) {
  const datasets = await page.list({ label: "List the datasets", path: ["datasets"] });
  const addressOf = (name) => link(["datasets", name]);
  const columns = [
    ["Dataset", ({ name }) => h("a.name", { href: addressOf(name) }, h("bdi", name))],
    ["Size", ({ size }) => format.bytes(size), "number"],
    ["Uploaded", (dataset) => format.moment(dataset.created_at), "number"],
  ];
  const below = datasets.length
    ? "Upload a file, or open one to preview it and train on it."
    : "There are none yet. Upload a file to train on.";
  return [heading("Datasets", { below }), dropZone(page), datasets.length > 0 && card(null, table(columns, datasets))];
}
