// Holds the state, keeps it in the address, and has the page drawn whenever it changes.
class Store {
  // Browsers refuse a page that rewrites its address at the rate of a drag.
  static writeInterval = 150; // milliseconds

  constructor(draw) {
    this.draw = draw;
    this.state = stateOf(location.hash);
    this.gesture = null;
    this.timer = null;
    // In a notebook's frame the page has no address of its own.
    this.hasAddress = location.protocol !== "about:";
    addEventListener("popstate", () => this.readAddress());
    for (const end of ["pointerup", "keyup", "click"]) addEventListener(end, () => this.flush());
  }

  // A move that Back undoes. Successive moves of one gesture, such as a drag of the slider, count as one.
  go(changes, gesture = null) {
    if (gesture && gesture === this.gesture) return this.adjust(changes);
    this.flush();
    const before = fragmentOf({ ...this.state, view: null });
    this.gesture = gesture;
    this.state = { ...this.state, ...changes };
    const isMove = fragmentOf({ ...this.state, view: null }) !== before;
    this.writeAddress(isMove ? "pushState" : "replaceState");
    this.draw(this.state);
  }

  // A change that Back passes over, such as a pan.
  adjust(changes) {
    this.state = { ...this.state, ...changes };
    this.timer ??= setTimeout(() => this.flush(), Store.writeInterval);
    this.draw(this.state);
  }

  flush() {
    if (this.timer === null) return;
    this.cancelWrite();
    this.writeAddress("replaceState");
  }

  cancelWrite() {
    clearTimeout(this.timer);
    this.timer = null;
  }

  writeAddress(method) {
    if (this.hasAddress) history[method](null, "", fragmentOf(this.state));
  }

  readAddress() {
    this.cancelWrite();
    this.gesture = null;
    this.state = stateOf(location.hash);
    this.draw(this.state);
  }
}
