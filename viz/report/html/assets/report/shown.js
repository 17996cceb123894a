// Works out what a state shows. Whatever it names that the report does not have gives way to the nearest thing
// that it has, so any address gives a whole page.

const narrowScreen = matchMedia("(max-width: 1000px)"); // shows one pane at a time

const stepsText = ({ first, last }) => (first === last ? `step ${first}` : `steps ${first}–${last}`);

// A query's passes in a step, or in its nearest one.
function stopsAt(query, step) {
  const nearest = clamp(step, query.stops[0].first, query.stops.at(-1).last);
  return query.stops.filter((stop) => stop.first <= nearest && nearest <= stop.last);
}

// Of the stops that pass a test, the nearest to a step.
function nearestStop(query, step, test) {
  const distance = (stop) => Math.max(stop.first - step, step - stop.last);
  return query.stops
    .filter(test)
    .reduce((best, stop) => (!best || distance(stop) < distance(best) ? stop : best), undefined);
}

function findView(query, group, closed) {
  const isClosedAlike = (view) =>
    view.closed.length === closed.length && closed.every((key) => view.closed.includes(key));
  return query.views.find((view) => view.sample && view.group === group && isClosedAlike(view));
}

// Outermost first.
function viewsAround(query, view) {
  return view.parent === undefined
    ? []
    : [...viewsAround(query, query.views[view.parent]), query.views[view.parent]];
}

function shownMoment(state, data) {
  const query = data.queries[state.query] ?? data.queries[data.firstQuery];
  const step = clamp(state.step ?? query.step, query.stops[0].first, query.stops.at(-1).last);
  const passes = stopsAt(query, step);
  const pass = Math.min(state.pass ?? query.pass, passes.length - 1);
  return { query, step, passes, pass, stop: passes[pass] };
}

// `isOutline` says that the drawing is another step's, whose numbers must not be shown.
function shownDrawing(state, { query, stop }) {
  const storedOf = (view) => view && stop.drawings[query.views.indexOf(view)];
  const plain = findView(query, state.group, []) ?? query.views[0];
  const wanted = findView(query, state.group, state.closed) ?? plain;
  if (storedOf(wanted)) return { view: wanted, drawing: storedOf(wanted) };
  if (storedOf(plain)) {
    return {
      view: plain,
      drawing: storedOf(plain),
      caveat: `this report has ${stepsText(stop)} only with these groups open`,
    };
  }
  if (!stop.hasAllGroups) return { view: wanted, drawing: wanted.sample, isOutline: true };
  // Another step has another graph, in which the group may be drawn open, or be missing.
  const holder = query.views.find((view) => storedOf(view)?.items.some((item) => item.group === plain.group));
  if (holder) return { view: holder, drawing: storedOf(holder) };
  const view = viewsAround(query, plain).findLast(storedOf);
  return {
    view,
    drawing: storedOf(view),
    caveat: `the graph of ${stepsText(stop)} has no group ${plain.path ?? plain.label}`,
  };
}

// The selection, and its counterparts: its item in the graph, its finding, its path and its line.
function shownSelection(state, data, { query, stop }, { drawing, isOutline }) {
  const { kind, name } = parseSelection(state.select);
  let item;
  for (const find of findersOf(state.select, data, query)) item ??= find(drawing);
  const finding =
    kind === "finding" && data.findings[Number(name)] ? Number(name) : isOutline ? undefined : item?.finding;
  const path = kind === "path" ? name : item?.path;
  const line = kind === "line" ? name : (data.findings[finding]?.line ?? item?.line);
  const factsOf = (selection) => stop.facts[stop.described.indexOf(selection)];
  // A box that only stands in for a path has other numbers than it.
  const described =
    kind === "path" && item?.path !== path ? locate(state.select, data, query, stop)?.item : item;
  const isItsOwn = described && (kind !== "path" || described.path === path);
  return {
    item,
    finding,
    path,
    line,
    facts: isItsOwn ? factsOf(selectionOf(described)) : factsOf(state.select),
  };
}

function shownOf(state, inputs) {
  const input = inputs[state.input] ?? inputs.find((other) => other.isInTrouble) ?? inputs[0];
  const moment = shownMoment(state, input.data);
  const drawn = shownDrawing(state, moment);
  const isNarrow = narrowScreen.matches;
  const pane = isNarrow || state.pane === "sources" ? state.pane : "findings";
  return {
    state,
    input,
    data: input.data,
    isNarrow,
    pane,
    ...moment,
    ...drawn,
    ...shownSelection(state, input.data, moment, drawn),
  };
}
