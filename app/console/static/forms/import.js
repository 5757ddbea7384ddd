// The form that makes a version of another tool's vectors.

import { h } from "../lib/dom.js";
import { jobForm } from "../lib/job-form.js";
import { card } from "../lib/widgets.js";
import { usualTask } from "./task-fields.js";
import { modelField, modelNameFor, promotionFields, testSetFields } from "./version-fields.js";

const FORMATS = {
  text: /\.(txt|vec)\b/i,
  "word2vec-binary": /\.bin\b/i,
  csv: /\.(csv|tsv|jsonl|xlsx?)\b/i,
  parquet: /\.parquet$/i,
  npz: /\.npz$/i,
};

export function importForm(page, dataset) {
  const format = Object.keys(FORMATS).find((name) => FORMATS[name].test(dataset));
  function layout(editor, stored, footer) {
    const version = [
      modelField(editor, stored),
      editor.field("align"),
      testSetFields(page, editor, stored, () => usualTask("text")),
      promotionFields(editor),
    ];
    const file = [
      editor.field("dataset", { label: "File" }),
      editor.field("format", { hint: null }),
      editor.field("skip_bad_rows"),
      editor.section("", "More about the file", editor.rest("")),
    ];
    return h("div.columns", card("Another tool's vectors", file), card("Model", version, footer));
  }
  const initial = ({ models }) => ({ model: modelNameFor(dataset ?? "", models), dataset, format, promote: {} });
  return jobForm(page, { kind: "import", action: "Start the import", initial, layout });
}
