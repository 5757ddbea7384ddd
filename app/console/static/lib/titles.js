// The titles of keys, from a model's attributes.

import { h } from "./dom.js";

const TITLE_NAMES = [/^title$/i, /^name$/i, /title$/i, /name$/i, /^(description|label|subject|headline|text)$/i];
const SAMPLED_KEYS = 50;
const URL_CHARACTERS = 6000; // proxies refuse a request line of 8 kB

/** A key as it is shown everywhere. `Titles.show` later puts its title in its place. */
export const keyName = (key) => h("span.key", { "data-key": key }, h("bdi", key));

/** Which of a key's attributes is its title. */
export function titleField(attributes) {
  const texts = Object.keys(attributes).filter((name) => typeof attributes[name] === "string");
  return TITLE_NAMES.map((pattern) => texts.find((name) => pattern.test(name))).find(Boolean);
}

/** One visit's view of a model's attributes. Without them a page is plainer, so no failure here stops it. */
export class Titles {
  #known = new Map();
  #sample = null;

  constructor(page, { id, model, catalog }) {
    // A catalog belongs to its version, and other attributes to the model.
    Object.assign(this, { page, ref: id, owner: catalog ? id : model });
  }

  /** Resolves to the attributes of each key. */
  async attributesOf(keys) {
    const batches = [];
    let room = 0;
    for (const key of new Set(keys.filter((key) => !this.#known.has(key)))) {
      const length = encodeURIComponent(key).length + "&key=".length;
      if (length > room) {
        batches.push([]);
        room = URL_CHARACTERS;
      }
      room -= length;
      batches.at(-1).push(key);
    }
    const fetchBatch = async (key) => {
      const reply = await this.page.send({ path: ["models", this.owner, "attributes"], query: { key } });
      for (const found of reply.results) this.#known.set(found.key, found.attributes);
    };
    await Promise.allSettled(batches.map(fetchBatch));
    return keys.map((key) => this.#known.get(key) ?? {});
  }

  /** Resolves to the attributes of the most frequent keys. */
  sample() {
    const call = { path: ["models", this.ref, "vocabulary"], query: { limit: SAMPLED_KEYS } };
    return (this.#sample ??= this.page.send(call).then(
      ({ data }) => this.attributesOf(data.map(({ key }) => key)),
      () => [],
    ));
  }

  /** Resolves to the keys that begin with a text or, if the model has titles, whose titles hold it. */
  async find(text, limit) {
    const path = ["models", this.ref, "vocabulary"];
    const include = (await this.sample()).map(titleField).find(Boolean);
    const query = include ? { contains: text, include, limit } : { prefix: text, limit };
    return (await this.page.send({ path, query }).catch(() => ({ data: [] }))).data;
  }

  /** Gives every `keyName` among the nodes its title, with the key beside it. Resolves to the nodes. */
  async show(nodes) {
    const elements = [nodes].flat(Infinity).filter((node) => node instanceof Element);
    const names = elements.flatMap((element) => [...element.querySelectorAll(".key:not(.titled)")]);
    const attributes = await this.attributesOf(names.map(({ dataset }) => dataset.key));
    names.forEach((name, at) => {
      const title = attributes[at][titleField(attributes[at])]?.trim();
      if (!title || title === name.dataset.key) return;
      name.classList.add("titled");
      name.title = `${title} (${name.dataset.key})`;
      name.replaceChildren(h("bdi", title), h("small", name.dataset.key));
    });
    return nodes;
  }
}
