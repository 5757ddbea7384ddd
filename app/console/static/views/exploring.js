// What the neighbours, analogy and senses tabs share.

import { h } from "../lib/dom.js";
import { chip, chips, empty, problem } from "../lib/widgets.js";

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
  return chips(data.map(({ key }) => chip(key, addressOf(key))));
}

/** An unknown key's close spellings become links. */
export function queryProblem(error, addressOf) {
  if (error.code !== "unknown_key") return problem(error);
  const { key, suggestions = [] } = error.details;
  const advice = suggestions.length
    ? "These are spelt much like it."
    : "Type only its first letters, and choose from the keys that begin so.";
  const close = suggestions.map((other) => chip(other, addressOf(other, key)));
  return h("div", { role: "alert" }, empty(["This version has no key “", h("bdi", key), "”"], advice, chips(close)));
}

export function composedNote({ composed = [] }) {
  return composed.length > 0 && h("p.hint", `Not in the vocabulary, so built from subwords: ${composed.join(", ")}.`);
}

export const results = (...content) => h("div.stack", { id: "results", tabindex: -1 }, content);
