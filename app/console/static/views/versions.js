// A model's versions with their scores; promoting and rolling back.

import { changeButton, promoteButton, promotion } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, table } from "../lib/widgets.js";
import { taskName } from "./scores.js";

const CAUSES = { job: "Promoted by its job", request: "Promoted", rollback: "Rolled back" };

export async function versionsTab(page, { model, version: shown }) {
  const alias = ["models", model.name, "aliases", "live"];
  const [versions, history] = await Promise.all([
    page.list({ label: "List the versions", path: ["models", model.name, "versions"] }),
    page.send({ path: [...alias, "history"], query: { limit: 10 } }),
  ]);
  const candidate = model.versions.findLast((number) => number !== model.live);
  if (candidate) page.curl.show(promotion(model, candidate));

  const rollback = {
    label: "Roll back",
    method: "POST",
    path: [...alias, "rollback"],
    body: { expected_version: model.live },
  };
  const hasMoved = history.data.some(({ previous }) => previous !== null);
  if (hasMoved) page.curl.show(rollback);
  const effect = `Queries to ${model.name} will be answered by the version that was live before.`;
  const actions = h(
    "div.actions",
    hasMoved && changeButton("button", "Roll back", { question: "Undo the last promotion?", effect, call: rollback }),
    h("a.button", { href: retrainingLink(shown) }, "Train a new version"),
  );
  const moves = [
    ["Live version", ({ version }) => (version ? `Version ${version}` : "None")],
    ["How", ({ cause, version }) => (version ? CAUSES[cause] : "Removed")],
    ["When", (move) => format.moment(move.moved_at), "number"],
  ];
  return [
    card(
      null,
      h("div.actions.apart", h("h2", format.plural(versions.length, "version")), actions),
      versionTable(model, versions.toReversed()),
    ),
    history.data.length > 0 && card("What was live", table(moves, history.data)),
  ];
}

export function retrainingLink({ model, datasets, reader }) {
  if (!reader || datasets.length !== 1) return link(["datasets"], { model });
  return link(["datasets", datasets[0].name, "train"], { model, reader: JSON.stringify(reader) });
}

function versionTable(model, versions) {
  const taskOf = ({ kind, dataset }) => `${kind} ${dataset}`;
  const tasks = new Map(versions.flatMap(({ scores }) => scores).map((score) => [taskOf(score), score]));
  const address = (version, tab, query) => link(["models", `${model.name}@${version}`, tab], query);
  const scoreCell = (task) => (row) => {
    const found = row.scores.findLast((score) => taskOf(score) === task);
    if (!found) return h("a", { href: address(row.version, "evaluate") }, "Evaluate");
    return [h("strong", format.score(found.score)), h("small", `${format.percent(found.coverage)} covered`)];
  };
  const name = ({ version, aliases, created_at }) => [
    h("a.name", { href: address(version, "details") }, `Version ${version}`),
    aliases.map((alias) => [" ", badge(alias, alias === "live" && "good")]),
    h("small", format.moment(created_at)),
  ];
  const changes = ({ version }) =>
    version !== model.live &&
    h(
      "div.actions.end",
      model.live && h("a.button.small", { href: address(version, "diff") }, "Compare"),
      promoteButton("button.small", model, version),
    );
  const scoreColumns = [...tasks].map(([task, score]) => [taskName(score), scoreCell(task), "number"]);
  const columns = [
    ["Version", name],
    ["Made by", (row) => [format.method(row), h("small", format.plural(row.dim, "dimension"))]],
    ["Keys", ({ size }) => format.count(size), "number"],
    ...(tasks.size ? scoreColumns : [["Score", scoreCell(null), "number"]]),
    [h("span.unseen", "Actions"), changes, "end"],
  ];
  return table(columns, versions);
}
