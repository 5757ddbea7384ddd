// What the forms of all jobs that make a version share: its model's name, its test sets and its gate.

import { select } from "../lib/controls.js";
import { fill, h } from "../lib/dom.js";
import { below } from "../lib/editor.js";
import { field } from "../lib/widgets.js";
import { taskFields } from "./task-fields.js";

const NAME_RULE = { pattern: "[A-Za-z0-9][\\w.\\-]{0,99}", title: "Letters, digits, dots, hyphens and underscores" };
const PROMOTIONS = [
  ["gate", "Make it live if it passes the gate"],
  [true, "Make it live, unchecked"],
  [false, "Keep it until I promote it"],
];

/** From a file's name. One with no Latin letters or digits gives a name that no model has yet. */
export function modelNameFor(file, models) {
  const stem = file
    .replace(/(\.[a-z]\w{0,7})+$/i, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "");
  const words = stem.match(/[A-Za-z0-9][\w-]*/g);
  if (words) return words.join("-").slice(0, 100);
  const numbered = (number) => (number > 1 ? `model-${number}` : "model");
  let number = 1;
  while (models.some(({ name }) => name === numbered(number))) number++;
  return numbered(number);
}

export function modelField(editor, { models }, part = "") {
  const path = below(part, "model");
  const hint = h("span");
  const then = (typed) =>
    fill(
      hint,
      models.some(({ name }) => name === typed) ? "This model exists, and gets a new version." : "A new model.",
    );
  then(editor.get(path));
  return editor.field(path, { attributes: NAME_RULE, hint, then });
}

export function testSetFields(page, editor, stored, blank, part = "") {
  const entry = (path) => taskFields(page, editor, stored, path);
  const path = below(part, "evaluate");
  const addition = editor.get(path)?.length ? "Add another test set" : "Score it on a test set";
  return editor.list(path, { entry, addition, blank });
}

export function promotionFields(editor, part = "") {
  const path = below(part, "promote");
  const promote = editor.get(path) ?? false;
  const isGated = typeof promote === "object";
  editor.place(path);
  const set = (choice) => editor.setAndDraw(path, choice === "gate" ? {} : choice);
  const menu = select({ id: `field-${path}` }, PROMOTIONS, isGated ? "gate" : promote, set);
  const hint = isGated
    ? "The gate holds back a version that has lost data, keys or its likeness to the live one."
    : "A model's first version is live in any case.";
  const element = field("When it is done", menu, hint);
  element.dataset.path = path;
  return [element, isGated && editor.section(path, "The gate's conditions", editor.rest(path))];
}
