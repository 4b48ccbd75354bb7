// Every string reaches the page as a text node, through `make` or `textContent`, and never as markup.

const find = (selector, within = document) => within.querySelector(selector);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const figure = (value) => value.toLocaleString("en-US");
const count = (value, noun) => `${figure(value)} ${noun}${value === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function fill(element, children) {
  const fragment = new DocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  element.replaceChildren(fragment);
}

const instance = (template) => find(template).content.firstElementChild.cloneNode(true);
