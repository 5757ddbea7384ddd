// What changed between two versions.

import { retrainingButtons } from "../forms/retraining.js";
import { select } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { go, link } from "../lib/page.js";
import { keyName } from "../lib/titles.js";
import { card, chips, empty, figures, keyChip, neighborsLink, notices, problem, table } from "../lib/widgets.js";
import { taskName } from "./scores.js";

/** The ref that a comparison leads to: the one in the address or, in place of the live version, the newest. */
export function versionToCompare({ name: ref, query }, { name, live, latest }) {
  if (query.to) return `${name}@${query.to}`;
  return !query.from && [name, `${name}@live`, `${name}@${live}`].includes(ref) ? `${name}@${latest}` : ref;
}

export async function diffTab(page, { model, version }) {
  if (model.versions.length < 2) {
    page.curl.show({ label: "Compare two versions", path: ["models", model.name, "diff"], query: { from: 1, to: 2 } });
    const train = retrainingButtons(version, "a.button.primary");
    return empty("There is only one version", "With a second, you can see here which keys and scores changed.", train);
  }
  const to = version.version;
  const before = model.versions.findLast((number) => number < to) ?? model.versions.find((number) => number > to);
  const pair = { from: Number(page.query.from) || (model.live && model.live !== to ? model.live : before), to };
  const numbers = model.versions.map((number) => [number, format.version(model, number)]);
  const choose = (end) => (number) => {
    const { from, to } = { ...pair, [end]: number };
    go(link(["models", `${model.name}@${to}`, "diff"], { from }));
  };
  const picker = (end) => h("label", format.title(end), select({ id: end }, numbers, pair[end], choose(end)));
  const call = { label: "Compare the versions", path: ["models", model.name, "diff"], query: pair };
  return [h("div.query", picker("from"), picker("to")), await page.send(call).then(changes, problem)];
}

function changes(diff) {
  const keyOf = (version) => (key) => keyChip(key, neighborsLink(`${diff.model}@${version}`, key));
  const neighbors = (keys, others, version) =>
    chips(keys.map((key) => (others.includes(key) ? keyOf(version)(key) : h("strong", keyOf(version)(key)))));
  const moved = [
    ["Key", ({ key }) => h("a.name", { href: neighborsLink(`${diff.model}@${diff.to}`, key) }, keyName(key))],
    ["Shift", ({ shift }) => format.score(shift), "number"],
    [`Neighbours in version ${diff.from}`, ({ before, after }) => neighbors(before, after, diff.from), "prose"],
    [`Neighbours in version ${diff.to}`, ({ before, after }) => neighbors(after, before, diff.to), "prose"],
  ];
  const keyList = (title, { count, keys }, version) =>
    card(
      title,
      count
        ? chips(
            keys.map(keyOf(version)),
            count > keys.length && h("small", `and ${format.count(count - keys.length)} more`),
          )
        : h("p.hint", "None."),
    );
  return [
    card(
      null,
      figures([
        ["Neighbours kept", format.percent(diff.neighbor_overlap)],
        ["Keys kept", format.percent(diff.vocabulary_overlap)],
        ["Keys added", format.count(diff.added.count)],
        ["Keys removed", format.count(diff.removed.count)],
      ]),
    ),
    notices(
      `What callers of version ${diff.from} would lose`,
      diff.lost.map(({ message }) => message),
    ),
    card("Scores, on the questions that both cover", scoreChanges(diff)),
    h("div.columns.even", keyList("Added", diff.added, diff.to), keyList("Removed", diff.removed, diff.from)),
    diff.moved.length > 0 &&
      card(
        "Keys that moved most",
        h("p.hint", "Coloured neighbours are in only one of the two versions."),
        table(moved, diff.moved),
      ),
  ];
}

function scoreChanges({ scores, from, to }) {
  if (!scores.length)
    return h("p.hint", "Evaluate both versions on the same test set, under Scores, to compare them here.");
  function change({ before, after }) {
    if (before === null || after === null) return format.score(null);
    const size = format.score(Math.abs(after - before));
    return size === format.score(0)
      ? size
      : h(after > before ? "strong.good" : "strong.bad", (after > before ? "+" : "−") + size);
  }
  const columns = [
    ["Test set", (score) => taskName(score)],
    ["Questions", ({ questions }) => format.count(questions), "number"],
    [`Version ${from}`, ({ before }) => format.score(before), "number"],
    [`Version ${to}`, ({ after }) => format.score(after), "number"],
    ["Change", change, "number"],
  ];
  return table(columns, scores);
}
