// What changed between two versions.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { queryForm, select } from "../lib/forms.js";
import { card, chip, chips, empty, figures, neighborsLink, problem, table } from "../lib/widgets.js";
import { taskName } from "./scores.js";
import { retrainingLink } from "./versions.js";

export async function diffTab(page, { model, version }) {
  if (model.versions.length < 2) {
    page.curl.show({ label: "Compare two versions", path: ["models", model.name, "diff"], query: { from: 1, to: 2 } });
    const train = h("a.button.primary", { href: retrainingLink(version) }, "Train a new version");
    return empty("There is only one version", "With a second, you can see here which keys and scores changed.", train);
  }
  // By default: from what is live to the version shown or, if that is the live one, to the newest other.
  const newestBut = (number) => model.versions.findLast((other) => other !== number);
  const live = model.live ?? newestBut(version.version);
  const pair = version.version !== live ? [live, version.version] : [live, newestBut(live)].sort((a, b) => a - b);
  const { from = pair[0], to = pair[1] } = page.query;
  const options = model.versions.map((number) => [number, `Version ${number}`]);
  const picker = (name, chosen) => h("label", format.title(name), select({ id: name, name }, options, chosen));
  const call = { label: "Compare the versions", path: ["models", model.name, "diff"], query: { from, to } };
  return [
    queryForm(page, "Compare", picker("from", from), picker("to", to)),
    await page.send(call).then(changes, problem),
  ];
}

function changes(diff) {
  const keyOf = (version) => (key) => chip(key, neighborsLink(`${diff.model}@${version}`, key));
  const neighbors = (keys, others, version) =>
    chips(keys.map((key) => (others.includes(key) ? keyOf(version)(key) : h("strong", keyOf(version)(key)))));
  const moved = [
    ["Key", ({ key }) => h("a.name", { href: neighborsLink(`${diff.model}@${diff.to}`, key) }, h("bdi", key))],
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
    ["Test set", taskName],
    ["Questions", ({ questions }) => format.count(questions), "number"],
    [`Version ${from}`, ({ before }) => format.score(before), "number"],
    [`Version ${to}`, ({ after }) => format.score(after), "number"],
    ["Change", change, "number"],
  ];
  return table(columns, scores);
}
