// The half of a training form that says what the data is, with a preview of each file.

import { h } from "../lib/dom.js";
import { below } from "../lib/editor.js";
import { objectOf } from "../lib/schema.js";
import { uploadButton } from "../lib/upload.js";
import { card, choices, row } from "../lib/widgets.js";
import { Preview, fileFields } from "./preview.js";

const BARE = { hint: null };
const KINDS = [
  ["text", "Text", "Learn what words mean"],
  ["events", "Events", "Recommend from clicks or orders"],
  ["documents", "Documents", "Search them by meaning"],
  ["pairs", "Pairs", "Learn from texts and their keys"],
];
// Columns that are chosen unasked if they have such a name. An earlier pattern wins.
const LIKELY_COLUMNS = {
  events: {
    item: [/^(item|product|article|movie|track|stock)[ _.-]?(id|code|no)$|^sku$/i, /^(item|product)$/i],
    group: [/^(session|order|invoice|basket|cart)[ _.-]?(id|no|number)?$/i, /^(user|customer|visitor)[ _.-]?(id)?$/i],
    time: [/^(time|timestamp|date|datetime)$/i, /(time|date|_at)$/i],
  },
  pairs: { text: [/^(query|search|text|message|question)$/i], key: [/^(key|label|sku|intent)$|click/i] },
};
const LIKELY_TEXT = /title|name|description|text|body|content|abstract/i;

export function dataKind({ reader, catalog, datasets }) {
  if (reader?.events) return "events";
  if (reader?.pairs) return "pairs";
  return catalog && !datasets?.length ? "documents" : "text";
}

export class DataFields {
  #setAside = new Map(); // what was chosen under each of the other kinds
  #guessed = new Set();

  /** `part` is where the train request stands in the form's body. */
  constructor(page, part) {
    Object.assign(this, { page, part, at: (path) => below(part, path) });
    this.previews = { reader: new Preview(page, this.at("reader")), catalog: new Preview(page, this.at("catalog")) };
  }

  card(editor, stored) {
    const kind = dataKind(editor.get(this.part));
    editor.place(this.at("reader.events"), this.at("reader.pairs"));
    const files = kind !== "documents" && this.#files(editor, stored, kind);
    const catalog = kind !== "text" && this.#catalog(editor, stored, kind);
    editor.omit(...["catalog", "datasets"].map(this.at));
    const data = card("Data", this.#kinds(editor, kind), files || catalog);
    const element = h("div.stack", data, files && catalog && card("Catalog", catalog));
    // Here Enter ends a correction; it is no wish to start the job.
    element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    });
    return element;
  }

  /** Call it at every change of the body. */
  follow(editor) {
    const request = editor.get(this.part);
    const { reader = {}, catalog, datasets } = request;
    const kind = dataKind(request);
    if (kind !== "documents") {
      const needed = { events: ["item", "group"], pairs: ["text", "key"] }[kind] ?? [];
      const lacking = needed.some((name) => reader[kind][name] === undefined) ? "Choose the columns above." : null;
      const onColumns = (columns) => kind !== "text" && this.#guess(editor, kind, datasets?.[0], columns);
      this.previews.reader.follow(editor, {
        dataset: datasets?.[0],
        reader: reader ?? {},
        lacking,
        isTable: kind !== "text",
        onColumns,
      });
    }
    if (catalog) {
      const columns = editor.columns.get(this.at("catalog"));
      const column = catalog.features?.at(-1) ?? columns?.findLast((name) => LIKELY_TEXT.test(name));
      const lacking = column === undefined ? "Tick a column to see its tokens." : null;
      const { tokenizer, markup } = kind === "documents" ? (reader ?? {}) : {};
      const onColumns = () => this.follow(editor); // now one can be chosen
      const asked = {
        dataset: catalog.dataset,
        reader: { ...fileFields(catalog), tokenizer, markup, column },
        lacking,
        onColumns,
      };
      this.previews.catalog.follow(editor, asked);
    }
  }

  #kinds(editor, current) {
    const radios = choices("What the data is", KINDS, current, (kind) => this.#switch(editor, current, kind));
    return h("div.field", { "data-path": this.at("reader.events") }, radios);
  }

  /** The file, and how it is read, go along to the other kind. */
  #switch(editor, from, to) {
    const request = editor.get(this.part);
    const { datasets, reader, catalog } = request;
    this.#setAside.set(from, { reader, catalog });
    if (to === "documents") this.#setAside.set("datasets", datasets);
    const file = fileFields(from === "documents" ? catalog : (reader ?? {}));
    const names =
      from === "documents" ? [catalog.dataset ?? null, ...(this.#setAside.get("datasets")?.slice(1) ?? [])] : datasets;
    const earlier = this.#setAside.get(to) ?? { reader: ["events", "pairs"].includes(to) ? { [to]: {} } : {} };
    const changes =
      to === "documents"
        ? { datasets: undefined, reader: earlier.reader, catalog: { ...earlier.catalog, ...file, dataset: names[0] } }
        : { datasets: names, reader: { ...earlier.reader, ...file }, catalog: earlier.catalog };
    Object.assign(request, changes);
    editor.onChange();
    editor.draw();
  }

  #files(editor, stored, kind) {
    const field = (name, options) => editor.field(this.at(`reader.${name}`), { ...BARE, ...options });
    const path = this.at("datasets");
    const add = (uploaded) => {
      for (const { name, sha256 } of uploaded) stored.datasets.set(name, sha256);
      const names = [...(editor.get(path) ?? []).filter(Boolean), ...uploaded.map(({ name }) => name)];
      this.previews.reader.forget(editor);
      editor.setAndDraw(path, [...new Set(names)]);
    };
    const upload = uploadButton(this.page, "button.small", "Upload more", add, true);
    const datasets = editor.field(path, { least: 1, beside: upload });
    const usual = {
      text: () => [
        row(h("div.for-tables", field("column", { blank: "Choose…" })), field("tokenizer")),
        field("phrases", { hint: undefined }),
      ],
      events: () => [
        row(field("events.item"), field("events.group"), field("events.time", { blank: "The file's order" })),
        editor.section(
          this.at("reader.events"),
          "Which events count",
          field("events.where"),
          row(
            field("events.weight", { blank: "All count once" }),
            field("events.gap_minutes", { placeholder: "never" }),
          ),
          row(
            field("events.since", { placeholder: "a date or time" }),
            field("events.until", { placeholder: "such as 2025-11-01" }),
          ),
          editor.rest(this.at("reader.events")),
        ),
      ],
      pairs: () => [row(field("pairs.text"), field("pairs.key")), editor.rest(this.at("reader.pairs"))],
    }[kind]();
    const ofText = {
      text: [],
      pairs: ["column", "phrases"],
      events: ["column", "phrases", "tokenizer", "tokenizer_rules", "markup"],
    };
    editor.omit(...ofText[kind].map((name) => this.at(`reader.${name}`)));
    const more = editor.section(this.at("reader"), "More about the file", editor.rest(this.at("reader")));
    return [datasets, usual, more, this.previews.reader.element];
  }

  #catalog(editor, stored, kind) {
    const path = this.at("catalog");
    const choose = (dataset) => {
      this.previews.catalog.forget(editor);
      editor.setAndDraw(path, dataset || kind === "documents" ? { ...editor.get(path), dataset } : undefined);
    };
    const uploaded = ([{ name, sha256 }]) => (stored.datasets.set(name, sha256), choose(name));
    const isOptional = kind !== "documents";
    const advice =
      "A table with a row for each key. It gives titles and filters, and lets a key be found before anybody has chosen it.";
    const file = editor.field(`${path}.dataset`, {
      ...(isOptional && { label: "Catalog file", required: false, blank: "None" }),
      hint: isOptional ? advice : "A table with a row for each document, or an archive of text files.",
      then: choose,
    });
    const upload = uploadButton(
      this.page,
      "button.small",
      isOptional ? "Upload a catalog" : "Upload another",
      uploaded,
    );
    if (!editor.get(path)) return [file, h("div.actions", upload)];
    const usual = [
      editor.field(`${path}.key`, BARE),
      editor.field(`${path}.features`, { hint: "With none ticked, it learns from every column of text." }),
    ];
    const reader = !isOptional && this.#documentsReader(editor);
    const more = editor.section(
      path,
      isOptional ? "More about the catalog" : "More about the file",
      editor.rest(path),
      reader,
    );
    return [file, h("div.actions", upload), h("div.stack.for-tables", usual), more, this.previews.catalog.element];
  }

  /** The catalog says what its file is, which leaves the reader only the tokenizing. */
  #documentsReader(editor) {
    const names = Object.keys(objectOf(editor.schemaAt(this.at("reader"))).properties);
    editor.omit(
      ...names.filter((name) => !["tokenizer", "markup"].includes(name)).map((name) => this.at(`reader.${name}`)),
    );
    return editor.rest(this.at("reader"));
  }

  /** Once for each file, and only if nothing has been chosen. */
  #guess(editor, kind, dataset, columns) {
    const path = this.at(`reader.${kind}`);
    const patterns = Object.entries(LIKELY_COLUMNS[kind]);
    if (!columns || dataKind(editor.get(this.part)) !== kind || this.#guessed.has(`${kind} ${dataset}`)) return;
    this.#guessed.add(`${kind} ${dataset}`);
    if (patterns.some(([name]) => editor.get(`${path}.${name}`) !== undefined)) return;
    const likely = (some) => some.map((pattern) => columns.find((column) => pattern.test(column))).find(Boolean);
    editor.set(path, {
      ...editor.get(path),
      ...Object.fromEntries(patterns.map(([name, some]) => [name, likely(some)])),
    });
    editor.drawColumns(path);
  }
}
