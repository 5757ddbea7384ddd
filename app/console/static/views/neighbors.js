// A key's neighbours, as a list and as a map.

import { keyMap } from "../charts/map.js";
import { cosinesOf, neighborhood, spanningTree } from "../charts/projection.js";
import { keyField } from "../lib/completion.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { queryForm } from "../lib/query-form.js";
import { card, empty, neighborsLink, ranking } from "../lib/widgets.js";
import { composedNote, queryProblem, results, startingKeys, unitVectors } from "./exploring.js";

const NEIGHBORS = 30;

export async function neighborsTab(page, { ref, version, titles }) {
  const { key } = page.query;
  const addressOf = (other) => neighborsLink(page.name, other);
  const box = keyField(titles, {
    name: "key",
    label: "Key",
    placeholder: "Search for a word, an item or a title",
    value: key,
  });
  const form = queryForm(page, "Search", box);
  if (!key) {
    return [
      form,
      empty(
        "See what lies near a key",
        "Type one above, or start from one of these.",
        await startingKeys(page, ref, version, addressOf),
      ),
    ];
  }
  page.title = key;
  return [
    form,
    results(await answer(page, ref, key, addressOf).catch((error) => queryProblem(error, titles, addressOf))),
  ];
}

async function answer(page, ref, key, addressOf) {
  const reply = await page.send({
    label: "Find the neighbours",
    path: ["models", ref, "neighbors"],
    query: { key, k: NEIGHBORS },
  });
  const found = reply.results;
  const cosines = cosinesOf(await unitVectors(page, ref, [key, ...found.map((entry) => entry.key)]));
  const tree = spanningTree(cosines);
  const points = neighborhood(cosines, tree);
  const labels = [
    { key, point: points[0], style: "asked" },
    ...found.map(({ key, score }, rank) => ({
      ...{ key, point: points[rank + 1], href: addressOf(key), title: `${key}: ${format.score(score)}` },
      ...{ style: "near", strength: 1 - rank / found.length },
    })),
  ];
  const lines = tree.map(([from, to]) => ({ from, to, style: "link" }));
  const caption = "Similar keys lie close together, and lines join the most similar. Choose a key to move to it.";
  return [
    composedNote(reply),
    h(
      "div.explorer",
      card("Nearest by cosine", ranking(found, addressOf)),
      card(null, keyMap("Map of the neighbourhood", labels, lines), h("p.hint", caption)),
    ),
  ];
}
