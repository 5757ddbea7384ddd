// Keys as labels on a plane, joined by lines or arrows. No two labels overlap.

import { withArrowKeys } from "../lib/arrow-keys.js";
import { fill, h, svg, whenSized } from "../lib/dom.js";
import { keyName } from "../lib/titles.js";

const GAP = 5;
const ARROW_HEAD = 11;
let lastSeen = new Map(); // key -> its box on the map before, from where it glides

/**
 * A label is { key, point, href, title, style, strength }; earlier ones get the better places.
 * A line is { from, to, style }, by the labels' positions in the list; the style "arrow" has a head.
 * `margin` is the share of each side that the points keep clear of.
 */
export function keyMap(name, labels, lines, margin = 0.07) {
  const elements = labels.map(({ key, href, title, style, strength }) =>
    h(`a.label.${style}`, { href, title, "--strength": strength }, keyName(key)),
  );
  const drawing = svg("svg", { "aria-hidden": "true" });
  const map = h("div.map", { role: "group", "aria-label": name }, drawing, elements);
  withArrowKeys(
    map,
    elements.filter(({ href }) => href),
    "map-stop",
  );
  const before = lastSeen;
  let drawn = false;

  return whenSized(map, (width, height) => {
    const xs = spread(
      labels.map(({ point }) => point[0]),
      width,
      margin,
    );
    const ys = spread(
      labels.map(({ point }) => point[1]),
      height,
      margin,
    );
    const boxes = [];
    elements.forEach((element, i) => {
      const wanted = { x: xs[i], y: ys[i], w: element.offsetWidth, h: element.offsetHeight };
      const arrows = lines.filter(({ from, to, style }) => style === "arrow" && boxes[from] && boxes[to]);
      const taken = [
        ...boxes.filter(Boolean),
        ...arrows.flatMap(({ from, to }) => dotsBetween(boxes[from], boxes[to])),
      ];
      boxes.push(nearestFree(wanted, taken, width, height));
    });
    elements.forEach((element, i) => {
      element.style.visibility = boxes[i] ? "" : "hidden";
      if (!boxes[i]) return;
      element.style.translate = corner(boxes[i]);
      if (!drawn && before.size) glide(element, before.get(labels[i].key));
    });
    const shown = lines.filter(({ from, to }) => boxes[from] && boxes[to]);
    fill(
      drawing,
      shown.map(({ from, to, style }) => connector(boxes[from], boxes[to], style)),
    );
    lastSeen = new Map(labels.map(({ key }, i) => [key, boxes[i]]));
    drawn = true;
  });
}

function spread(values, length, margin) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return values.map(
    (value) => length * (margin + (1 - 2 * margin) * (high > low ? (value - low) / (high - low) : 0.5)),
  );
}

/** Walks a spiral out from the wanted box, whose x and y are its centre. Null if the map is full. */
function nearestFree(wanted, taken, width, height) {
  const within = (value, size, length) => Math.min(length - size / 2 - GAP, Math.max(size / 2 + GAP, value));
  for (let step = 0, radius = 0; radius < Math.max(width, height); radius = 3 * Math.sqrt(++step)) {
    const x = within(wanted.x + radius * Math.cos(2.4 * step), wanted.w, width);
    const y = within(wanted.y + radius * Math.sin(2.4 * step), wanted.h, height);
    const clear = (box) =>
      Math.abs(box.x - x) >= (box.w + wanted.w) / 2 + GAP || Math.abs(box.y - y) >= (box.h + wanted.h) / 2 + GAP;
    if (taken.every(clear)) return { ...wanted, x, y };
  }
  return null;
}

/** Boxes along an arrow, which keep later labels off it. */
function dotsBetween(from, to, count = 40) {
  const between = (axis, step) => from[axis] + ((to[axis] - from[axis]) * step) / count;
  return Array.from({ length: count }, (_, step) => ({ x: between("x", step), y: between("y", step), w: 8, h: 8 }));
}

function corner({ x, y, w, h }) {
  return `${Math.round(x - w / 2)}px ${Math.round(y - h / 2)}px`;
}

function glide(element, from) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const start = from ? { translate: corner(from) } : { opacity: 0 };
  element.animate([{ ...start, offset: 0 }], { duration: 450, easing: "ease-in-out" });
}

/** From the edge of one box to the edge of the other. */
function connector(from, to, style) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const [dx, dy] = [(to.x - from.x) / length, (to.y - from.y) / length];
  const inside = (box) => (style === "link" ? 0 : Math.min(box.w / 2 / Math.abs(dx), box.h / 2 / Math.abs(dy)) + GAP);
  const [start, end] = [inside(from), length - inside(to)];
  const at = (along, aside = 0) => `${from.x + along * dx - aside * dy} ${from.y + along * dy + aside * dx}`;
  const head = style === "arrow" ? `M${at(end - ARROW_HEAD, 6)} L${at(end)} L${at(end - ARROW_HEAD, -6)}` : "";
  return svg(`path.${style}`, { d: `M${at(start)} L${at(end)} ${head}` });
}
