// The fields of an evaluation task, which read as { task: { kind, dataset } }.

import { ask } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { field, select, textField } from "../lib/forms.js";
import { uploader } from "../lib/upload.js";

// What a row of each kind's test set holds, and rows for example.
const KINDS = {
  similarity: ["two words and a rating of how alike they are", "king queen 9\nriver lake 8\nking river 1"],
  analogy: ["four words: a is to b as c is to d", "man king woman queen\nparis france rome italy"],
  classification: ["a label, a tab and a text"],
  tagging: ["a token first and its tag last, as in CoNLL"],
  similarity_in_context: ["two words, their contexts and a rating, as in SCWS"],
  next_item: ["an event, or a basket of items"],
};

export function taskFields(names, required) {
  const kind = select(
    { name: "task.kind" },
    Object.keys(KINDS).map((name) => [name, format.title(name)]),
  );
  const dataset = select({ name: "task.dataset", required }, [
    ["", names.length ? "Choose…" : "Upload or type one"],
    ...names,
  ]);
  const rows = h("span");
  const { button, status, start } = uploader("button.small", "Upload a test set", (name) => {
    if (![...dataset.options].some((option) => option.value === name))
      dataset.append(h("option", { value: name }, name));
    dataset.value = name;
    dataset.dispatchEvent(new Event("input", { bubbles: true }));
  });
  const typing = h("button.small", { type: "button", onclick: () => typeTestSet(kind.value, start) }, "Type one");
  kind.onchange = () => {
    const [holds, example] = KINDS[kind.value];
    fill(rows, `Each line holds ${holds}.`);
    typing.hidden = !example;
  };
  kind.onchange();
  return [field("Task", kind, rows), field("Test set", dataset), h("div.actions", button, typing), status];
}

async function typeTestSet(kind, upload) {
  const [holds, placeholder] = KINDS[kind];
  const text = h("textarea", { rows: 8, required: true, placeholder, autocapitalize: "off", spellcheck: "false" });
  const name = textField("Save as", null, { value: `my-${kind}.txt`, required: true });
  const content = [
    field("Lines", text, `Each holds ${holds}. Use words that your data has; the more lines, the surer the score.`),
    name,
  ];
  if (await ask("Type a test set", content, "Save")) upload(new File([text.value], name.querySelector("input").value));
}
