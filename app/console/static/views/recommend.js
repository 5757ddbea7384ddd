// Recommendations for a history or a basket, which is built by typing titles.

import { keyField } from "../lib/completion.js";
import { checkbox } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { go, link } from "../lib/page.js";
import { typedKey } from "../lib/query-form.js";
import { keyName } from "../lib/titles.js";
import { card, choices, field, notices, problem } from "../lib/widgets.js";
import { results } from "./exploring.js";
import { filteredResults, filtersOf } from "./filters.js";

const SHAPES = [
  ["history", "History", "What comes next"],
  ["basket", "Basket", "What goes with these"],
];
const MATCHES = 100;

export async function recommendTab(page, { ref, version, titles }) {
  const named = SHAPES.find(([name]) => page.parameters.has(name))?.[0];
  const shape = named ?? page.query.as ?? (version.params?.shape === "basket" ? "basket" : "history");
  const asked = { shape, keys: page.parameters.getAll(shape), repeat: page.query.repeat };
  const { keys } = asked;
  function address(changes) {
    const { shape, keys, repeat } = { ...asked, ...changes };
    const query = { [shape]: keys, as: keys.length ? null : shape, repeat, where: filters.where() };
    return link(["models", page.name, "recommend"], query);
  }
  const filters = await filtersOf(page, titles, () => go(address()));
  const adding = (key) => address({ keys: [...keys, key] });

  const box = keyField(titles, { name: "item", label: "Item", placeholder: "Part of a title, or a key" });
  async function onsubmit(event) {
    event.preventDefault();
    const input = box.querySelector("input");
    const typed = typedKey(input);
    const found = typed === input.dataset.key ? [] : await titles.find(typed, MATCHES);
    input.value = "";
    go(adding((found.find(({ key }) => key === typed) ?? found[0])?.key ?? typed));
  }
  const entry = (key, at) => {
    const onclick = () => go(address({ keys: keys.toSpliced(at, 1) }));
    return h(
      "li",
      keyName(key),
      h("button.remove", { id: `remove-${at}`, "aria-label": `Remove ${key}`, onclick }, "×"),
    );
  };
  const repeat = checkbox({ id: "repeat" }, asked.repeat === "true", (on) => go(address({ repeat: on || null })));
  const builder = card(
    null,
    choices("What the items are", SHAPES, shape, (chosen) => go(address({ shape: chosen }))),
    h("form.query", { onsubmit }, box, h("button.primary", { id: "ask" }, "Add")),
    keys.length > 0 &&
      h(shape === "history" ? "ol.chosen" : "ul.chosen", { "aria-label": "Chosen items" }, keys.map(entry)),
    keys.length > 0 && field("Allow these among the results", repeat),
  );
  const query = { [shape]: keys, repeat: asked.repeat, ...filters.query };
  const call = { label: "Recommend", path: ["models", ref, "recommend"], query };
  const answer = await page.send(call).then((reply) => shown(reply, shape, adding), problem);
  return h("div.columns.asking", h("div.stack", builder, filters.card), results(answer));
}

function shown(reply, shape, adding) {
  const { unknown = [], fallback } = reply;
  const title = fallback ? "Popular lately" : "Recommended";
  const cause = fallback ? "This is the answer while no item is known. " : "";
  return [
    notices(null, unknown.length ? [`This version does not know ${unknown.join(", ")}, and passed over that.`] : []),
    filteredResults(title, reply, adding, `${cause}Choose one to add it to the ${shape}.`),
  ];
}
