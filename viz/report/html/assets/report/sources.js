// The Sources pane: for each query, its sources at the step shown.
class SourcesPane {
  constructor(report) {
    this.report = report;
    this.unfolded = new Set();
    this.stepChanged = changeDetector();
    this.selectionChanged = changeDetector();
    for (const { root } of report.inputs) {
      one(".sources .pane-title", root).after(html("div", { class: "at-step" }));
      one(".whole-run", root)?.removeAttribute("open");
    }
  }

  draw(shown) {
    if (shown.pane !== "sources") return;
    const pane = one(".sources", shown.input.root);
    if (this.stepChanged(shown.stop))
      refill(
        one(".at-step", pane),
        shown.data.queries.map((query) => this.table(shown, query)),
      );
    const isNewSelection = this.selectionChanged(shown.query, shown.path);
    const current = all(".at-step > .card", pane)[shown.data.queries.indexOf(shown.query)];
    const isSelected = (row) => current.contains(row) && row.dataset.link === "path:" + shown.path;
    const row = markSelected(all(".source-row", pane), isSelected);
    if (isNewSelection) bringIntoPane(row, pane);
  }

  // A row leads to the query and the step that its table is of.
  table(shown, query) {
    const there = shownMoment({ ...shown.state, ...toQuery(shown, query) }, shown.data);
    const { sources } = there.stop;
    const follow = (link) =>
      this.report.goToGraph(toSelection(this.report.shown, link, toQuery(this.report.shown, query)));
    const name = `sources of ${shown.data.queries.indexOf(query)}:`;
    return html(
      "div",
      { class: "card flush" },
      html("h4", {}, [query.title, sources?.when].filter(Boolean).join(", ")),
      sources
        ? paintSourceList(sourceRows(sources), sources.note, {
            name,
            shortest: 14,
            unfolded: this.unfolded,
            follow,
          })
        : html(
            "p",
            {},
            leftOut(this.report, there, "this table", (stop) => query === shown.query && stop.sources),
          ),
    );
  }
}
