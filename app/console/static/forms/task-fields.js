// The fields of an evaluation task, and the ways to a test set: choose one, upload one or type one.

import { VERBATIM } from "../lib/controls.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { readDraft, saveDraft } from "../lib/drafts.js";
import * as format from "../lib/format.js";
import { variantsOf } from "../lib/schema.js";
import { uploadButton, uploadFile } from "../lib/upload.js";
import { field, problem } from "../lib/widgets.js";

// What a line of each kind's test set holds and, for those that can be typed, lines for example.
const KINDS = {
  similarity: ["two words and a rating of how alike they are", "king queen 9\nriver lake 8\nking river 1"],
  analogy: ["four words: a is to b as c is to d", "man king woman queen\nparis france rome italy"],
  classification: ["a label, a tab and a text"],
  tagging: ["a token first and its tag last, as in CoNLL"],
  similarity_in_context: ["two words, their contexts and a rating, as in SCWS"],
  sentence_similarity: ["two texts and a rating of how alike they are"],
  retrieval: ["a text and the key that it should find, or a relevance judgement as in BEIR"],
  next_item: ["an event, or a basket of items"],
  recommendation: ["an event"],
};

/** The task that suits a kind of data. A log is its own test set, since its latest events can be held out. */
export function usualTask(dataKind, datasets) {
  if (dataKind === "events") return { kind: "recommendation", dataset: datasets?.at(-1) };
  return { kind: dataKind === "text" ? "similarity" : "retrieval" };
}

export function taskFields(page, editor, stored, path) {
  const { kind, dataset } = editor.get(path);
  const [holds, example] = KINDS[kind] ?? [];
  const kinds = variantsOf(editor.schemaAt(path)).map(({ properties }) => properties.kind.const);
  function choose({ name, sha256 }) {
    stored.datasets.set(name, sha256);
    editor.setAndDraw(`${path}.dataset`, name);
  }
  const typing = () => typingButton(kind, dataset, stored, choose);
  return [
    editor.field(`${path}.kind`, {
      label: "Task",
      choices: kinds.map((name) => [name, format.title(name)]),
      hint: holds && `Each line holds ${holds}.`,
      then: (chosen) => editor.setAndDraw(path, { kind: chosen, dataset: editor.get(`${path}.dataset`) }),
    }),
    editor.field(`${path}.dataset`, { label: "Test set", hint: null, then: () => editor.draw() }),
    h(
      "div.actions",
      uploadButton(page, "button.small", "Upload a test set", ([uploaded]) => choose(uploaded)),
      example && typing(),
    ),
    editor.section(path, "More about the task", editor.rest(path)),
  ];
}

/** The lines stay in the tab under their file's name, saved or not, since the server does not give a file back. */
function typingButton(kind, chosen, stored, onSaved) {
  const draftName = (name) => `lines of ${name}`;
  const isOurs = (name) =>
    stored.datasets.has(name) && readDraft(draftName(name))?.sha256 === stored.datasets.get(name);
  const opened = isOurs(chosen) ? chosen : `my-${kind}.txt`;

  function onclick() {
    const [holds, placeholder] = KINDS[kind];
    const draft = readDraft(draftName(opened));
    const oninput = () => saveDraft(draftName(opened), { ...draft, text: lines.value });
    const lines = h("textarea", { ...VERBATIM, rows: 8, required: true, placeholder, oninput }, draft?.text);
    const name = h("input", { ...VERBATIM, value: opened, required: true });
    async function attempt() {
      const file = new File([lines.value], name.value.trim());
      try {
        const dataset = await uploadFile(file, { replace: isOurs(file.name) || undefined });
        if (!dataset) return h("p.notice", "Nothing was saved. Choose another name.");
        saveDraft(draftName(file.name), { text: lines.value, sha256: dataset.sha256 });
        onSaved(dataset);
      } catch (error) {
        return problem(error);
      }
    }
    const advice = `Each holds ${holds}. Use words that your data has; the more lines, the surer the score.`;
    ask("Type a test set", [field("Lines", lines, advice), field("Save as", name)], "Save", { attempt });
  }
  return h("button.small", { type: "button", onclick }, isOurs(chosen) ? "Edit the lines" : "Type one");
}
