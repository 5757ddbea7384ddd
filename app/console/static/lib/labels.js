// What the API's fields and values are called on the page. Whatever is not here is called by its own name.

import { ALGORITHMS, title } from "./format.js";

const FIELDS = {
  ...{
    model: "Model name",
    dim: "Dimensions",
    min_count: "Minimum count",
    negative: "Negatives",
    negatives: "Negatives of a batch",
  },
  ...{ sample: "Subsampling", ns_exponent: "Exponent of negatives", max_vocab: "Most keys", vectors: "Served vectors" },
  ...{ subwords: "Learn subwords", phrases: "Join phrases", fraction: "Share of the data", align: "Align" },
  ...{ table: "Read as", files: "Files of an archive", column: "Text column", key: "Key column", k: "Suggestions" },
  ...{ item: "Item column", group: "Session column", time: "Time column", weight: "Weight column" },
  ...{
    text: "Text column",
    features: "Columns to learn from",
    text_columns: "Columns to keep as text",
    where: "Only rows where",
  },
  ...{ gap_minutes: "Split at a gap of minutes", since: "Only after", until: "Hold out after" },
  ...{ top: "Frequent keys to look at", max_senses: "Most senses for a key", reader: "Say how the file is read" },
};

const VALUES = {
  algorithm: ALGORITHMS,
  loss: { negative: "Negative sampling", hierarchical: "Hierarchical softmax", softmax: "Full softmax" },
  tokenizer: { whitespace: "Split on spaces only" },
  table: { csv: "CSV", tsv: "TSV", jsonl: "JSON Lines", text: "Plain text" },
  markup: { html: "HTML" },
  format: {
    ...{ text: "Text: word2vec, GloVe or .vec", "word2vec-binary": "word2vec binary", fasttext: "fastText .bin" },
    ...{ csv: "CSV or another table", npz: "NumPy .npz", bundle: "Embedloom bundle", model2vec: "Model2Vec" },
  },
};

/** For fields that allow more than can be listed, the [value, label] pairs that people want. */
export const USUAL_CHOICES = {
  header: [[true, "Yes"], [false, "No"], ...[2, 3, 4, 5, 6, 7, 8, 9, 10].map((row) => [row, `In row ${row}`])],
  quote: [
    ['"', '"'],
    ["'", "'"],
    ["", "None"],
  ],
};

export const fieldLabel = (name) => FIELDS[name] ?? title(name);

export function valueLabel(name, value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return VALUES[name]?.[value] ?? title(String(value));
}
