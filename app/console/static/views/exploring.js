// What the neighbours, analogy and senses tabs share.

import { h } from "../lib/dom.js";
import { chips, empty, keyChip, problem } from "../lib/widgets.js";

const SUGGESTED = 12;

export async function unitVectors(page, ref, keys) {
  const call = {
    label: "Fetch the vectors for the map",
    method: "POST",
    path: ["models", ref, "vectors"],
    body: { keys, normalize: true },
  };
  return (await page.send(call)).data.map(({ vector }) => vector);
}

/** Keys to start from. The very commonest, such as "the", have dull neighbours. */
export async function startingKeys(page, ref, version, addressOf) {
  const query = { limit: 16, cursor: Math.min(300, Math.floor(version.size / 20)) };
  const { data } = await page.send({ label: "List some keys", path: ["models", ref, "vocabulary"], query });
  return chips(data.map(({ key }) => keyChip(key, addressOf(key))));
}

/** For an unknown key, the keys with such a title or such a spelling become links. */
export async function queryProblem(error, titles, addressOf) {
  if (error.code !== "unknown_key") return problem(error);
  const { key, suggestions = [] } = error.details;
  const found = (await titles.find(key.trim(), SUGGESTED)).map((entry) => entry.key);
  const close = [...new Set([...found, ...suggestions])].map((other) => keyChip(other, addressOf(other, key)));
  const advice = close.length ? "Perhaps you mean one of these." : "Type only a few letters, and choose from the list.";
  return h("div", { role: "alert" }, empty(["This version has no key “", h("bdi", key), "”"], advice, chips(close)));
}

export function composedNote({ composed = [] }) {
  return composed.length > 0 && h("p.hint", `Not in the vocabulary, so built from subwords: ${composed.join(", ")}.`);
}

export const results = (...content) => h("div.stack", { id: "results", tabindex: -1 }, content);
