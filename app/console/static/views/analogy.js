// a is to b as c is to what? The two pairs are drawn as arrows.

import { keyMap } from "../charts/map.js";
import { analogyPlane } from "../charts/projection.js";
import { keyField } from "../lib/completion.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/page.js";
import { queryForm } from "../lib/query-form.js";
import { card, empty, neighborsLink, ranking } from "../lib/widgets.js";
import { composedNote, queryProblem, results, unitVectors } from "./exploring.js";

const RUNNERS_UP = 4;
const LINES = [
  { from: 0, to: 2, style: "guide" },
  { from: 1, to: 3, style: "guide" },
  { from: 0, to: 1, style: "arrow" },
  { from: 2, to: 3, style: "arrow" },
];

export async function analogyTab(page, { ref, titles }) {
  const { a, b, c } = page.query;
  const box = (name, label, placeholder) => keyField(titles, { name, label, placeholder, value: page.query[name] });
  const form = queryForm(
    page,
    "Solve",
    ...[box("a", "First key", "man"), h("span", "is to"), box("b", "Second key", "king"), h("span", "as")],
    ...[box("c", "Third key", "woman"), h("span", "is to …")],
  );
  if (!(a && b && c)) {
    page.curl.show({
      label: "Solve an analogy",
      path: ["models", ref, "analogy"],
      query: { a: "man", b: "king", c: "woman" },
    });
    return [
      form,
      empty(
        "Solve an analogy",
        "Fill in the three boxes. The step from the first key to the second is taken again from the third.",
      ),
    ];
  }
  page.title = `${a} : ${b} :: ${c}`;
  function respelt(key, unknown) {
    const query = Object.entries({ a, b, c }).map(([name, given]) => [name, given === unknown ? key : given]);
    return link(["models", page.name, "analogy"], Object.fromEntries(query));
  }
  return [form, results(await answer(page, ref, { a, b, c }).catch((error) => queryProblem(error, titles, respelt)))];
}

async function answer(page, ref, query) {
  const reply = await page.send({ label: "Solve the analogy", path: ["models", ref, "analogy"], query });
  if (!reply.results.length) return empty("No answer", "This version has no keys but these three. Train on more data.");
  const addressOf = (key) => neighborsLink(page.name, key);
  const keys = [...Object.values(query), ...reply.results.slice(0, 1 + RUNNERS_UP).map(({ key }) => key)];
  const points = analogyPlane(await unitVectors(page, ref, keys));
  const styles = ["given", "given", "given", "asked"];
  const labels = keys.map((key, at) => ({
    key,
    point: points[at],
    href: addressOf(key),
    title: key,
    style: styles[at] ?? "near",
  }));
  const caption =
    "Seen along the two directions in which the pairs differ, which flatters the fit: trust the scores. Small labels are the runners-up.";
  return [
    composedNote(reply),
    h(
      "div.explorer.short",
      card("Answers by cosine", ranking(reply.results, addressOf)),
      card(null, keyMap("The analogy as arrows", labels, LINES, 0.16), h("p.hint", caption)),
    ),
  ];
}
