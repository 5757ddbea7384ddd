// Builds elements. A string among the children always becomes a text node, never markup.

/** h("a.button", { href, onclick }, "Text", nodes). The attributes are optional; null and false are left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return element;
}

/** Calls draw(width, height) once the element is on the page, and again whenever its size changes. */
export function whenSized(element, draw) {
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width) draw(contentRect.width, contentRect.height);
  }).observe(element);
  return element;
}

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}
