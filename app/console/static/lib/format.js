// Numbers, times and names as people read them.

const MISSING = "–";
const number = (value, options) =>
  value === null || value === undefined ? MISSING : value.toLocaleString("en", options);

export const count = (value) => number(value);
export const compact = (value) => number(value, { notation: "compact", maximumSignificantDigits: 3 });
export const percent = (share) => number(share, { style: "percent", maximumFractionDigits: 1 });
export const score = (value) => number(value, { minimumFractionDigits: 3, maximumFractionDigits: 3 });
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

/** `next_item` becomes "Next item". */
export const title = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const ALGORITHMS = { skipgram: "Skip-gram", cbow: "CBOW", glove: "GloVe", "two-tower": "Two-tower" };

/** How a version was made. */
export function method({ origin, params }) {
  const base = params ? (ALGORITHMS[params.algorithm] ?? params.algorithm) : "Imported";
  return origin === "senses" ? `${base}, with senses` : base;
}

export const version = (model, number) => `Version ${number}${number === model.live ? " (live)" : ""}`;

/** How a file was read, from the fields of a reader. */
export function layout({
  table = "text",
  delimiter,
  header,
  sheet,
  encoding,
  events,
  time_format = events?.time_format,
}) {
  const parts = [
    { text: "plain text", jsonl: "JSON Lines", parquet: "Parquet", excel: "a workbook" }[table] ?? table.toUpperCase(),
    sheet && `sheet ${sheet}`,
    delimiter && `${delimiter === "\t" ? "tabs" : `“${delimiter}”`} between cells`,
    header === false ? "no header" : header && `header in row ${Number(header)}`,
    encoding,
    time_format && `times as ${time_format}`,
  ];
  return parts.filter(Boolean).join(", ");
}

export function setting(value) {
  if (typeof value === "number" && value % 1) return String(Number(value.toPrecision(3)));
  return typeof value === "string" ? value : value === null || value === undefined ? MISSING : JSON.stringify(value);
}

export function settings(values) {
  return Object.entries(values)
    .map(([name, value]) => `${name} ${setting(value)}`)
    .join(", ");
}

export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, size)) / 3));
  return `${number(size / 1000 ** power, { maximumFractionDigits: 1 })} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return MISSING;
  if (seconds < 60) return `${number(seconds, { maximumFractionDigits: seconds < 1 ? 2 : seconds < 10 ? 1 : 0 })} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}
