// Finds paths, names, ops and rules in all of a query's graph. Typing only counts; Enter goes to a match.
class Search {
  constructor(report) {
    this.report = report;
    this.field = one(".search");
    this.textChanged = changeDetector();
    this.stopChanged = changeDetector();
    this.entries = null;
    this.matches = [];
    this.field.addEventListener("input", () => report.adjust({ search: this.field.value }));
    this.field.addEventListener("keydown", (event) => {
      actOnKey(event, { Enter: () => this.visit(event.shiftKey ? -1 : 1) });
      if (this.field.value) actOnKey(event, { Escape: () => report.adjust({ search: "" }) });
    });
  }

  draw(shown) {
    const text = shown.state.search.trim().toLowerCase();
    if (this.field.value !== shown.state.search) this.field.value = shown.state.search;
    if (text && this.stopChanged(shown.stop)) this.entries = searchEntries(shown);
    if (this.textChanged(text, shown.stop)) this.matches = text ? matchesOf(text, this.entries) : [];
    const count = this.matches.length;
    const place = this.matches.indexOf(shown.state.select);
    const tally =
      place >= 0 ? `${place + 1} of ${count}` : count === 1 ? "1 match" : `${count || "no"} matches`;
    one(".count").value = text ? tally : "";
  }

  visit(direction) {
    const { shown } = this.report;
    if (this.matches.length === 0) return;
    const place = this.matches.indexOf(shown.state.select);
    const next = place < 0 ? Math.min(direction, 0) : place + direction;
    this.report.goToGraph(toLink(shown, this.matches.at(next % this.matches.length)), "searching");
  }
}

// By selection: the names that a thing goes by, and the other words on it.
function searchEntries({ data, query, stop }) {
  const entries = new Map();
  const add = (selection, names, words = "") =>
    entries.has(selection) || entries.set(selection, { names, words });
  data.findings.forEach((finding, number) => add("finding:" + number, [finding.rule]));
  for (const view of query.views.filter((other) => other.closed.length === 0)) {
    const items = drawingAt(query, stop, view)?.items ?? [];
    for (const item of items) {
      const words = item.shapes.map((shape) => shape.text ?? "").join("\n");
      if (isSelectable(item))
        add(item.path ? "path:" + item.path : selectionOf(item), [item.path ?? "", item.label ?? ""], words);
      else if (item.kind === "mark" && item.finding === undefined)
        add(selectionOf(items[item.to]), [], words);
    }
  }
  for (const { path } of query.parts) add("path:" + path, [path]);
  return entries;
}

// A whole path comes first, then one that ends in the text, so that `head.weight` is not `unused_head.weight`.
function matchesOf(text, entries) {
  const tests = [
    (name, isPath) => isPath && name === text,
    (name) => name === text || name.endsWith("." + text) || name.endsWith("/" + text),
    (name) => name.startsWith(text),
    (name) => name.includes(text),
  ];
  const rankOf = ({ names, words }) => {
    const rank = tests.findIndex((test) =>
      names.some((name, index) => test(name.toLowerCase(), index === 0)),
    );
    return rank < 0 && words.toLowerCase().includes(text) ? tests.length : rank;
  };
  return [...entries]
    .map(([selection, entry]) => ({ selection, rank: rankOf(entry) }))
    .filter(({ rank }) => rank >= 0)
    .sort((first, second) => first.rank - second.rank)
    .map(({ selection }) => selection);
}
