// Links the findings' cards, which are in the page already, to the graph.
class FindingsPane {
  constructor(report) {
    this.selectionChanged = changeDetector();
    for (const card of all(".finding")) {
      const number = Number(card.dataset.finding);
      const button = html(
        "button",
        { class: "to-graph", click: () => report.goToGraph(toFinding(report.shown, number)) },
        "Show in graph",
      );
      one("header", card).append(button);
      card.addEventListener("click", (event) => {
        const isReading = event.target.closest("button, details") || !getSelection().isCollapsed;
        if (!isReading && !report.shown.isNarrow) report.go(toFinding(report.shown, number));
      });
      for (const names of all(".names", card)) this.linkNames(report, names, number);
    }
  }

  linkNames(report, names, finding) {
    for (const name of names.children) name.setAttribute("role", "button");
    roveThrough(names, "li").addEventListener("click", ({ target }) => {
      if (!target.matches("li")) return;
      report.goToGraph(
        toSelection(report.shown, "path:" + target.textContent, toFinding(report.shown, finding)),
      );
    });
  }

  draw({ input, finding, pane }) {
    if (!this.selectionChanged(input, finding, pane)) return;
    const card = markSelected(
      all(".finding", input.root),
      (other) => Number(other.dataset.finding) === finding,
    );
    bringIntoPane(card, one(".findings", input.root));
  }
}
