// A version's scores beside their baselines, and the form that adds one.

import { dataKind } from "../forms/data-fields.js";
import { taskFields, usualTask } from "../forms/task-fields.js";
import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { jobForm } from "../lib/job-form.js";
import { badge, card, empty } from "../lib/widgets.js";

const BASELINES = {
  ...{ popularity: "The most popular items", cooccurrence: "Items seen together", bestsellers: "Recent bestsellers" },
  ...{ item_knn: "Item-kNN", majority: "The commonest label", bag_of_words: "Naive Bayes on words" },
  ...{ commonest_tag: "Each token's commonest tag", without_context: "Without senses" },
  ...{ bm25: "Keyword search (BM25)", hybrid: "This version with BM25" },
};
const QUESTIONS = { next_item: "the next item", cart: "a cart's missing item", later_purchases: "later purchases" };
const MEASURES = {
  recommendation: "hit rate",
  ...{
    analogy: "accuracy",
    classification: "accuracy",
    tagging: "entity F1",
    retrieval: "nDCG",
    next_item: "hit rate",
  },
  ...{ similarity: "Spearman's ρ", sentence_similarity: "Spearman's ρ", similarity_in_context: "Spearman's ρ" },
};
// Where a baseline has several figures, the first of these is the one that stands for its score.
const MAIN_FIGURES = ["score", "hit_rate", "ndcg"];
const NO_RIVAL = "hybrid"; // it uses the version itself

export function taskName({ kind, dataset }, detail) {
  return [h("bdi", dataset), h("small", [format.title(kind), detail].filter(Boolean).join(" · "))];
}

/** Newest first. */
export function scoreList(scores) {
  const isOutdated = (entry) =>
    entry !== scores.findLast(({ kind, dataset }) => kind === entry.kind && dataset === entry.dataset);
  return h(
    "div.scores",
    scores.toReversed().map((entry) => scoreEntry(entry, isOutdated(entry))),
  );
}

/** [name, score] of each simpler method. */
function baselinesOf({ baselines }) {
  const figure = (value) =>
    typeof value === "object" ? MAIN_FIGURES.map((name) => value?.[name]).find(Number.isFinite) : value;
  return Object.entries(baselines ?? {})
    .map(([name, value]) => [name, figure(value)])
    .filter(([, value]) => Number.isFinite(value));
}

/** The score of synonyms is their gain, and their baseline is not. */
const ownFigure = ({ task, score, ndcg }) => (task.synonyms ? ndcg : score);

/** How a score stands to its best baseline, as a badge. Nothing, if it has none. */
export function standing(entry) {
  const rivals = baselinesOf(entry).filter(([name]) => name !== NO_RIVAL);
  if (entry.score === null || !rivals.length) return null;
  const lead = ownFigure(entry) - Math.max(...rivals.map(([, value]) => value));
  const size = format.score(Math.abs(lead));
  if (size === format.score(0)) return badge("level with its best baseline");
  return badge(`${size} ${lead > 0 ? "above" : "below"} its best baseline`, lead > 0 ? "good" : "bad");
}

function scoreEntry(entry, isOutdated) {
  const { kind, dataset, score, coverage, covered, questions, task } = entry;
  const baselines = baselinesOf(entry);
  const most = baselines.length
    ? Math.min(1, 1.25 * Math.max(ownFigure(entry), ...baselines.map(([, value]) => value)))
    : 1;
  const bar = (style, label, value) =>
    h(
      style,
      h("span", label),
      h("span.bar", { "--share": Math.max(0, value / most) || 0 }),
      h("span.number", format.score(value)),
    );
  const figure = MEASURES[kind] && (task.k ? `${MEASURES[kind]} at ${task.k}` : MEASURES[kind]);
  const measure = [QUESTIONS[entry.question], figure].filter(Boolean).join(" · ");
  const asked =
    covered === questions
      ? `On all ${format.plural(questions, "question")}.`
      : `On the ${format.count(covered)} of ${format.plural(questions, "question")} that it covers (${format.percent(coverage)}).`;
  return h(
    "section.stack.tight",
    h("div.actions.apart", h("h3.name", taskName({ kind, dataset }, measure)), standing(entry)),
    h(
      "ul.bars",
      bar("li.own", task.synonyms ? "BM25 with the synonyms" : "This version", ownFigure(entry)),
      baselines.map(([name, value]) => bar("li", BASELINES[name] ?? format.title(name), value)),
    ),
    h(
      "p.hint",
      score === null ? "It covers too few questions: choose a test set whose keys the version has." : asked,
      entry.held_out && " They were held out, and put to a copy of this version that was trained without them.",
      Number.isFinite(entry.catalog_coverage) &&
        ` It suggested ${format.percent(entry.catalog_coverage)} of all items at least once.`,
      isOutdated && " It was scored again later, on other contents or with other settings.",
    ),
  );
}

export async function evaluateTab(page, { ref, version }) {
  page.curl.show({ label: "Read the scores", path: ["models", ref] });
  const advice =
    "Score this version on a test set, to tell it from the next one. Upload a file, or type a few lines of your own.";
  const scores = version.scores.length
    ? card(
        "Scores",
        scoreList(version.scores),
        h("p.hint", "Higher is better. A baseline is a simpler method, asked the same questions."),
      )
    : empty("No scores yet", advice);
  const kind = dataKind(version);
  const heldBack = version.datasets.filter(({ until }) => until).map(({ name }) => name);
  const blank = () => usualTask(kind, heldBack);
  function layout(editor, stored, footer) {
    const entry = (path) => taskFields(page, editor, stored, path);
    return card(
      "Score on a test set",
      editor.list("tasks", { entry, blank, least: 1, addition: "Add another test set" }),
      footer,
    );
  }
  const initial = () => ({ tasks: [page.query.task ? JSON.parse(page.query.task) : blank()] });
  const form = await jobForm(page, { kind: "evaluate", action: "Evaluate", fixed: { model: ref }, initial, layout });
  return h("div.columns", scores, form);
}
