// The page's one state, and its spelling in the address. All that the page shows is drawn from it.

const textField = { read: (text) => text, write: (value) => value };
const countField = { read: (text) => (/^\d+$/.test(text) ? Number(text) : undefined), write: String };
const choiceField = (...choices) => ({
  read: (text) => choices.find((choice) => choice === text),
  write: String,
});
const flagField = { read: (text) => text === "1", write: () => "1" };
const listField = { read: (text) => text.split("\n"), write: (values) => values.join("\n") };
const cameraField = {
  read(text) {
    if (text === "fit") return text;
    const [x, y, scale] = text.split("_").map(Number);
    return [x, y, scale].every(Number.isFinite) && scale > 0 ? { x, y, scale } : undefined;
  },
  write: (view) =>
    view === "fit" ? view : `${view.x.toFixed(1)}_${view.y.toFixed(1)}_${view.scale.toPrecision(5)}`,
};

// `null` leaves the choice to the report: the first input in trouble, its first finding's query and step.
const stateFields = {
  input: { blank: null, ...countField },
  query: { blank: null, ...countField }, // a line that asks for gradients, in the order of the run
  step: { blank: null, ...countField },
  pass: { blank: null, ...countField }, // among that line's queries within the step
  group: { blank: "", ...textField }, // shown alone
  closed: { blank: [], ...listField }, // groups that were drawn open, and that the reader closed
  select: { blank: "", ...textField }, // see selection.js
  view: { blank: null, ...cameraField }, // see camera.js
  pane: { blank: "findings", ...choiceField("findings", "sources", "code", "graph", "charts") },
  chart: { blank: null, ...choiceField("timeline", "depth", "legend", "none") },
  module: { blank: "", ...textField }, // whose inside the timeline shows
  sized: { blank: false, ...flagField },
  search: { blank: "", ...textField },
  theme: { blank: null, ...choiceField("light", "dark") },
};

// What makes no sense in an address is left blank.
function stateOf(fragment) {
  const texts = new URLSearchParams(fragment.slice(1));
  const valueOf = (name, field) => (texts.get(name) ? field.read(texts.get(name)) : undefined) ?? field.blank;
  return Object.fromEntries(Object.entries(stateFields).map(([name, field]) => [name, valueOf(name, field)]));
}

function fragmentOf(state) {
  const texts = new URLSearchParams();
  for (const [name, field] of Object.entries(stateFields)) {
    const text = state[name] === field.blank ? "" : field.write(state[name]);
    if (text) texts.set(name, text);
  }
  return "#" + texts.toString().replaceAll("%2F", "/").replaceAll("%3A", ":");
}
