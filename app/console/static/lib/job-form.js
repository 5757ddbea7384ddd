// The form of any job: it keeps what was typed, submits it, and marks the fields that a refusal names.

import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { dropDraft, readDraft, saveDraft } from "./drafts.js";
import { Editor } from "./editor.js";
import { mark, markFields, unmark } from "./marking.js";
import { go, link, reload } from "./page.js";
import { datasetsIn, jobSchema, namesDatasets } from "./schema.js";
import { problem } from "./widgets.js";

// When these are empty they say nothing, unlike `promote: {}`.
const GROUPS = new Set(["params", "reader", "grid"]);

/** What was typed at this address in the form for a kind of job, and not submitted. */
export const draftOf = (page, kind) => readDraft(draftName(page, kind));
const draftName = (page, kind) => link([page.section, page.name, kind], page.query);

/**
 * Resolves to the form. Its body starts as the draft, or else as the request of the job in `?job=`, or else as
 * `initial(stored)` gives it; `fixed` overrides all three. `stored` has the `models`, and the `datasets`' hashes.
 * `layout(editor, stored, footer)` draws it, `onChange(editor)` follows it, and `adapt` may change its schema.
 */
export async function jobForm(page, { kind, action, initial, fixed = {}, layout, onChange, adapt }) {
  const [schema, datasets, models, job] = await Promise.all([
    jobSchema(kind),
    page.list({ path: ["datasets"] }),
    page.list({ path: ["models"] }),
    page.query.job && page.send({ path: ["jobs", page.query.job] }),
  ]);
  const stored = { models, datasets: new Map(datasets.map(({ name, sha256 }) => [name, sha256])) };
  const draft = draftOf(page, kind);
  const body = { ...(draft ?? (job ? job.request : await initial(stored))), ...fixed };
  for (const part of [body, body.train]) delete part?.sha256;

  const outcome = h("div");
  const submit = h("button.primary", { id: "submit" }, action);
  const restart = () => (dropDraft(draftName(page, kind)), reload());
  const reset = h("button", { type: "button", hidden: !draft, onclick: restart }, "Start afresh");
  const footer = [outcome, h("div.actions", submit, reset)];
  const form = h("form.stack");
  const call = () => ({ label: action, method: "POST", path: ["jobs", kind], body: requestOf(body, stored) });
  let isEdited = Boolean(draft);
  const editor = new Editor({
    schema: adapt?.(schema, body) ?? schema,
    body,
    element: form,
    layout() {
      editor.place("sha256", ...Object.keys(fixed));
      return layout(editor, stored, footer);
    },
    choicesOf: (name) => choicesOf(name, stored),
    onChange() {
      page.curl.show(call());
      if (isEdited) saveDraft(draftName(page, kind), body);
      onChange?.(editor);
    },
  });

  for (const type of ["input", "click"]) form.addEventListener(type, () => (isEdited = true), true);
  form.addEventListener("input", ({ target }) => target.closest(".marked") && unmark(target.closest(".marked")));
  // The browser cannot point at a field in a closed section.
  form.addEventListener("invalid", ({ target }) => mark(target.closest(".field"), target.validationMessage), true);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    try {
      const { id } = await send(call());
      dropDraft(draftName(page, kind));
      isEdited = false;
      if (page.signal.aborted) return;
      history.replaceState(null, "", link([page.section, page.name, page.tab], { job: id })); // for the Back button
      go(link(["jobs", id]));
    } catch (error) {
      const isStale = [404, 409].includes(error.status);
      const look = isStale ? [h("button", { type: "button", onclick: reload }, "Look again")] : [];
      fill(outcome, problem(error, look));
      form.querySelectorAll(".marked").forEach(unmark);
      markFields(editor, error)[0]?.querySelector("input, select, textarea")?.focus();
      submit.ariaDisabled = null;
    }
  };
  editor.draw();
  editor.onChange();
  if (!job?.error) return form;
  markFields(editor, job.error);
  return h("div.stack", problem({ message: `The job failed. ${job.error.message}` }), form);
}

/** With the hashes of the datasets as this page saw them, so that the job reads the bytes that were meant. */
function requestOf(body, { datasets }) {
  const isIdle = (name, value) => GROUPS.has(name) && JSON.stringify(value) === "{}";
  const request = JSON.parse(JSON.stringify(body), (name, value) => (isIdle(name, value) ? undefined : value));
  const hashes = datasetsIn(request).flatMap((name) => (datasets.has(name) ? [[name, datasets.get(name)]] : []));
  return hashes.length ? { ...request, sha256: Object.fromEntries(hashes) } : request;
}

function choicesOf(field, { datasets, models }) {
  if (namesDatasets(field)) return [...datasets.keys()].map((name) => [name, name]);
  const refsOf = ({ name, live, versions }) =>
    versions
      .toReversed()
      .map((number) => [`${name}@${number}`, `${name}@${number}${number === live ? " (live)" : ""}`]);
  const refs = models.flatMap(refsOf);
  if (field === "align") return [[true, "Onto the live version"], [false, "No"], ...refs];
  return field.endsWith("_from") ? refs : null;
}
