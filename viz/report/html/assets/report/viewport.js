// Pans and zooms a group inside an <svg>, by mouse, touch and keys.
class Viewport {
  static leastReadableScale = 0.72;
  static dragThreshold = 4;

  constructor(svg) {
    this.svg = svg;
    this.world = null;
    this.size = { width: 1, height: 1 };
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.dragged = false;
    this.pointers = new Map();

    svg.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    svg.addEventListener("keydown", (event) => this.onKey(event));
    svg.addEventListener("pointerdown", (event) => {
      this.pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
      this.dragged = false;
    });
    window.addEventListener("pointermove", (event) => this.onMove(event));
    for (const end of ["pointerup", "pointercancel"]) {
      window.addEventListener(end, (event) => this.pointers.delete(event.pointerId));
    }
  }

  show(world, width, height) {
    this.world = world;
    this.size = { width, height };
    this.svg.replaceChildren(world);
    this.apply();
  }

  apply() {
    this.world.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
  }

  fittingScale() {
    return Math.min(1.25, this.svg.clientWidth / this.size.width, this.svg.clientHeight / this.size.height);
  }

  fit() {
    this.scale = this.fittingScale();
    this.centreOn(0, 0);
  }

  // The whole picture if it can be read so; otherwise the part around a point.
  frame(x, y) {
    const acrossOnly = Math.min(1, this.svg.clientWidth / this.size.width);
    const whole = this.fittingScale();
    this.scale = whole >= Viewport.leastReadableScale ? whole : Math.max(acrossOnly, Viewport.leastReadableScale);
    this.centreOn(x, y);
  }

  // As nearly as it can be without leaving empty space beside the picture.
  centreOn(x, y) {
    const offset = (point, length, room) =>
      length <= room ? (room - length) / 2 : Math.min(0, Math.max(room - length, room / 2 - point));
    this.x = offset(x * this.scale, this.size.width * this.scale, this.svg.clientWidth);
    this.y = offset(y * this.scale, this.size.height * this.scale, this.svg.clientHeight);
    this.apply();
  }

  bringIntoView(element) {
    const inner = element.getBoundingClientRect();
    const outer = this.svg.getBoundingClientRect();
    if (inner.left >= outer.left && inner.right <= outer.right && inner.top >= outer.top && inner.bottom <= outer.bottom) return;
    const box = element.getBBox();
    this.centreOn(box.x + box.width / 2, box.y + box.height / 2);
  }

  panBy(right, down) {
    this.x += right;
    this.y += down;
    this.apply();
  }

  // The point under the cursor stays where it is.
  zoomBy(factor, cursor) {
    const outer = this.svg.getBoundingClientRect();
    const x = cursor ? cursor.x - outer.left : outer.width / 2;
    const y = cursor ? cursor.y - outer.top : outer.height / 2;
    const ratio = Math.min(4, Math.max(this.fittingScale() / 2, this.scale * factor)) / this.scale;
    this.scale *= ratio;
    this.panBy((x - this.x) * (1 - ratio), (y - this.y) * (1 - ratio));
  }

  onWheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    this.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.006 : 0.0015)), { x: event.clientX, y: event.clientY });
  }

  onMove(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const now = { x: event.clientX, y: event.clientY };
    const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
    if (!this.dragged && distance(before, now) < Viewport.dragThreshold) return;
    this.dragged = true;
    const other = [...this.pointers.values()].find((pointer) => pointer !== before);
    if (other) this.zoomBy(distance(now, other) / Math.max(1, distance(before, other)), other);
    else this.panBy(now.x - before.x, now.y - before.y);
    this.pointers.set(event.pointerId, now);
  }

  onKey(event) {
    const action = {
      ArrowLeft: () => this.panBy(60, 0),
      ArrowRight: () => this.panBy(-60, 0),
      ArrowUp: () => this.panBy(0, 60),
      ArrowDown: () => this.panBy(0, -60),
      "+": () => this.zoomBy(1.25),
      "-": () => this.zoomBy(0.8),
      0: () => this.fit(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}
