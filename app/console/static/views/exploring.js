// What the neighbours, analogy and senses tabs share.

import { h } from "../lib/dom.js";
import { chip, chips, problem } from "../lib/widgets.js";

export async function unitVectors(page, ref, keys) {
  const call = { label: "Fetch the vectors for the map", method: "POST", path: ["models", ref, "vectors"], body: { keys, normalize: true } };
  return (await page.send(call)).data.map(({ vector }) => vector);
}

/** Keys to start from. The very commonest, such as "the", have dull neighbours. */
export async function startingKeys(page, ref, version, addressOf) {
  const query = { limit: 16, cursor: Math.min(300, Math.floor(version.size / 20)) };
  const { data } = await page.send({ label: "List some keys", path: ["models", ref, "vocabulary"], query });
  return chips(data.map(({ key }) => chip(key, addressOf(key))));
}

/** An unknown key's close spellings become links. */
export function queryProblem(error, addressOf) {
  const close = error.details?.suggestions ?? [];
  return problem(error, close.map((key) => chip(key, addressOf(key, error.details.key))));
}

export function composedNote({ composed = [] }) {
  return composed.length > 0 && h("p.hint", `Not in the vocabulary, so built from subwords: ${composed.join(", ")}.`);
}

export const results = (...content) => h("div.stack", { id: "results", tabindex: -1 }, content);
