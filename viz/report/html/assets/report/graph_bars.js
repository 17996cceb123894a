// What stands above and below the graph: the trail of groups, the colouring, and the remark on the step.
class GraphBars {
  constructor(report) {
    this.report = report;
    this.viewChanged = changeDetector();
    this.drawingChanged = changeDetector();
    one(".by-size").addEventListener("change", (event) => report.adjust({ sized: event.target.checked }));
  }

  draw(shown) {
    one(".by-size").checked = shown.state.sized;
    if (this.viewChanged(shown.query, shown.view, shown.pane)) this.drawCrumbs(shown);
    if (this.drawingChanged(shown.drawing, shown.stop, shown.caveat))
      refill(one(".remark"), this.remark(shown));
  }

  // The last gives its whole path.
  drawCrumbs({ query, view }) {
    const crumb = (other) =>
      html(
        "button",
        { click: () => this.report.goUpTo(other), "data-focus": "crumb:" + other.group },
        other.label ?? "whole graph",
      );
    const crumbs = one(".crumbs");
    refill(
      crumbs,
      viewsAround(query, view).map(crumb),
      html("b", { "aria-current": "location" }, view.path ?? view.label ?? "whole graph"),
    );
    crumbs.scrollLeft = crumbs.scrollWidth;
  }

  remark(shown) {
    const { query, view, drawing, isOutline, caveat } = shown;
    if (!isOutline) return [drawing.remark, caveat].filter(Boolean).join("; ");
    const number = query.views.indexOf(view);
    return [
      `The outline is that of step ${view.sampleStep}. `,
      leftOut(this.report, shown, "this graph's numbers", (stop) => stop.drawings[number]),
    ];
  }
}

// Says that something was not stored at the step shown, and offers the nearest stop for which `has` holds.
function leftOut(report, { query, step, stop }, what, has) {
  const nearest = nearestStop(query, step, has);
  const go = () => report.go({ step: nearest.first, pass: stopsAt(query, nearest.first).indexOf(nearest) });
  return html(
    "span",
    { class: "left-out" },
    `To stay small, this report leaves out ${what} at ${stepsText(stop)}; `,
    html("code", {}, "whygrad gui"),
    " has every step. ",
    nearest && html("button", { class: "link", click: go }, "Go to " + stepsText(nearest)),
  );
}
