// Colours the lines of code, which are in the page already, and links them to the graph.
class CodePane {
  constructor(report) {
    this.selectionChanged = changeDetector();
    this.highlighted = new Set();
    for (const pane of all(".pane.code")) {
      for (const line of all(".line", pane)) line.setAttribute("role", "button");
      roveThrough(pane, ".line").addEventListener("click", (event) => {
        const line = event.target.closest(".line");
        if (line && getSelection().isCollapsed) report.goToGraph(toLine(report.shown, line.dataset.line));
      });
    }
  }

  draw({ input, line, pane }) {
    if (!this.selectionChanged(input, line, pane)) return;
    const code = one(".pane.code", input.root);
    const lines = all(".line", code);
    const isFirstDraw = !this.highlighted.has(input);
    if (isFirstDraw) all(".line code", code).forEach(highlight);
    this.highlighted.add(input);
    const selected = markSelected(lines, (other) => other.dataset.line === line);
    const wanted = selected ?? (isFirstDraw ? one(".line:is(.error, .warning)", code) : null);
    if (wanted) setTabStop(lines, wanted);
    bringIntoPane(wanted, code);
  }
}
