// What a reader makes of the head of a file, kept in step with the form's fields.

import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { markFields, unmark } from "../lib/marking.js";
import { chip, chips, notices, problem } from "../lib/widgets.js";

const LINES = 5;
const TOKENS_OF_A_LINE = 24;
const TYPING_MILLISECONDS = 350;
const FILE_FIELDS = ["encoding", "table", "header", "delimiter", "quote", "sheet", "files"];
const previewsOf = new WeakMap(); // page -> call -> reply: each costs the server a process

/** The part of a reader that says what the file is. */
export const fileFields = (reader = {}) =>
  Object.fromEntries(Object.entries(reader).filter(([name]) => FILE_FIELDS.includes(name)));

/** Resolves to the preview, or to { error }. */
export function previewOf(page, dataset, reader, label) {
  const call = { label, method: "POST", path: ["datasets", dataset, "preview"], body: { reader } };
  if (!previewsOf.has(page)) previewsOf.set(page, new Map());
  const [known, key] = [previewsOf.get(page), JSON.stringify([dataset, reader])];
  if (label) page.curl.show(call);
  if (!known.has(key))
    known.set(
      key,
      page.send(call).catch((error) => (known.delete(key), { error })),
    );
  return known.get(key);
}

export const holdsVectors = ({ hint }) => Boolean(hint?.includes("seems to be vectors"));

export class Preview {
  element = h("div.stack.preview");
  #wanted = null;
  #marked = [];

  /** `part` is the path of the fields that say how the file is read. */
  constructor(page, part) {
    Object.assign(this, { page, part });
  }

  /** For when the file may have other bytes. The next `follow` looks again. */
  forget(editor) {
    this.#wanted = null;
    previewsOf.delete(this.page);
    editor.columns.delete(this.part);
  }

  /** `lacking` says what has still to be chosen before there can be tokens. `onColumns` gets a table's columns. */
  follow(editor, { dataset, reader, lacking, isTable, onColumns }) {
    const wanted = JSON.stringify([dataset, reader, lacking]);
    if (wanted === this.#wanted) return;
    const isTyping = this.#wanted && document.activeElement.matches("input:not([type=radio], [type=checkbox])");
    this.#wanted = wanted;
    if (!dataset) return fill(this.element, h("p.notice", "Choose a dataset, or upload one."));
    if (!this.element.hasChildNodes()) fill(this.element, h("p.hint", "Reading the first lines…"));
    this.element.ariaBusy = "true";
    const asked = structuredClone(reader);
    const refresh = async () => {
      if (wanted !== this.#wanted) return;
      // With a column, a file is read as a table whatever its name.
      const bare = async () => {
        const plain = await previewOf(this.page, dataset, fileFields(asked));
        return plain.columns || !isTable ? plain : previewOf(this.page, dataset, { ...fileFields(asked), column: 1 });
      };
      const preview = await (lacking ? bare() : previewOf(this.page, dataset, asked, `Preview ${dataset}`));
      // A wrong column is put right with the list of columns, so that is needed after an error too.
      const { columns } = preview.error?.status === 422 ? await bare() : preview;
      if (wanted !== this.#wanted) return;
      editor.setColumns(this.part, columns ?? undefined);
      this.element.classList.toggle("of-table", Boolean(columns));
      onColumns?.(columns);
      if (wanted === this.#wanted) this.#show(editor, preview, columns && lacking);
    };
    setTimeout(refresh, isTyping ? TYPING_MILLISECONDS : 0);
  }

  #show(editor, preview, lacking) {
    const { error, hint, columns, reader: suggested } = preview;
    const lacksColumn = columns && hint?.includes("`column`");
    const complaint = error ?? (hint && !lacksColumn && { message: hint });
    this.#marked.forEach(unmark);
    this.#marked = complaint ? markFields(editor, complaint, this.part) : [];
    this.element.ariaBusy = "false";
    if (error) return fill(this.element, problem(error));
    if (holdsVectors(preview))
      return fill(this.element, notices(null, ["This file holds vectors. Import them instead."]));
    const adopt = () => editor.setAndDraw(this.part, { ...editor.get(this.part), ...fileFields(suggested) });
    const canAdopt = complaint && !columns && Object.keys(fileFields(suggested)).length > 0;
    const advice =
      lacking ?? (lacksColumn && "This file is a table. Choose its text column, or say that it holds something else.");
    fill(
      this.element,
      complaint && notices(null, [hint]),
      canAdopt && h("div.actions", h("button.small", { type: "button", onclick: adopt }, "Read it so")),
      !complaint && advice && h("p.notice", advice),
      !advice && !(complaint && !preview.lines.length) && tokens(preview),
    );
  }
}

function tokens({ columns, notices: messages, reader, lines, pairs, frequent, tokens }) {
  if (!lines.length) return h("p.notice", "The start of this file has no tokens. Try another tokenizer or encoding.");
  const line = (keys, at) =>
    h(
      "li.chips",
      keys.slice(0, TOKENS_OF_A_LINE).map((key) => chip(key)),
      keys.length > TOKENS_OF_A_LINE && "…",
      pairs && ["→", h("strong", chip(pairs[at].key))],
    );
  return [
    notices(null, messages),
    h("h3", "First lines"),
    h("ol.lines", lines.slice(0, LINES).map(line)),
    h("h3", pairs ? "Most frequent keys" : `Most frequent of the first ${format.plural(tokens, "token")}`),
    chips(frequent.slice(0, 20).map(({ key, count }) => chip(key, null, format.count(count)))),
    columns && h("p.hint", `Read as ${format.layout(reader)}.`),
  ];
}
