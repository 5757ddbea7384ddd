// A group of links as one stop of the Tab key.

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** An arrow key moves to the nearest link that way. With an `id`, the next view's group of that id gets the focus. */
export function withArrowKeys(group, links, id) {
  function rest(on) {
    for (const link of links) {
      link.tabIndex = link === on ? 0 : -1;
      if (id) link.id = link === on ? id : "";
    }
  }
  group.addEventListener("focusin", ({ target }) => links.includes(target) && rest(target));
  group.addEventListener("keydown", (event) => {
    const direction = DIRECTIONS[event.key];
    if (!direction || event.altKey || event.metaKey || !links.includes(event.target)) return;
    event.preventDefault();
    const costs = links.map((link) => cost(event.target, link, direction));
    const least = Math.min(...costs);
    if (least < Infinity) links[costs.indexOf(least)].focus();
  });
  rest(links[0]);
  return group;
}

/** The distance ahead, plus twice that to the side. */
function cost(from, to, [dx, dy]) {
  const [a, b] = [from, to].map((link) => link.getBoundingClientRect());
  const [x, y] = [b.x + b.width / 2 - a.x - a.width / 2, b.y + b.height / 2 - a.y - a.height / 2];
  const ahead = x * dx + y * dy;
  return ahead > 1 && to.style.visibility !== "hidden" ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
}
