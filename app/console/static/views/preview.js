// The reader's settings, and the tokens that they give.

import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { checkbox, disclosure, numberField, row, selectField, textField, valuesOf } from "../lib/forms.js";
import { card, chip, chips, problem } from "../lib/widgets.js";

const LINES = 5;
const TOKENS_OF_A_LINE = 24;
const NO_QUOTE = "none";

/** Starts from the `reader` in the address. Resolves to its element, and a function that gives the reader as it is. */
export async function readerPreview(page, onChange) {
  const initial = JSON.parse(page.query.reader ?? "{}");
  let reader = initial;
  const tokens = h("div.stack");
  const tableSettings = h("div.stack");
  const form = h("form.stack", { onsubmit: (event) => event.preventDefault() }, textSettings(initial), tableSettings);
  form.append(fileSettings(initial));
  let shownColumns;

  function previewWith(reader, label) {
    const call = { label, method: "POST", path: ["datasets", page.name, "preview"], body: { reader } };
    return page.send(call).catch((error) => ({ error }));
  }

  async function refresh() {
    const asked = reader;
    tokens.ariaBusy = "true";
    const preview = await previewWith(reader, "Preview the tokens");
    // A wrong column is put right with the columns' fields, so they are needed after an error too.
    const isOfTable = preview.error && (reader.column || reader.events);
    const { columns } = isOfTable ? await previewWith({ ...reader, column: null, events: null }) : preview;
    if (asked !== reader) return;
    if (columns && JSON.stringify(columns) !== shownColumns) {
      shownColumns = JSON.stringify(columns);
      fill(tableSettings, columnSettings(columns, reader));
    }
    fill(tokens, preview.error ? problem(preview.error) : shown(preview));
    tokens.ariaBusy = "false";
  }

  form.onchange = () => {
    reader = valuesOf(form);
    if (reader.table === "text") reader = { ...reader, column: undefined, events: undefined };
    if (reader.header) reader.header = JSON.parse(reader.header);
    if (reader.delimiter) reader.delimiter = reader.delimiter.replace("\\t", "\t");
    if (reader.quote === NO_QUOTE) reader.quote = "";
    if (reader.events && initial.events?.where) reader.events.where = initial.events.where; // it has no field
    if (reader.phrases) reader.phrases = initial.phrases || true; // a version's own settings for them are kept
    onChange(reader);
    refresh();
  };
  await refresh();
  return { element: card("Preview", form, tokens), reader: () => reader };
}

function textSettings({ tokenizer, encoding, phrases }) {
  return [
    row(
      selectField(
        "Tokenizer",
        "tokenizer",
        [
          ["", "Words"],
          ["whitespace", "Split on spaces only"],
        ],
        tokenizer,
      ),
      textField("Encoding", "encoding", { value: encoding, placeholder: "utf-8" }),
    ),
    checkbox("Join phrases such as new_york when training", "phrases", Boolean(phrases)),
  ];
}

function fileSettings({ table, header, delimiter, quote, markup, sheet, files }) {
  const auto = ["", "Auto"];
  const headers = [auto, ["true", "Yes"], ["false", "No"], ...(Number.isInteger(header) ? [[header, `Row ${header}`]] : [])];
  return disclosure(
    "More about the file",
    row(
      selectField("Read as", "table", [auto, "text", "csv", "tsv", "jsonl", "parquet", "excel"], table),
      selectField("Header", "header", headers, header),
    ),
    row(
      textField("Delimiter", "delimiter", { value: delimiter?.replace("\t", "\\t"), placeholder: "auto" }),
      selectField("Quote", "quote", [auto, '"', "'", [NO_QUOTE, "None"]], quote === "" ? NO_QUOTE : quote),
      selectField("Markup", "markup", [["", "None"], ["html", "HTML"]], markup),
    ),
    row(
      textField("Sheet", "sheet", { value: sheet, placeholder: "auto" }),
      textField("Files of an archive", "files", { value: files, placeholder: "all, or *.txt" }),
    ),
  );
}

function columnSettings(columns, { column, events }) {
  const optional = (label) => [["", label], ...columns];
  const ofText = h("fieldset", selectField("Text column", "column", optional("Choose…"), column));
  const ofEvents = h(
    "fieldset.stack",
    row(
      selectField("Item column", "events.item", columns, events?.item ?? columns[1]),
      selectField("Session column", "events.group", columns, events?.group),
      selectField("Time column", "events.time", optional("The file's order"), events?.time),
    ),
    selectField("Weight column", "events.weight", optional("Every event counts once"), events?.weight),
    disclosure(
      "More about time",
      row(
        numberField("Split at a gap of minutes", "events.gap_minutes", {
          value: events?.gap_minutes,
          min: 0,
          step: "any",
          placeholder: "never",
        }),
        textField("Time format", "events.time_format", { value: events?.time_format, placeholder: "auto" }),
      ),
      row(
        textField("Only after", "events.since", { value: events?.since, placeholder: "2025-01-01" }),
        textField("Hold out after", "events.until", { value: events?.until, placeholder: "2025-11-01" }),
      ),
    ),
  );
  const choose = (isEvents) => ([ofText.disabled, ofEvents.disabled] = [isEvents, !isEvents]);
  const mode = selectField(
    "Each row holds",
    null,
    [
      ["text", "A text"],
      ["events", "An event, such as a click"],
    ],
    events ? "events" : "text",
  );
  mode.onchange = (event) => choose(event.target.value === "events");
  choose(Boolean(events));
  return [mode, ofText, ofEvents];
}

function shown({ columns, hint, notices, reader, lines, frequent, tokens }) {
  const lacksColumn = columns && hint?.includes("`column`");
  if (lacksColumn) return h("p.notice", "This file is a table. Choose its text column above, or read its rows as events.");
  if (hint && !lines.length) return h("p.notice", hint);
  if (!lines.length) return h("p.notice", "The start of this file has no tokens. Try another tokenizer or encoding.");
  const line = (keys) =>
    h(
      "li.chips",
      keys.slice(0, TOKENS_OF_A_LINE).map((key) => chip(key)),
      keys.length > TOKENS_OF_A_LINE && "…",
    );
  return [
    ...[hint, ...notices].filter(Boolean).map((notice) => h("p.notice", notice)),
    columns && h("p.hint", "Read as ", h("code", JSON.stringify(reader))),
    h("h3", "First lines"),
    h("ol.lines", lines.slice(0, LINES).map(line)),
    h("h3", `Most frequent of the first ${format.plural(tokens, "token")}`),
    chips(frequent.map(({ key, count }) => chip(key, null, format.count(count)))),
  ];
}
