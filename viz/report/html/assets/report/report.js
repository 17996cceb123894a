// Joins the parts of the page. Each has `draw(shown)`, which makes it show a state, and changes the state only
// through the methods here: no part tells another what to do.
class Report {
  constructor(inputs) {
    this.inputs = inputs;
    this.camerasLeft = new Map(); // by view: where the reader last was in it
    this.store = new Store((state) => this.draw(state));
    this.stage = new Stage(this);
    // The stage comes last, since the others decide how much room it has.
    const kinds = [Controls, Search, FindingsPane, SourcesPane, CodePane, GraphBars, Inspector, ChartsPane];
    this.parts = [...kinds.map((Part) => new Part(this)), this.stage];
    addEventListener("resize", () => this.stage.refit());
    addEventListener("keydown", (event) => this.onKey(event));
    this.draw(this.store.state);
  }

  draw(state) {
    this.shown = shownOf(state, this.inputs);
    const fallback = () => (this.stage.camera ? this.stage.canvas : one(".panes [aria-current=true]"));
    keepingFocus(() => this.parts.forEach((part) => part.draw(this.shown)), fallback);
  }

  // Unless the move says otherwise, the graph stays where it is, or moves just enough to show what is selected.
  go(changes, gesture) {
    const { view: camera } = this.store.state;
    const kept = camera === "fit" ? camera : (this.stage.camera ?? camera);
    this.camerasLeft.set(this.shown.view, kept);
    this.store.go({ view: kept, ...changes }, gesture);
    if ("select" in changes || "pane" in changes) this.stage.reveal(this.shown.item);
  }

  // On a narrow screen, this also brings the graph's pane to the front.
  goToGraph(changes, gesture) {
    this.go(this.shown.isNarrow ? { ...changes, pane: "graph" } : changes, gesture);
  }

  adjust(changes) {
    this.store.adjust(changes);
  }

  // Whether the report has the group opened or closed.
  toggle(item) {
    const changes = toggling(this.shown, item);
    if (!changes) return false;
    this.go(changes);
    this.attendTo((other) => other.group === item.group);
    return true;
  }

  // To a view around the present one, as the reader left it.
  goUpTo(view) {
    const around = [...viewsAround(this.shown.query, this.shown.view), this.shown.view];
    const left = around[around.indexOf(view) + 1];
    this.go({ ...toView(view), select: "", view: this.camerasLeft.get(view) ?? null });
    this.attendTo((other) => other.group === left.group);
  }

  closeInspector() {
    const { item } = this.shown;
    const hadFocus = one(".inspector").contains(document.activeElement);
    this.go({ select: "" });
    if (hadFocus) this.attendTo((other) => other === item);
  }

  // Brings an item into sight and gives it the focus, if the drawing has one that passes.
  attendTo(test) {
    const item = this.shown.drawing.items.find((other) => isSelectable(other) && test(other));
    if (!item) return;
    this.stage.reveal(item);
    this.stage.elementOf(item).focus({ preventScroll: true });
  }

  onKey(event) {
    const { state, query, view } = this.shown;
    actOnKey(event, {
      Escape: () =>
        state.select ? this.closeInspector() : view.group && this.goUpTo(query.views[view.parent]),
    });
    if (event.target !== one(".search")) actOnKey(event, { "/": () => one(".search").focus() });
  }
}

async function startReport() {
  const tabs = all(".inputs button");
  const read = async (root, number) => ({
    root,
    tab: tabs[number],
    isInTrouble: !tabs[number].matches(".good"),
    data: await unpack(one("script", root).textContent),
  });
  try {
    const inputs = await Promise.all(all(".input").map(read));
    one(".report").removeAttribute("aria-busy");
    new Report(inputs);
  } catch (error) {
    // A browser that is too old still gets the text.
    document.documentElement.classList.remove("scripted");
    throw error;
  }
}
