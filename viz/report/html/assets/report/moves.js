// What each thing that a reader can do changes in the state. A move that leaves `view` out keeps the camera.

const wholeGraph = { group: "", closed: [], view: null };

function toInput(number) {
  return {
    input: number,
    query: null,
    step: null,
    pass: null,
    select: "",
    module: "",
    search: "",
    ...wholeGraph,
  };
}

// At the same step, if both lines ran for several.
function toQuery(shown, query) {
  if (query === shown.query) return {};
  const step = shown.query.stops.length > 1 && query.stops.length > 1 ? shown.step : null;
  return {
    query: shown.data.queries.indexOf(query),
    step,
    pass: null,
    select: "",
    module: "",
    ...wholeGraph,
  };
}

function toView(view) {
  return { group: view.group, closed: view.closed, view: null };
}

// To the view that shows a selection, after `changes`, which may lead to another query or step first.
function toSelection(shown, selection, changes = {}) {
  const there = shownOf({ ...shown.state, ...changes, input: 0 }, [shown.input]);
  const found = locate(selection, there.data, there.query, there.stop, there.view);
  const holdsAtEveryStep = !["node", "group"].includes(parseSelection(selection).kind);
  const select = holdsAtEveryStep ? selection : found ? selectionOf(found.item) : "";
  return { ...changes, select, ...(found && found.view !== there.view ? toView(found.view) : {}) };
}

// The step stays if the finding is marked in it.
function toFinding(shown, number) {
  const { query, step, pass } = shown.data.findings[number];
  const isMarked = shown.stop.drawings.some((drawing) =>
    drawing?.items.some((item) => item.finding === number),
  );
  const isHere = query === undefined || (isMarked && shown.data.queries[query] === shown.query);
  return toSelection(
    shown,
    "finding:" + number,
    isHere ? {} : { ...toQuery(shown, shown.data.queries[query]), step, pass },
  );
}

// To the line's finding, or else the query that it makes, or else its box in this query or in another.
function toLine(shown, line) {
  const selection = "line:" + line;
  const { findings, queries } = shown.data;
  const finding = findings.findIndex((other) => other.line === line);
  if (finding >= 0) return { ...toFinding(shown, finding), pane: "findings" };
  const candidates = [shown.query, ...queries];
  const query =
    candidates.find((other) => other.line === line) ??
    candidates.find((other) => locate(selection, shown.data, other, stopsAt(other, shown.step)[0]));
  return toSelection(shown, selection, toQuery(shown, query ?? shown.query));
}

function toLink(shown, link) {
  const { kind, name } = parseSelection(link);
  return kind === "finding" ? toFinding(shown, Number(name)) : toSelection(shown, link);
}

// Opens a closed group, or closes an open one. Undefined if the report does not have the result.
function toggling(shown, item) {
  const { query, view } = shown;
  const withClosed = (closed) => findView(query, view.group, closed);
  const others = view.closed.filter((key) => key !== item.group && !key.startsWith(item.group + "/"));
  let result;
  if (item.kind === "open") result = withClosed([...others, item.group]) ?? withClosed([item.group]);
  else if (view.closed.includes(item.group)) result = withClosed(others) ?? withClosed([]);
  else if (item.kind === "closed") result = findView(query, item.group, []);
  return result && { ...toView(result), select: "" };
}
