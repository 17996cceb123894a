// Phrases and lists of sources, as the inspector and the Sources pane show them. `follow(link)` is called when
// one is picked.

function paintPhrase(spans = [], follow) {
  return spans.map(({ text, kind = "", tone = "", link }) => {
    const attributes = { class: `span ${kind} ${tone}` };
    if (!link || !follow) return html("span", attributes, text);
    return html("button", { class: attributes.class + " link", click: () => follow(link) }, text);
  });
}

// A list is stored column by column.
function sourceRows({ names, types, links, statuses, gradients, updates }) {
  const span = ({ texts, tones }, row) => texts[row] && { text: texts[row], tone: tones[row] };
  return names.map((name, row) => ({
    name,
    type: types[row],
    link: links[row],
    status: span(statuses, row),
    gradient: span(gradients, row),
    update: span(updates, row),
  }));
}

function paintSource(source, focusPrefix, follow) {
  const labelled = (label, span) =>
    span && html("span", { class: "reading" }, html("span", { class: "faint" }, label), paintPhrase([span]));
  return html(
    "button",
    {
      class: "source-row",
      title: source.type,
      "data-link": source.link,
      "data-focus": focusPrefix + source.link,
      click: () => follow(source.link),
    },
    html("span", { class: "name" }, breakable(source.name)),
    html(
      "span",
      { class: "readings" },
      labelled("", source.status),
      labelled("∇ ", source.gradient),
      labelled("update ", source.update),
    ),
  );
}

// Rows past the first few are folded away. `unfolded` remembers the lists that were opened, by `name`.
function paintSourceList(rows, note, { name, shortest, unfolded, follow }) {
  const painted = rows.map((source) => paintSource(source, name, follow));
  const rest = painted.length > shortest + 2 ? painted.splice(shortest) : [];
  const toggle = ({ target }) => (target.open ? unfolded.add(name) : unfolded.delete(name));
  const summary = html("summary", { "data-focus": name }, `… ${rest.length} more`);
  const list = html(
    "div",
    { class: "source-list" },
    note && html("p", {}, paintPhrase(note, follow)),
    painted,
    rest.length > 0 && html("details", { open: unfolded.has(name), toggle }, summary, rest),
  );
  return roveThrough(list, ".source-row");
}
