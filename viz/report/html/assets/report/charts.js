// The pane below the graph: the timeline, the chart by depth, or the legend.
class ChartsPane {
  static narrowest = 700; // pixels in which the wide form of a chart can be read
  static leastDepth = 6; // points that make the chart by depth worth showing first

  constructor(report) {
    this.report = report;
    this.element = one(".chart");
    this.contentsChanged = changeDetector();
    one(".chart-tabs").addEventListener(
      "click",
      ({ target }) => target.value && report.go({ chart: target.value }),
    );
    roveThrough(this.element, ".depth .datum");
  }

  draw(shown) {
    if (shown.isNarrow && shown.pane !== "charts") return;
    const kind = this.kindOf(shown);
    const form = innerWidth < ChartsPane.narrowest ? "narrow" : "wide";
    markCurrent(all(".chart-tabs button"), kind);
    one(".chart-tabs [value=timeline]").hidden = shown.query.charts.timelines.length === 0;
    const isLeftOut =
      kind === "timeline" && !shown.query.charts.timelines.some(({ root }) => root === shown.state.module);
    refill(
      one(".chart-note"),
      isLeftOut && "To stay small, this report leaves out that module's own timeline.",
    );
    this.element.hidden = kind === "none";
    if (kind === "timeline") this.drawTimeline(shown, form);
    if (kind === "depth") this.drawDepth(shown, form);
    if (kind === "legend") this.drawLegend(shown);
  }

  kindOf({ state, query, isNarrow }) {
    const hasTimeline = query.charts.timelines.length > 0;
    const isOffered =
      state.chart === "timeline" ? hasTimeline : state.chart && !(isNarrow && state.chart === "none");
    if (isOffered) return state.chart;
    const points = query.stops[0].depth?.wide.items.filter((item) => item.kind === "datum") ?? [];
    return hasTimeline ? "timeline" : points.length >= ChartsPane.leastDepth ? "depth" : "legend";
  }

  drawTimeline({ query, state, step, path }, form) {
    const { timelines } = query.charts;
    const chart = (timelines.find(({ root }) => root === state.module) ?? timelines[0])[form];
    if (this.contentsChanged("timeline", chart)) {
      this.timeline = new StepChart(chart, "timeline", (choice, gesture) =>
        this.pickInTimeline(choice, gesture),
      );
      refill(this.element, this.timeline.element);
    }
    this.timeline.draw(step, path);
  }

  pickInTimeline({ step, path, finding, root }, gesture) {
    const { report } = this;
    const { shown } = report;
    if (root !== undefined) return report.go({ module: root });
    const selection = finding !== undefined ? "finding:" + finding : path && "path:" + path;
    const moment = step === undefined ? {} : { step };
    const changes = selection ? toSelection(shown, selection, moment) : moment;
    if (gesture) report.go(changes, gesture);
    else report.goToGraph(changes);
  }

  drawDepth(shown, form) {
    const chart = shown.stop.depth?.[form];
    const linkOf = (item) => (item.path ? "path:" + item.path : "node:" + item.node);
    const painted = (item, index) => {
      if (item.kind !== "datum") return paintItem(item);
      const click = () => this.report.goToGraph(toSelection(this.report.shown, linkOf(item)));
      const attributes = {
        role: "button",
        "aria-label": item.label,
        "data-link": linkOf(item),
        "data-focus": "depth:" + index,
        click,
      };
      return paintItem(item, attributes, paintRing(item.bounds));
    };
    if (this.contentsChanged("depth", shown.stop, form)) {
      const missing = () =>
        html(
          "p",
          {},
          leftOut(this.report, shown, "this chart", (stop) => stop.depth),
        );
      refill(
        this.element,
        chart ? paintScene(chart, { class: "depth", role: "group" }, chart.items.map(painted)) : missing(),
      );
      setTabStop(all(".datum", this.element));
    }
    markSelected(all(".datum", this.element), ({ dataset }) =>
      ["path:" + shown.path, "node:" + shown.item?.node].includes(dataset.link),
    );
  }

  drawLegend({ drawing, state }) {
    if (!this.contentsChanged("legend", drawing.legend, state.sized)) return;
    const painted = (entry) => {
      const { width, height } = rectOf(entry.bounds);
      return paintScene({ width, height }, { class: "", viewBox: entry.bounds.join(" ") }, paintItem(entry));
    };
    refill(
      this.element,
      html(
        "div",
        { class: "legend" },
        drawing.legend.filter((entry) => state.sized || !entry.isScale).map(painted),
      ),
    );
  }
}
