// Lays out the facts of the selection at the step shown. It stands beside the graph, and never over it.
class Inspector {
  constructor(report) {
    this.report = report;
    this.element = one(".inspector");
    this.unfolded = new Set();
    this.contentsChanged = changeDetector();
    this.selectionChanged = changeDetector();
    this.follow = (link) => report.go(toLink(report.shown, link));
  }

  draw(shown) {
    const { item, path, facts } = shown;
    this.element.hidden = !item && !facts && !shown.query.parts.some((part) => part.path === path);
    if (!this.contentsChanged(shown.stop, shown.view, item, path, facts) || this.element.hidden) return;
    const scrolled = this.selectionChanged(shown.state.select) ? 0 : this.element.scrollTop;
    const close = html(
      "button",
      { class: "close", "aria-label": "Close the inspector", click: () => this.report.closeInspector() },
      "×",
    );
    refill(
      this.element,
      html("header", {}, html("h3", {}, breakable(facts?.title ?? path ?? item?.label ?? "")), close),
      facts?.kind && html("p", { class: "kind" }, facts.kind),
      item?.sign && this.toggleButton(shown),
      facts ? this.facts(shown) : this.factsLeftOut(shown),
    );
    this.element.scrollTop = scrolled;
  }

  toggleButton(shown) {
    const { item } = shown;
    const action = item.kind === "open" ? "Close" : "Open";
    if (!toggling(shown, item))
      return html(
        "p",
        { class: "left-out" },
        `${action} this group in whygrad gui: to stay small, this report leaves that view out.`,
      );
    return html(
      "button",
      { class: "toggle", click: () => this.report.toggle(item) },
      `${action} ${item.path === shown.path ? "this group" : item.label}`,
    );
  }

  facts(shown) {
    const { remark, findings, facts, parameters, history, sections } = shown.facts;
    const finding = ({ finding: number, holds, text }) =>
      html(
        "p",
        { class: "verdict-note " + (holds ? shown.data.findings[number].severity : "note") },
        paintPhrase(text, this.follow),
      );
    return [
      findings.map(finding),
      this.rows(facts),
      this.history(shown, history),
      parameters && this.parameters(parameters, sourceRows(parameters)),
      remark && html("p", { class: "faint" }, remark),
      sections.map((section) => this.section(section)),
    ];
  }

  // The step's table and the history may be there all the same.
  factsLeftOut(shown) {
    const { query, stop, path, item } = shown;
    const rows =
      path && stop.sources ? sourceRows(stop.sources).filter(({ name }) => isWithin(name, path)) : [];
    const selections = ["path:" + path, item && selectionOf(item)];
    const hasFacts = (other) => selections.some((selection) => other.described.includes(selection));
    return [
      this.history(shown, query.parts.find((part) => part.path === path)?.history),
      rows.length > 0 && this.parameters(stop.sources, rows),
      html("p", {}, leftOut(this.report, shown, rows.length > 0 ? "its other facts" : "its facts", hasFacts)),
    ];
  }

  heading(title, when) {
    return html("h4", {}, title, when && html("span", { class: "when" }, when));
  }

  rows(facts) {
    return (
      facts.length > 0 &&
      html(
        "dl",
        {},
        facts.map(({ label, text }) => [
          html("dt", {}, label),
          html("dd", {}, paintPhrase(text, this.follow)),
        ]),
      )
    );
  }

  parameters({ when, note }, rows) {
    const options = { name: "parameters:", shortest: 6, unfolded: this.unfolded, follow: this.follow };
    return html(
      "section",
      { class: "parameters" },
      this.heading("Parameters", when),
      paintSourceList(rows, note, options),
    );
  }

  history({ query, step }, number) {
    if (number === undefined) return null;
    const chart = query.charts.histories[number];
    const go = (changes, gesture) => this.report.go({ step: changes.step }, gesture);
    return html(
      "section",
      { class: "history" },
      this.heading("History"),
      chart
        ? new StepChart(chart, "history", go).draw(step)
        : html("p", { class: "left-out" }, "To stay small, this report leaves this chart out."),
    );
  }

  section({ title, when, facts, note, histogram }) {
    const figure =
      histogram &&
      html(
        "figure",
        {},
        html("figcaption", {}, histogram.caption),
        paintScene(
          histogram.chart,
          { class: "histogram", role: "img" },
          histogram.chart.items.map((item) => paintItem(item)),
        ),
      );
    return html(
      "section",
      {},
      this.heading(title, when),
      this.rows(facts),
      note && html("p", {}, paintPhrase(note, this.follow)),
      figure,
    );
  }
}
