// A model's synonyms: the candidates to review, the pairs that were decided, and the file that they make.

import { download, send } from "../lib/api.js";
import { VERBATIM, checkbox, select } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import * as format from "../lib/format.js";
import { link, reload } from "../lib/page.js";
import { announce } from "../lib/tray.js";
import { uploadButton } from "../lib/upload.js";
import { card, field, notices, problem, row, table } from "../lib/widgets.js";
import { decisionsCall, decisionsOf } from "./synonym-decisions.js";
import { pairName, synonymReview } from "./synonym-review.js";

const STATUSES = { candidate: "To review", accepted: "Accepted", rejected: "Rejected" };
const KINDS = ["misspelling", "variant", "abbreviation", "inflection", "related"];
const FORMATS = [
  ["solr", "Solr's file, also for Elasticsearch"],
  ["elasticsearch", "JSON for Elasticsearch's synonyms API"],
];
const UNREVIEWED = [
  ["helpful", "Those that are measured to help"],
  ["none", "None: only accepted pairs"],
  ["all", "All"],
];

export async function synonymsTab(page, { model, ref }) {
  const { status = "candidate", kind, cursor } = page.query;
  const decisions = decisionsOf(model.name);
  await decisions.save();
  const call = { label: "List the pairs", path: ["models", ref, "synonyms"], query: { status, kind, cursor } };
  const reply = await page.send(call);
  const { a = "soda", b = "cola" } = reply.data[0] ?? {};
  page.curl.show({ label: "Accept a pair", ...decisionsCall(model.name, [{ a, b, status: "accepted" }]) });

  const address = (changes) => link(["models", page.name, "synonyms"], { status, kind, ...changes });
  const pill = (href, isCurrent, ...text) => h("a.pill", { href, "aria-current": isCurrent && "true" }, text);
  const amounts = Object.fromEntries(Object.keys(STATUSES).map((name) => [name, h("small")]));
  const statuses = Object.entries(STATUSES).map(([name, label]) =>
    pill(address({ status: name }), name === status, label, " ", amounts[name]),
  );
  const kinds = [undefined, ...KINDS].map((name) =>
    pill(address({ kind: name }), name === kind, format.title(name ?? "all")),
  );
  const progress = h("progress", { "aria-label": "Pairs decided" });
  function showCounts(counts) {
    for (const [name, element] of Object.entries(amounts)) element.textContent = format.count(counts[name]);
    progress.max = counts.candidate + counts.accepted + counts.rejected || 1;
    progress.value = counts.accepted + counts.rejected;
  }
  showCounts(reply.counts);
  const warnings = h("div");
  decisions.onWarnings = (messages) => messages.length > 0 && fill(warnings, notices(null, messages));
  const pairs =
    status === "candidate"
      ? synonymReview(page, call, reply, decisions, showCounts)
      : decidedPairs(reply, decisions, reply.next && address({ cursor: reply.next }));
  return h(
    "div.columns.reviewing",
    card(null, h("nav.actions", { "aria-label": "Status" }, statuses), progress, pairs, warnings),
    h(
      "div.stack",
      card("Kind", h("nav.actions", { "aria-label": "Kind" }, kinds)),
      exportCard(page, ref, decisions),
      additionCard(page, model.name),
    ),
  );
}

function decidedPairs({ data }, decisions, next) {
  if (!data.length) return h("p.hint", "There are none yet.");
  function takeBack({ a, b }) {
    const onclick = () => decisions.add({ a, b, status: "candidate" }).then(reload);
    return h("button.small", { onclick, "aria-label": `Take back ${a} and ${b}` }, "Take back");
  }
  const columns = [
    ["Pair", pairName, "prose"],
    ["Kind", ({ kind }) => format.title(kind)],
    [h("span.unseen", "Actions"), takeBack, "end"],
  ];
  return [table(columns, data), next && h("div.actions", h("a.button", { href: next }, "More pairs"))];
}

function exportCard(page, ref, decisions) {
  const options = { format: "solr" };
  const call = () => {
    const query = { ...options, weights: options.format === "solr" ? options.weights : null };
    return { label: "Download the file", path: ["models", ref, "export"], query, flag: "-OJ" };
  };
  const set = (name) => (value) => {
    options[name] = value || null;
    weights.hidden = options.format !== "solr";
    page.curl.show(call());
  };
  const weights = field("With weights, such as cola|0.4", checkbox({}, false, set("weights")));
  const outcome = h("div");
  async function onclick() {
    const unsaved = { message: "Some decisions are not saved yet, and the file would lack them." };
    fill(outcome, (await decisions.save()) ? await download(call()).catch(problem) : problem(unsaved));
  }
  page.curl.show(call());
  return card(
    "File for your search engine",
    field("Format", select({}, FORMATS, "solr", set("format"))),
    field("Unreviewed pairs to add", select({}, UNREVIEWED, "helpful", set("candidates"))),
    h(
      "div.stack.tight",
      weights,
      field(
        "For an English analyzer",
        checkbox({}, false, (on) => set("analyzer")(on && "english")),
      ),
    ),
    outcome,
    h("div.actions", h("button.primary", { onclick }, "Download")),
  );
}

function additionCard(page, model) {
  const [a, b] = ["a", "b"].map((end) => h("input", { ...VERBATIM, id: `term-${end}`, required: true }));
  const outcome = h("div");
  async function add(call, summary) {
    try {
      const reply = await send(call);
      announce([h("p", summary(reply)), notices(null, reply.warnings)]);
      reload();
    } catch (error) {
      fill(outcome, problem(error));
    }
  }
  function onsubmit(event) {
    event.preventDefault();
    add(
      decisionsCall(model, [{ a: a.value, b: b.value, status: "accepted" }]),
      () => `Accepted “${a.value}” and “${b.value}”.`,
    );
  }
  const load = ([{ name: dataset, sha256 }]) =>
    add(
      { method: "POST", path: ["models", model, "synonyms"], body: { dataset, sha256 } },
      ({ pairs, kept_rejected: kept }) =>
        `${dataset} has ${format.plural(pairs, "pair")}. All are accepted${kept ? `, but for ${kept} that you had rejected` : ""}.`,
    );
  const buttons = h(
    "div.actions",
    h("button.small", "Add the pair"),
    uploadButton(page, "button.small", "Load a Solr file", load),
  );
  return card(
    "Your own pairs",
    h("form.stack", { onsubmit }, row(field("Term", a), field("Synonym", b)), outcome, buttons),
  );
}
