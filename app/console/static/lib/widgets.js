// The pieces that views are made of.

import { askForKey, withoutCalls } from "./api.js";
import { withArrowKeys } from "./arrow-keys.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { link, reload } from "./page.js";
import { keyName } from "./titles.js";

let controlsMade = 0;

export function heading(title, { beside, below, actions } = {}) {
  return h(
    "div.heading",
    h("div", h("div.actions", h("h1", { tabindex: -1 }, title), beside), below && h("p.hint", below)),
    h("div.actions", actions),
  );
}

/** `entries` is [[name, label]]. */
export function tabs(entries, current, addressOf) {
  const tab = ([name, label]) =>
    h("a", { id: `tab-${name}`, href: addressOf(name), "aria-current": name === current && "page" }, label);
  return h("nav.tabs", { "aria-label": "Views" }, entries.map(tab));
}

export function card(title, ...content) {
  return h("section.card.stack", title && h("h2", title), content);
}

export function empty(title, advice, ...actions) {
  return h("section.card.empty", h("h2", title), h("p", advice), actions.length > 0 && h("div.actions", actions));
}

export const nowhere = () => empty("This address leads nowhere", "Choose one of the links above.");

/** An error of the API, whose message names the cause and the way out. */
export function problem(error, ...actions) {
  if (["key_needed", "insufficient_scope"].includes(error.code)) {
    const onclick = async () => (await askForKey(error.message)) && reload(); // a form comes back from its draft
    actions = [h("button", { type: "button", onclick }, "Enter a key")];
  }
  const buttons = actions.flat().length > 0 && h("div.actions", actions);
  return h("div.notice.bad", { role: "alert" }, h("p", withCode(withoutCalls(error.message))), buttons);
}

/** What is no error but should be read. Nothing, if there are no messages. */
export function notices(title, messages) {
  const lines = messages.map((message) => h("p", withCode(withoutCalls(message))));
  return lines.length > 0 && h("div.notice.warning", { role: "note" }, title && h("strong", title), lines);
}

/** The API's texts put names in backticks. */
export function withCode(text) {
  return text ? text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", part) : part)) : null;
}

/** A control with its label. A group of controls carries its own as `aria-label`. */
export function field(label, control, hint) {
  const note = hint && h("p.hint", hint);
  if (control.type === "checkbox") return h("div.field.wide", h("label.check", control, h("span", label)), note);
  if (control.role === "group") return h("div.field.wide", h("span.caption", label), control, note);
  control.id ||= `control-${++controlsMade}`;
  return h("div.field", h("label.caption", { for: control.id }, label), control, note);
}

/** Large radio buttons. `entries` is [[value, title, what it is for]]. */
export function choices(label, entries, current, choose) {
  const choice = ([value, title, use]) => {
    const attributes = { id: `choice-${value}`, type: "radio", name: label, checked: value === current };
    return h(
      "label.choice",
      h("input", { ...attributes, oninput: () => choose(value) }),
      h("strong", title),
      h("small", use),
    );
  };
  return h("div.choices", { role: "radiogroup", "aria-label": label }, entries.map(choice));
}

export const row = (...fields) => h("div.fields", fields);

/** `tone` is "good", "bad" or "busy". */
export function badge(text, tone) {
  return h(tone ? `span.badge.${tone}` : "span.badge", text);
}

export function statusBadge(status) {
  return badge(status, { succeeded: "good", failed: "bad", running: "busy" }[status]);
}

/** `entries` is [[label, value]]; a false entry is left out. */
export function facts(entries, style = "facts") {
  const pair = ([label, value]) => h("div", h("dt", label), h("dd", value));
  return h(`dl.${style}`, entries.filter(Boolean).map(pair));
}

export const figures = (entries) => facts(entries, "figures");

/** A column is [heading, the cell of a row, a style: "number", "prose" (which wraps) or "end"]. */
export function table(columns, rows) {
  const head = columns.map(([title, , style = "text"]) => h(`th.${style}`, { scope: "col" }, title));
  // On a phone the rows are stacked, and each cell shows its own heading.
  const labels = head.map(({ firstChild }) => firstChild.textContent);
  const cells = (row) =>
    columns.map(([, cell, style = "text"], at) => h(`td.${style}`, { "data-label": labels[at] }, cell(row)));
  const body = rows.map((row) => h("tr", cells(row)));
  return h("div.scroller", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

export function nextPage(text, section, cursor) {
  return cursor && h("div.actions", h("a.button", { id: "next-page", href: link([section], { cursor }) }, text));
}

export function chip(key, href, detail) {
  return h(href ? "a.chip" : "span.chip", { href }, h("bdi", key), detail && h("small", detail));
}

export function keyChip(key, href) {
  return h("a.chip", { href }, keyName(key));
}

export const chips = (...children) => h("div.chips", children);

export function neighborsLink(ref, key) {
  return link(["models", ref, "neighbors"], { key });
}

/** `results` is [{ key, score, detail }], with scores up to 1. */
export function ranking(results, addressOf) {
  const links = results.map(({ key, score, detail }) =>
    h(
      "a",
      { href: addressOf(key), title: key },
      keyName(key),
      h("span.bar", { "--share": Math.min(1, Math.max(0, score)) }),
      h("span.number", format.score(score)),
      detail && h("small.detail", detail),
    ),
  );
  return withArrowKeys(
    h(
      "ol.ranking",
      links.map((link) => h("li", link)),
    ),
    links,
  );
}
