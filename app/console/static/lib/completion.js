// A box for a key that completes it from the version's keys and titles: an ARIA combobox.

import { VERBATIM } from "./controls.js";
import { fill, h } from "./dom.js";
import * as format from "./format.js";
import { keyName } from "./titles.js";

const OFFERED = 8;
const TYPING_MILLISECONDS = 60;

/** Choosing a completion submits the form, once every box in it is filled. */
export function keyField(titles, { name, label, placeholder, value }) {
  const id = `key-${name}`;
  const list = h("ul", { id: `${id}-list`, role: "listbox", "aria-label": "Completions", tabindex: -1 });
  const input = h("input", {
    ...{ id, name, placeholder, value, required: true, "aria-label": label },
    ...{ role: "combobox", "aria-controls": list.id, "aria-autocomplete": "list" },
    ...VERBATIM,
  });
  let offered = [];
  let active = -1;
  let wanted = null; // the text whose completions may still be shown
  input.dataset.key = value ?? ""; // a key that was chosen, not typed, so that its spaces are meant

  const option = ({ key, count }, place) =>
    h(
      "li",
      { id: `${id}-${place}`, role: "option", onclick: () => choose(key) },
      keyName(key),
      count !== null && h("small", format.count(count)),
    );

  function offer(entries, options = []) {
    offered = entries;
    fill(list, options);
    list.hidden = !entries.length;
    input.ariaExpanded = String(!list.hidden);
    activate(-1);
  }

  function activate(place) {
    active = place;
    [...list.children].forEach((option, at) => (option.ariaSelected = String(at === place)));
    input.setAttribute("aria-activedescendant", list.children[place]?.id ?? "");
  }

  function close() {
    wanted = null;
    offer([]);
  }

  function choose(key) {
    input.value = input.dataset.key = key;
    close();
    const blank = input.form.querySelector("input:invalid");
    if (blank) blank.focus();
    else input.form.requestSubmit();
  }

  input.oninput = () => {
    const text = (wanted = input.value.trim());
    if (!text) return close();
    activate(-1);
    setTimeout(async () => {
      if (text !== wanted) return;
      const entries = await titles.find(text, OFFERED);
      const options = await titles.show(entries.map(option));
      if (text === wanted) offer(entries, options);
    }, TYPING_MILLISECONDS);
  };
  input.onkeydown = (event) => {
    if (event.isComposing || event.keyCode === 229) return; // an input method has the key; Safari says so only by 229
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length) {
      event.preventDefault();
      activate(active < 0 && step < 0 ? offered.length - 1 : (active + step + offered.length) % offered.length);
    } else if (event.key === "Enter" && active >= 0) {
      event.preventDefault();
      choose(offered[active].key);
    } else if (event.key === "Escape" || event.key === "Enter") close();
  };
  input.onblur = close;
  list.onmousedown = (event) => event.preventDefault(); // keeps the focus in the box
  close();
  return h("div.completion", input, list);
}
