// The forms that train: one version, or a sweep of settings.

import { h } from "../lib/dom.js";
import { below } from "../lib/editor.js";
import { ALGORITHMS } from "../lib/format.js";
import { draftOf, jobForm } from "../lib/job-form.js";
import { objectOf, settingsOf } from "../lib/schema.js";
import { card, row } from "../lib/widgets.js";
import { DataFields, dataKind } from "./data-fields.js";
import { requestAfter } from "./retraining.js";
import { taskFields, usualTask } from "./task-fields.js";
import { modelField, modelNameFor, promotionFields, testSetFields } from "./version-fields.js";

const AUTO = { hint: null, blank: "Auto", placeholder: "auto" };

export function trainForm(page, dataset) {
  const data = new DataFields(page, "");
  function layout(editor, stored, footer) {
    const reading = data.card(editor, stored);
    const [algorithm, numbers] = usualSettings(editor, "params", editor.body);
    const usual = [
      modelField(editor, stored),
      row(algorithm, numbers[0]),
      row(numbers.slice(1)),
      originFields(editor, ""),
    ];
    const blank = () => usualTask(dataKind(editor.body), editor.body.datasets);
    const outcome = [testSetFields(page, editor, stored, blank), promotionFields(editor)];
    const others = editor.section("params", "More settings", editor.rest("params"), editor.rest(""));
    return h("div.columns", reading, card("Model", usual, others, h("hr"), outcome, footer));
  }
  return jobForm(page, {
    kind: "train",
    action: "Start training",
    initial: (stored) => draftOf(page, "sweep")?.train ?? firstRequest(page, dataset, stored),
    layout,
    onChange: (editor) => data.follow(editor),
  });
}

export function sweepForm(page, dataset) {
  const data = new DataFields(page, "train");
  let drawnKind = null;
  function layout(editor, stored, footer) {
    const { train, objective } = editor.body;
    // What was only suggested for one kind of data does not suit the next.
    if (drawnKind && drawnKind !== dataKind(train)) {
      if (!objective?.dataset) editor.set("objective", usualObjective(train));
      if (!Array.isArray(editor.body.grid)) editor.set("grid.window", undefined);
    }
    drawnKind = dataKind(train);
    editor.place("train.sha256");
    editor.omit("train.params"); // a list of one value does the same
    const reading = data.card(editor, stored);
    const hasLists = !Array.isArray(editor.body.grid);
    const [algorithms, numbers] = hasLists ? usualSettings(editor, "grid", editor.body.train) : [];
    const usual = [
      h("p.hint", "List values with commas between them. Every combination is tried, and the best becomes a version."),
      modelField(editor, stored, "train"),
      hasLists ? [algorithms, row(numbers.slice(0, 2)), row(numbers.slice(2))] : editor.field("grid"),
      hasLists && editor.section("grid", "More settings to vary", editor.rest("grid")),
    ];
    const blank = () => usualTask(dataKind(train), train.datasets);
    const outcome = [objectiveFields(page, editor, stored, blank), promotionFields(editor, "train")];
    const others = editor.section(
      "",
      "More about the sweep",
      originFields(editor, "train"),
      testSetFields(page, editor, stored, blank, "train"),
      editor.rest("train"),
      editor.rest(""),
    );
    return h("div.columns", reading, card("Settings to try", usual, h("hr"), outcome, others, footer));
  }
  async function initial(stored) {
    const { params = {}, ...train } = draftOf(page, "train") ?? (await firstRequest(page, dataset, stored));
    const typed = Object.fromEntries(Object.entries(params).map(([name, value]) => [name, [value]]));
    const grid = { dim: [64, 128], window: dataKind(train) === "text" ? [2, 5] : undefined, ...typed };
    return { train, grid, objective: train.evaluate?.shift() ?? usualObjective(train) };
  }
  const onChange = (editor) => data.follow(editor);
  return jobForm(page, { kind: "sweep", action: "Start the sweep", initial, layout, onChange, adapt: withLists });
}

const holdsOut = (train) => ["events", "pairs"].includes(dataKind(train));
const usualObjective = (train) => (holdsOut(train) ? undefined : usualTask(dataKind(train)));

function objectiveFields(page, editor, stored, blank) {
  const { train, objective } = editor.body;
  editor.place("objective");
  const button = (text, task) =>
    h("button.small", { type: "button", onclick: () => editor.setAndDraw("objective", task()) }, text);
  if (objective) {
    const without =
      holdsOut(train) &&
      h(
        "div.actions",
        button("Rank by held-out data instead", () => undefined),
      );
    return [taskFields(page, editor, stored, "objective"), without];
  }
  const ranking = train.evaluate?.length ? "the first test set below" : "data that they hold out";
  return [h("p.hint", `Trials are ranked by ${ranking}.`), h("div.actions", button("Rank by a test set", blank))];
}

/** The algorithm's field, and those of the commonest numbers. What does not apply to it is left out of the form. */
function usualSettings(editor, part, request) {
  const chosen = editor.get(`${part}.algorithm`) ?? (dataKind(request) === "text" ? "skipgram" : "two-tower");
  const applying = settingsOf([chosen].flat());
  const names = Object.keys(objectOf(editor.schemaAt(part)).properties);
  const isIdle = (name) => name !== "fraction" && !applying.has(name);
  editor.omit(...names.filter(isIdle).map((name) => `${part}.${name}`));
  const suits = (name) => dataKind(request) === "events" || (name === "two-tower") !== (dataKind(request) === "text");
  const choices = Object.entries(ALGORITHMS).filter(([name]) => suits(name));
  const numbers = ["dim", "window", "epochs", "min_count"].filter((name) => !isIdle(name));
  return [
    editor.field(`${part}.algorithm`, { ...AUTO, choices, then: () => editor.draw() }),
    numbers.map((name) => editor.field(`${part}.${name}`, AUTO)),
  ];
}

async function firstRequest(page, dataset, { models }) {
  const blank = { model: modelNameFor(dataset ?? "", models), datasets: [dataset ?? null], promote: {} };
  return (await requestAfter(page)) ?? blank;
}

/** Open from the start if the job builds on a version, since all else depends on that. */
function originFields(editor, part) {
  const paths = ["continue_from", "start_from"].map((name) => below(part, name));
  const fields = paths.map((path) => editor.field(path, { blank: "No version" }));
  return paths.some((path) => editor.get(path)) ? fields : editor.section(part, "Build on a version", ...fields);
}

/** The API leaves a grid's names open. They are those of `params`, each with a list of values. */
function withLists(schema, body) {
  if (Array.isArray(body.grid)) return schema;
  const { properties: params } = objectOf(objectOf(schema.properties.train).properties.params);
  const settings = Object.entries({ ...params, fraction: { type: "number", description: "From 0 to 1." } });
  const lists = settings.map(([name, items]) => [name, { type: "array", items, description: items.description }]);
  return { ...schema, properties: { ...schema.properties, grid: { properties: Object.fromEntries(lists) } } };
}
