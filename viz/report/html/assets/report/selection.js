// A selection is a text that holds at every step:
//   box:KEY      a box or a group of the graph
//   path:PATH    a module or a source, whether or not it has a box
//   finding:N    a finding
//   line:FILE:N  a line of code
// Links in the inspector may also say `group:KEY`, or `node:N` for an op of the step shown.

function parseSelection(selection) {
  const colon = selection.indexOf(":");
  return { kind: selection.slice(0, colon), name: selection.slice(colon + 1) };
}

const isSelectable = (item) => isBox(item) || item.kind === "open";
const selectionOf = (item) => "box:" + item.key;

const isWithin = (path, module) =>
  path === module || path.startsWith(module + ".") || path.startsWith(module + "/");

// A module or a source, then the modules around it.
function partsAround(query, path) {
  const parts = [];
  for (
    let part = query.parts.find((other) => other.path === path);
    part?.path;
    part = query.parts[part.parent]
  )
    parts.push(part);
  return parts;
}

// Functions that find the item of a selection in a drawing. Later ones make do with something around it.
function findersOf(selection, data, query) {
  const { kind, name } = parseSelection(selection);
  const first = (test) => (drawing) => drawing.items.find((item) => isSelectable(item) && test(item));
  const last = (test) => (drawing) => drawing.items.findLast((item) => isSelectable(item) && test(item));
  const ofPath = (path) => [
    first((item) => item.path === path),
    ...partsAround(query, path).map((part) =>
      first((item) => item.path === part.path || item.key === part.standIn),
    ),
  ];
  const ofFinding = (number) => {
    const marked = (drawing) =>
      drawing.items[drawing.items.find((item) => item.kind === "mark" && item.finding === number)?.to];
    const markedBox = (drawing) => (marked(drawing)?.kind === "box" ? marked(drawing) : undefined);
    const finding = data.findings[number];
    if (!finding) return [];
    return [
      markedBox,
      marked,
      last((item) => item.line === finding.line),
      ...(finding.source ? ofPath(finding.source) : []),
    ];
  };
  switch (kind) {
    case "box":
      return [first((item) => item.key === name)];
    case "group":
      return [first((item) => item.group === name)];
    case "node":
      return [
        last((item) => item.kind === "box" && item.node === Number(name)),
        last((item) => item.node === Number(name)),
      ];
    case "line":
      return [last((item) => isBox(item) && item.line === name), last((item) => item.line === name)];
    case "path":
      return ofPath(name);
    case "finding":
      return ofFinding(Number(name));
    default:
      return [];
  }
}

// Where a view was not drawn at a stop for lack of room, its first drawing still tells what it holds.
function drawingAt(query, stop, view) {
  return stop.drawings[query.views.indexOf(view)] ?? (stop.hasAllGroups ? undefined : view.sample);
}

// The view and the item that show a selection best, if there are any. `preferred` is looked in first.
function locate(selection, data, query, stop, preferred) {
  const views = [preferred, ...query.views.filter((view) => view.closed.length === 0)].filter(Boolean);
  for (const find of findersOf(selection, data, query)) {
    for (const view of views) {
      const drawing = drawingAt(query, stop, view);
      const item = drawing && find(drawing);
      if (item) return { view, item };
    }
  }
}
