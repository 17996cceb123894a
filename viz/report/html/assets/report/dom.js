// Makes elements. Children that are strings become text nodes, and no script here parses markup, so users'
// text stays text.

function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) made.append(child);
  return made;
}

// An attribute that is a function listens to the event of that name.
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function refill(parent, ...children) {
  parent.replaceChildren();
  filled(parent, {}, children);
}

// A module path, which may wrap between its parts.
const breakable = (path) => path.split(/(?<=[./])/).map((part) => [part, html("wbr")]);

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

// Marks the buttons of a row of tabs by their value.
function markCurrent(buttons, value) {
  for (const button of buttons) button.setAttribute("aria-current", button.value === value);
}

// Gives the class `selected` to just those of `elements` that pass, and returns the first.
function markSelected(elements, isSelected) {
  for (const element of elements) element.classList.toggle("selected", isSelected(element));
  return elements.find(isSelected);
}

// Scrolls a pane only if nothing of the element can be seen, so that what was clicked stays under the pointer.
function bringIntoPane(element, pane) {
  if (!element) return;
  for (let folded = element.closest("details"); folded; folded = folded.parentElement.closest("details"))
    folded.open = true;
  const inner = element.getBoundingClientRect();
  const outer = pane.getBoundingClientRect();
  const overlap = Math.min(inner.bottom, outer.bottom) - Math.max(inner.top, outer.top);
  if (overlap >= Math.min(inner.height / 2, 24)) return;
  pane.scrollTop += inner.top - outer.top - Math.max(8, (outer.height - inner.height) / 2);
}

// A function that tells whether its arguments differ from those of its last call. With it, each part of the
// page is drawn again only when what it shows has changed.
function changeDetector() {
  let last = null;
  return (...values) => {
    const changed = !last || values.some((value, index) => value !== last[index]);
    last = values;
    return changed;
  };
}
