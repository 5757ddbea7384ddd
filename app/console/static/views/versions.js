// A model's versions with their scores; promoting and rolling back.

import { retrainingButtons } from "../forms/retraining.js";
import { promoteButton, promotion, rollback, rollbackButton } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link } from "../lib/page.js";
import { badge, card, table } from "../lib/widgets.js";
import { standing, taskName } from "./scores.js";

const CAUSES = { job: "Promoted by its job", request: "Promoted", rollback: "Rolled back" };
const MOVES_SHOWN = 10;
const SCORE_COLUMNS = 4;

export async function versionsTab(page, { model, version: shown }) {
  const [versions, history] = await Promise.all([
    page.list({ label: "List the versions", path: ["models", model.name, "versions"] }),
    page.list({ path: ["models", model.name, "aliases", "live", "history"] }),
  ]);
  const candidate = model.versions.findLast((number) => number !== model.live);
  if (candidate) page.curl.show(promotion(model, candidate));
  const target = rollbackTarget(history);
  const canRollBack = model.versions.includes(target);
  if (canRollBack) page.curl.show(rollback(model));
  const actions = h("div.actions", canRollBack && rollbackButton(model, target), retrainingButtons(shown));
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
    history.length > 0 && card("What was live", table(moves, history.slice(0, MOVES_SHOWN))),
  ];
}

/** What was live before the latest move that no rollback has undone. The history is newest first. */
function rollbackTarget(history) {
  let undone = 0;
  return history.find(({ cause }) => (cause === "rollback" ? (undone++, false) : undone-- === 0))?.previous;
}

/** A column holds the scores of one fingerprint: the same task, on the same bytes. */
function versionTable(model, versions) {
  const scores = versions.flatMap((version) => version.scores.toReversed()).filter(({ held_out }) => !held_out);
  const ownScore = (row) => row.scores.find(({ held_out }) => held_out);
  const hasOwn = versions.some(ownScore);
  // Each version holds out data of its own, so only its lead over the baselines stands beside the others'.
  const ownColumn = [
    "On its own held-out data",
    (row) => (ownScore(row) && standing(ownScore(row))) ?? format.score(null),
  ];
  const tests = [...Map.groupBy(scores, ({ fingerprint }) => fingerprint).values()].map(([newest]) => newest);
  const shown = tests.slice(0, SCORE_COLUMNS);
  const hasTwin = (test) =>
    shown.some((other) => other !== test && other.dataset === test.dataset && other.kind === test.kind);
  const address = (version, tab, query) => link(["models", `${model.name}@${version}`, tab], query);
  const scoreCell = (test) => (row) => {
    const found = row.scores.find(({ fingerprint }) => fingerprint === test?.fingerprint);
    if (found)
      return [h("strong", format.score(found.score_on_all)), h("small", `${format.percent(found.coverage)} covered`)];
    if (test && hasTwin(test)) return format.score(null); // those bytes may be gone
    return h("a", { href: address(row.version, "evaluate", { task: test && JSON.stringify(test.task) }) }, "Evaluate");
  };
  const name = ({ version, aliases, created_at }) => [
    h("a.name", { href: address(version, "details") }, `Version ${version}`),
    aliases.map((alias) => [" ", badge(alias, alias === "live" && "good")]),
    h("small", format.moment(created_at)),
  ];
  const changes = (row) =>
    row.version !== model.live &&
    h(
      "div.actions.end",
      model.live && h("a.button.small", { href: address(row.version, "diff") }, "Compare"),
      promoteButton("button.small", model, row),
    );
  const scoreColumn = (test) => [
    taskName(test, hasTwin(test) && format.plural(test.questions, "question")),
    scoreCell(test),
    "number",
  ];
  const columns = [
    ["Version", name],
    ["Made by", (row) => [format.method(row), h("small", format.plural(row.dim, "dimension"))]],
    ["Keys", ({ size }) => format.count(size), "number"],
    ...(hasOwn ? [ownColumn] : []),
    ...(shown.length || hasOwn ? shown.map(scoreColumn) : [["Score", scoreCell(null), "number"]]),
    [h("span.unseen", "Actions"), changes, "end"],
  ];
  const notes = [
    shown.length > 0 && "These scores are on every question, covered or not, so those in one column can be compared.",
    shown.some(hasTwin) && " Columns of one name differ in the file's contents or the task's settings, and cannot be.",
    tests.length > shown.length && " Older test sets are under each version's Scores.",
  ];
  return [table(columns, versions), notes[0] && h("p.hint", notes)];
}
