// The request that makes a version's successor.

import { h } from "../lib/dom.js";
import { link } from "../lib/page.js";

/** `primary` is the first button's style. */
export function retrainingButtons({ id, params, reader }, primary = "a.button") {
  const button = (style, text, how) => h(style, { href: link(["new", "train"], { [how]: id }) }, text);
  if (!params) return button(primary, "Adapt to your data", "start");
  const isOfTexts = params.algorithm === "two-tower" && !reader?.events;
  const canContinue = reader && !isOfTexts && params.algorithm !== "glove" && params.loss !== "hierarchical";
  return [
    button(primary, "Train a new version", "like"),
    canContinue && button("a.button", "Continue on new data", "continue"),
  ];
}

/** For the version that the address names as `like`, `continue` or `start`, if it names one. */
export async function requestAfter(page) {
  const { like, continue: parent, start } = page.query;
  if (!(like ?? parent ?? start)) return null;
  const version = await page.send({ path: ["models", like ?? parent ?? start] });
  const { model, id } = version;
  if (start) return { model, datasets: [null], start_from: id, promote: {} };
  const request = await requestOf(page, version);
  const promote = request.promote && request.promote !== true ? request.promote : {};
  if (like) return { ...request, model, promote, align: undefined };
  const { reader, catalog, evaluate } = request;
  return { model, datasets: [null], reader, catalog, continue_from: id, evaluate, promote };
}

/** As it was submitted, so that what was left to the server still is; but in the version's own space. */
async function requestOf(page, version) {
  const { algorithm, dim } = version.params;
  const job = await page.send({ path: ["jobs", version.job_id] }).catch(() => null);
  if (job?.kind === "train" || job?.kind === "sweep") {
    const request = job.request.train ?? job.request;
    const { fraction, ...best } = job.result.best?.settings ?? {};
    const continue_from = request.continue_from && version.parent;
    const reader = request.reader ?? (continue_from && withoutNulls(version.reader));
    return { ...request, reader, params: { ...request.params, ...best, algorithm, dim }, continue_from };
  }
  const parent = job?.kind === "senses" && (await page.send({ path: ["models", version.parent] }).catch(() => null));
  if (parent?.params) return requestOf(page, parent);
  const { threads, ...params } = withoutNulls(version.params);
  const catalog = version.catalog && { dataset: version.catalog.name };
  return {
    catalog: catalog ?? undefined,
    datasets: version.datasets.map(({ name }) => name),
    reader: withoutNulls(version.reader ?? {}),
    params,
  };
}

const withoutNulls = (value) => JSON.parse(JSON.stringify(value), (_, inner) => inner ?? undefined);
