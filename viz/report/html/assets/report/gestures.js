// Reads drags, pinches and the wheel on an element, and calls `pan(right, down)` and `zoom(factor, point)`.
class Gestures {
  static dragThreshold = 4; // pixels

  constructor(element, { pan, zoom }) {
    Object.assign(this, { element, pan, zoom });
    this.pointers = new Map();
    this.dragged = false; // so the click that ends a drag is none
    element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.pointers.set(event.pointerId, this.pointOf(event));
      this.dragged = false;
    });
    addEventListener("pointermove", (event) => this.onMove(event));
    for (const end of ["pointerup", "pointercancel"])
      addEventListener(end, (event) => this.pointers.delete(event.pointerId));
  }

  pointOf(event) {
    const corner = this.element.getBoundingClientRect();
    return { x: event.clientX - corner.x, y: event.clientY - corner.y };
  }

  onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.006 : 0.0015)), this.pointOf(event));
  }

  onMove(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const now = this.pointOf(event);
    const distance = (from, to) => Math.hypot(from.x - to.x, from.y - to.y);
    if (!this.dragged && distance(before, now) < Gestures.dragThreshold) return;
    this.dragged = true;
    const other = [...this.pointers.values()].find((pointer) => pointer !== before);
    if (other) this.zoom(distance(now, other) / Math.max(1, distance(before, other)), other);
    else this.pan(now.x - before.x, now.y - before.y);
    this.pointers.set(event.pointerId, now);
  }
}
