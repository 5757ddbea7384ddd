// A box for a key that completes it from the version's vocabulary: an ARIA combobox.

import { fill, h } from "./dom.js";
import * as format from "./format.js";

const OFFERED = 8;
const TYPING_MILLISECONDS = 60;

/** Choosing a completion submits the form, once every box in it is filled. */
export function keyField(page, ref, name, label, placeholder) {
  const id = `key-${name}`;
  const list = h("ul", { id: `${id}-list`, role: "listbox", "aria-label": "Completions", tabindex: -1 });
  const input = h("input", {
    ...{ id, name, placeholder, value: page.query[name], required: true, "aria-label": label },
    ...{ role: "combobox", "aria-controls": list.id, "aria-autocomplete": "list" },
    ...{ autocomplete: "off", autocapitalize: "off", spellcheck: "false" },
  });
  let offered = [];
  let active = -1;
  let wanted = null; // the prefix whose completions may still be shown

  function offer(entries) {
    offered = entries;
    const option = ({ key, count }, place) =>
      h(
        "li",
        { id: `${id}-${place}`, role: "option", onclick: () => choose(key) },
        h("bdi", key),
        count !== null && h("small", format.count(count)),
      );
    fill(list, entries.map(option));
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
    input.value = key;
    close();
    const blank = input.form.querySelector("input:invalid");
    if (blank) blank.focus();
    else input.form.requestSubmit();
  }

  input.oninput = () => {
    const prefix = (wanted = input.value);
    if (!prefix) return close();
    activate(-1);
    setTimeout(async () => {
      if (prefix !== wanted) return;
      const call = { path: ["models", ref, "vocabulary"], query: { prefix, limit: OFFERED } };
      const reply = await page.send(call).catch(() => ({ data: [] })); // the search itself will name the failure
      if (prefix === wanted) offer(reply.data);
    }, TYPING_MILLISECONDS);
  };
  input.onkeydown = (event) => {
    if (event.isComposing) return;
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
