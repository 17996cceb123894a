// The graph itself: paints the drawing, moves the camera, and turns clicks and keys on boxes into moves.
class Stage {
  constructor(report) {
    this.report = report;
    this.canvas = one(".canvas");
    this.world = this.canvas.appendChild(svg("g", { class: "world" }));
    this.drawingChanged = changeDetector();
    this.selectionChanged = changeDetector();
    this.camera = null; // as last drawn; null while the stage is out of sight
    this.firstClick = null;
    this.gestures = new Gestures(this.canvas, {
      pan: (right, down) => this.moveCamera(panned(this.camera, right, down)),
      zoom: (factor, point) => this.zoom(factor, point),
    });
    this.canvas.addEventListener("click", (event) => this.onClick(event));
    this.canvas.addEventListener("keydown", (event) => this.onKey(event));
    this.canvas.addEventListener(
      "focusin",
      ({ target }) => target.matches(":focus-visible") && this.reveal(this.itemAt(target)),
    );
    addEventListener("click", (event) => this.onAnyClick(event), { capture: true });
    for (const type of ["keydown", "popstate"])
      addEventListener(type, () => (this.firstClick = null), { capture: true });
    one(".zoom-in").addEventListener("click", () => this.zoom(1.25));
    one(".zoom-out").addEventListener("click", () => this.zoom(0.8));
    one(".fit").addEventListener("click", () => report.adjust({ view: "fit" }));
  }

  draw(shown) {
    this.shown = shown;
    if (this.drawingChanged(shown.drawing, shown.isOutline, shown.state.sized)) this.paint(shown);
    if (this.selectionChanged(this.world.firstChild, shown.item)) this.markSelection(shown);
    const { width, height } = this.canvas.getBoundingClientRect();
    this.size = { width, height };
    this.camera = null;
    if (width === 0 || height === 0) return;
    const subject = shown.item ? this.extentOf(shown.item) : rectOf(shown.drawing.focus);
    this.camera = cameraFor(shown.state.view, subject, shown.drawing, this.size);
    const { x, y, scale } = this.camera;
    this.world.setAttribute("transform", `scale(${scale}) translate(${-x} ${-y})`);
  }

  paint({ drawing, isOutline, state }) {
    const look = isOutline ? withoutNumbers : state.sized ? (item) => item : withoutSizeColours;
    const painted = (item) => {
      if (!isSelectable(item)) return paintItem(look(item));
      const attributes = {
        tabindex: 0,
        role: "button",
        "aria-label": item.label,
        "data-path": item.path,
        "data-focus": selectionOf(item),
      };
      const sign = item.sign && svg("g", { class: "sign" }, paintRing(item.sign, 5));
      return paintItem(
        { ...look(item), tooltip: item.path ?? item.label },
        attributes,
        paintRing(item.bounds, 3),
        sign,
      );
    };
    refill(this.world, drawing.items.map(painted));
  }

  markSelection({ drawing: { items }, item }) {
    const lit = item && isBox(item) ? connectedTo(item, items) : null;
    items.forEach((other, index) => {
      const { classList } = this.world.children[index];
      classList.toggle("selected", other === item);
      classList.toggle(
        "unrelated",
        Boolean(lit) && other.kind !== "open" && !lit.has(other.kind === "mark" ? items[other.to] : other),
      );
    });
  }

  // With the marks on it.
  extentOf(item) {
    const { items } = this.shown.drawing;
    const rects = [item, ...items.filter((other) => other.kind === "mark" && items[other.to] === item)].map(
      ({ bounds }) => rectOf(bounds),
    );
    const [x, y] = [Math.min(...rects.map((rect) => rect.x)), Math.min(...rects.map((rect) => rect.y))];
    const [right, bottom] = [
      Math.max(...rects.map((rect) => rect.x + rect.width)),
      Math.max(...rects.map((rect) => rect.y + rect.height)),
    ];
    return { x, y, width: right - x, height: bottom - y };
  }

  // A mark counts as the box that it sits on.
  itemAt(element) {
    const { items } = this.shown.drawing;
    const item = items[[...this.world.children].indexOf(element.closest(".world > g"))];
    return item?.kind === "mark" ? items[item.to] : item && isSelectable(item) ? item : undefined;
  }

  elementOf(item) {
    return this.world.children[this.shown.drawing.items.indexOf(item)];
  }

  // The camera

  moveCamera(camera) {
    this.report.adjust({ view: bounded(camera, this.shown.drawing, this.size) });
  }

  zoom(factor, point = { x: this.size.width / 2, y: this.size.height / 2 }) {
    this.moveCamera(zoomed(this.camera, factor, point, this.shown.drawing, this.size));
  }

  reveal(item) {
    if (!item || !this.camera || this.shown.state.view === "fit") return;
    const camera = revealing(this.extentOf(item), this.camera, this.size);
    if (camera.x !== this.camera.x || camera.y !== this.camera.y) this.moveCamera(camera);
  }

  // After the window has changed its size: a drawing that was whole stays so, and any other keeps its middle.
  refit() {
    const { camera, size, shown } = this;
    const { width, height } = this.canvas.getBoundingClientRect();
    if (!camera || !shown.state.view) return this.report.adjust({});
    if (showsWhole(camera, shown.drawing, size)) return this.report.adjust({ view: "fit" });
    this.report.adjust({ view: panned(camera, (width - size.width) / 2, (height - size.height) / 2) });
    this.reveal(this.shown.item);
  }

  // Clicks and keys

  select(item) {
    const showsFinding = item?.finding !== undefined && !this.shown.isNarrow;
    this.report.go({ select: item ? selectionOf(item) : "", ...(showsFinding ? { pane: "findings" } : {}) });
  }

  onClick(event) {
    if (this.gestures.dragged) return;
    const item = this.itemAt(event.target);
    const isOnSign = event.target.closest(".sign") !== null;
    this.firstClick = { group: !isOnSign && item?.sign && item };
    if (!(isOnSign && this.report.toggle(item))) this.select(item);
  }

  // The first click of two may have opened the inspector or a group, so the second lands on something else.
  // It belongs to what the first one hit.
  onAnyClick(event) {
    if (event.detail < 2) this.firstClick = null;
    if (!this.firstClick) return;
    event.stopPropagation();
    event.preventDefault();
    if (this.firstClick.group) this.report.toggle(this.firstClick.group);
    this.firstClick = {};
  }

  onKey(event) {
    const item = this.itemAt(event.target);
    const pan = (right, down) => () => this.moveCamera(panned(this.camera, right, down));
    actOnKey(event, {
      Enter: () => (item?.sign && this.report.toggle(item)) || this.select(item),
      " ": () => this.select(item),
      ArrowLeft: pan(60, 0),
      ArrowRight: pan(-60, 0),
      ArrowUp: pan(0, 60),
      ArrowDown: pan(0, -60),
      "+": () => this.zoom(1.25),
      "-": () => this.zoom(0.8),
      0: () => this.report.adjust({ view: "fit" }),
    });
  }
}

// A box, what it is computed from and what is computed from it, with the edges between them.
function connectedTo(box, items) {
  const edges = items.filter((item) => item.kind === "edge");
  const connected = new Set([box]);
  for (const [near, far] of [
    ["from", "to"],
    ["to", "from"],
  ]) {
    const reached = new Set([box]);
    for (const item of reached) {
      for (const edge of edges.filter((candidate) => items[candidate[near]] === item)) {
        reached.add(items[edge[far]]);
        connected.add(edge).add(items[edge[far]]);
      }
    }
  }
  return connected;
}
