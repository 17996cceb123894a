// The ways through lists and charts by keyboard.

// Runs the action of the key that was pressed, if it has one.
function actOnKey(event, actions) {
  if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  event.stopPropagation();
  actions[event.key]();
}

// A long list is one stop for Tab. The arrow keys move within it, and Enter or Space clicks.
function roveThrough(container, selector) {
  container.addEventListener("focusin", (event) => {
    if (event.target.matches(selector)) setTabStop(all(selector, container), event.target);
  });
  container.addEventListener("keydown", (event) => {
    if (!event.target.matches(selector)) return;
    const members = all(selector, container).filter((member) => !member.closest("details:not([open])"));
    const focusBy = (count) => () =>
      members[clamp(members.indexOf(event.target) + count, 0, members.length - 1)].focus();
    const click = () => event.target.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    actOnKey(event, {
      ArrowUp: focusBy(-1),
      ArrowLeft: focusBy(-1),
      ArrowDown: focusBy(1),
      ArrowRight: focusBy(1),
      PageUp: focusBy(-10),
      PageDown: focusBy(10),
      Home: focusBy(-Infinity),
      End: focusBy(Infinity),
      Enter: click,
      " ": click,
    });
  });
  setTabStop(all(selector, container));
  return container;
}

function setTabStop(members, stop = members[0]) {
  for (const member of members) member.setAttribute("tabindex", member === stop ? 0 : -1);
}

// Drawing replaces elements. The focus goes to the new one with the same `data-focus`, or else to `fallback()`.
function keepingFocus(draw, fallback) {
  const focused = document.activeElement;
  draw();
  const isShown = (element) => element.getClientRects().length > 0;
  if (!focused || focused === document.body || isShown(focused)) return;
  const heir = all("[data-focus]").find(
    (other) => other.dataset.focus === focused.dataset.focus && isShown(other),
  );
  (heir ?? fallback())?.focus({ preventScroll: true });
}
