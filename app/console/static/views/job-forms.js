// The forms that make a model from a dataset: train, sweep and import.

import { h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { checkbox, disclosure, jobForm, numberField, row, selectField, textField } from "../lib/forms.js";
import { taskFields } from "./task-fields.js";

const ALGORITHMS = Object.entries(format.ALGORITHMS);
const LOSSES = [
  ["negative", "Negative sampling"],
  ["hierarchical", "Hierarchical softmax"],
  ["softmax", "Full softmax"],
];
const AUTO = ["", "auto"];
// A setting's name and label, its input's attributes, and the values that a sweep starts with.
const NUMBERS = [
  ["dim", "Dimensions", {}, "64, 128"],
  ["window", "Window", {}, "2, 5"],
  ["epochs", "Epochs"],
  ["min_count", "Minimum count"],
  ["negative", "Negatives"],
  ["sample", "Subsampling", { min: 0, step: "any" }],
  ["learning_rate", "Learning rate", { min: 0, step: "any" }],
];
const FORMATS = [
  ["text", "Text: word2vec, GloVe or .vec", /\.(txt|vec)\b/i],
  ["word2vec-binary", "word2vec binary", /\.bin\b/i],
  ["fasttext", "fastText .bin"],
  ["parquet", "Parquet", /\.parquet$/i],
  ["npz", "NumPy .npz", /\.npz$/i],
  ["bundle", "Embedloom bundle", /\.zip\b/i],
];

export function trainForm(page, testSets, reader) {
  const numbers = NUMBERS.map(([name, label, attributes]) => numberField(label, `params.${name}`, attributes));
  const bodyOf = ({ task, ...values }) => ({ ...training(page, values, reader), evaluate: task?.dataset && [task] });
  return jobForm(
    page,
    "train",
    "Start training",
    bodyOf,
    h("h2", "Train a model"),
    modelField(page),
    selectField("Algorithm", "params.algorithm", [AUTO, ...ALGORITHMS]),
    row(numbers.slice(0, 2)),
    row(numbers.slice(2, 4)),
    disclosure(
      "More settings",
      selectField("Loss", "params.loss", [AUTO, ...LOSSES]),
      row(numbers.slice(4), numberField("Seed", "params.seed", { min: 0 })),
      checkbox("Learn subwords, so that unknown words get vectors", "params.subwords"),
    ),
    disclosure("Score it on a test set", taskFields(testSets, false)),
    promoteField(),
  );
}

export function sweepForm(page, testSets, reader) {
  const list = (name, label, value) => textField(label, `grid.${name}`, { value, placeholder: "auto" });
  const lists = [
    ...NUMBERS.map(([name, label, , values]) => list(name, label, values)),
    list("fraction", "Share of the data"),
  ];
  function bodyOf({ task, grid = {}, algorithms, ...values }) {
    const numbers = (text) =>
      text
        .split(/[\s,;]+/)
        .filter(Boolean)
        .map((word) => (isFinite(word) ? Number(word) : word));
    const choices = Object.entries(grid).map(([name, text]) => [name, numbers(text)]);
    const algorithm = algorithms && Object.keys(algorithms);
    return {
      train: training(page, values, reader),
      grid: { algorithm, ...Object.fromEntries(choices) },
      objective: task,
    };
  }
  return jobForm(
    page,
    "sweep",
    "Start the sweep",
    bodyOf,
    h("h2", "Find the best settings"),
    h(
      "p.hint",
      "List the values to try, with commas between them. Every combination is trained and scored, and the best becomes a version.",
    ),
    modelField(page),
    h(
      "div.actions",
      { role: "group", "aria-label": "Algorithms" },
      ALGORITHMS.map(([name, label], at) => checkbox(label, `algorithms.${name}`, at === 0)),
    ),
    row(lists.slice(0, 2)),
    row(lists.slice(2, 4)),
    disclosure("More settings", row(lists.slice(4))),
    taskFields(testSets, true),
    promoteField(),
  );
}

export function importForm(page) {
  const [likely] = FORMATS.find(([, , extension]) => extension?.test(page.name)) ?? [];
  return jobForm(
    page,
    "import",
    "Start the import",
    (values) => ({ dataset: page.name, ...values }),
    h("h2", "Make a model of another tool's vectors"),
    modelField(page),
    selectField("Format", "format", FORMATS, likely),
    promoteField(),
  );
}

function training(page, values, reader) {
  return { ...values, datasets: [page.name], reader: Object.keys(reader()).length ? reader() : undefined };
}

function modelField(page) {
  const value = page.query.model ?? (page.name.match(/[A-Za-z0-9][\w-]{0,99}/)?.[0] || "model");
  const rule = { pattern: "[A-Za-z0-9][\\w.\\-]{0,99}", title: "Letters, digits, dots, hyphens and underscores" };
  return textField("Model name", "model", { value, required: true, ...rule }, "A name that exists gets a new version.");
}

function promoteField() {
  return checkbox("Make it live when it is done. A first version always is.", "promote");
}
