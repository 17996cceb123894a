// Links findings, source lines, charts and the graph of each input. Every view of a graph was drawn
// beforehand and waits in a <template class="plate">.
const numbers = (text) => text.split(" ").map(Number);
const cardSelector = ".box, .closed";

function element(tag, text, onClick) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (onClick) made.addEventListener("click", onClick);
  return made;
}

function isOnPlusSign(card, { clientX, clientY }) {
  const sign = card.querySelector("path").getBoundingClientRect();
  return Math.hypot(clientX - sign.x - sign.width / 2, clientY - sign.y) < sign.width * 2;
}

class InputPage {
  constructor(root) {
    this.root = root;
    this.plates = this.all("template.plate");
    this.viewport = new Viewport(this.one(".canvas"));
    this.current = -1;
    this.matches = [];
    this.matchNumber = 0;
    this.all(".line code").forEach(highlight);
    this.listenToToolbar();
    this.listenToGraph();
    this.listenToText();
    this.showPlate(0);
  }

  one(selector) {
    return this.root.querySelector(selector);
  }

  all(selector) {
    return [...this.root.querySelectorAll(selector)];
  }

  on(selector, type, handler) {
    for (const target of this.all(selector)) target.addEventListener(type, handler);
  }

  listenToToolbar() {
    const queries = this.one(".queries");
    queries.disabled = queries.options.length < 2;
    this.on(".queries", "change", () => this.showPlate(Number(queries.value)));
    this.on(".stepper input", "input", (event) => this.showPlate(this.steps()[event.target.value], true));
    this.on(".by-size", "change", (event) => this.one(".graph").classList.toggle("sized", event.target.checked));
    this.on(".search", "input", (event) => this.search(event.target, 0));
    this.on(".search", "keydown", (event) => event.key === "Enter" && this.search(event.target, this.matchNumber + 1));
    this.on(".zoom-in", "click", () => this.viewport.zoomBy(1.25));
    this.on(".zoom-out", "click", () => this.viewport.zoomBy(0.8));
    this.on(".fit", "click", () => this.viewport.fit());
  }

  listenToGraph() {
    this.on(".canvas", "click", (event) => {
      const card = this.cardAt(event.target);
      if (this.viewport.dragged) return;
      if (this.doorOf(card) >= 0 && isOnPlusSign(card, event)) this.openGroup(card);
      else this.selectCard(card);
    });
    this.on(".canvas", "dblclick", (event) => this.openGroup(this.cardAt(event.target)));
    this.on(".canvas", "keydown", (event) => {
      const card = this.cardAt(event.target);
      if (event.key === "Escape") this.selectCard(null);
      if (event.key !== "Enter" || !card) return;
      if (card.classList.contains("selected")) this.openGroup(card);
      else this.selectCard(card);
    });
  }

  listenToText() {
    this.on(".finding", "click", (event) => this.selectFinding(event.currentTarget));
    this.on(".finding", "keydown", (event) => event.key === "Enter" && this.selectFinding(event.currentTarget));
    this.on(".source", "click", (event) => this.selectLine(event.target.closest(".line")?.dataset.line));
    this.on(".sources td", "click", (event) => {
      const name = event.currentTarget.parentElement.cells[0].textContent;
      this.selectCard(this.reveal((card) => card.getAttribute("aria-label") === name));
    });
    this.on(".charts", "click", (event) => {
      const datum = event.target.closest(".datum")?.dataset;
      if (!datum) return;
      this.showPlate(this.stepNearest(Number(datum.query)), true);
      this.selectCard(this.reveal((card) => card.dataset.value === datum.value));
    });
  }

  // Plates

  steps() {
    return numbers(this.one(".queries").selectedOptions[0].dataset.steps);
  }

  stepNearest(query) {
    const distance = (plate) => Math.abs(Number(this.plates[plate].dataset.query) - query);
    return this.steps().reduce((best, plate) => (distance(plate) < distance(best) ? plate : best));
  }

  showPlate(index, keepPlace = false) {
    if (index === this.current) return;
    const leftGroup = this.plates[this.current]?.dataset.root !== undefined;
    this.current = index;
    const plate = this.plates[index];
    const content = plate.content.cloneNode(true);
    this.viewport.show(content.querySelector(".world"), ...numbers(plate.dataset.size));
    this.one(".graph > .legend").replaceWith(content.querySelector(".legend"));
    this.one(".inspector").hidden = true;
    this.showStep(plate.dataset);
    this.showCrumbs(index);
    this.showCharts(plate.dataset, content.querySelector(".depth"));
    if (!keepPlace || leftGroup) this.viewport.frame(...numbers(plate.dataset.focus));
  }

  showStep({ series, query, step }) {
    this.one(".queries").selectedIndex = Number(series);
    const steps = this.steps();
    const slider = this.one(".stepper input");
    this.one(".stepper").hidden = steps.length < 2;
    slider.max = steps.length - 1;
    slider.value = steps.indexOf(this.stepNearest(Number(query)));
    this.one(".stepper output").textContent = step;
  }

  showCrumbs(index) {
    const crumbs = [];
    for (let plate = index; plate !== undefined; plate = this.plates[plate].dataset.parent) {
      const parent = this.plates[this.plates[plate].dataset.parent];
      const door = parent?.content.querySelector(`[data-plate="${plate}"]`);
      const target = Number(plate);
      crumbs.unshift(element("button", door?.getAttribute("aria-label") ?? "whole graph", () => this.showPlate(target)));
    }
    this.one(".crumbs").replaceChildren(...(crumbs.length > 1 ? crumbs : []));
  }

  showCharts({ series, query }, depth) {
    if (depth) {
      this.one(".depth-chart").replaceChildren(depth);
      this.one(".depth-card").hidden = depth.querySelectorAll(".datum").length < 2;
    }
    for (const card of this.all(".heat-card")) {
      const cells = [...card.querySelectorAll(".datum")];
      card.hidden = card.dataset.series !== series || cells.length === 0;
      const cell = cells.find((candidate) => Number(candidate.dataset.query) >= Number(query))?.querySelector("rect");
      if (cell) card.querySelector(".decoration[data-query] rect")?.setAttribute("x", cell.x.baseVal.value - 1.4);
    }
    this.one(".charts").hidden = !this.one(".charts .card:not([hidden])");
  }

  // Groups are drawn for one step only, and the other steps share those plates.
  doorOf(card) {
    if (card?.dataset.group === undefined) return -1;
    if (card.dataset.plate) return Number(card.dataset.plate);
    const series = this.plates[this.current].dataset.series;
    return this.plates.findIndex((plate) => plate.dataset.series === series && plate.dataset.root === card.dataset.group);
  }

  openGroup(card) {
    if (this.doorOf(card) >= 0) this.showPlate(this.doorOf(card));
  }

  // Cards

  cardAt(target) {
    const mark = target.closest(".mark");
    return mark ? this.viewport.world.children[mark.dataset.to] : target.closest(cardSelector);
  }

  // Those of the plate in sight come first.
  findCards(isWanted) {
    const others = [...this.plates.keys()].filter((plate) => plate !== this.current);
    return [this.current, ...others].flatMap((plate) =>
      [...this.plates[plate].content.querySelector(".world").children]
        .map((card, position) => ({ plate, position, card }))
        .filter(({ card }) => card.matches(cardSelector) && isWanted(card)),
    );
  }

  showCard(found) {
    if (!found) return null;
    this.showPlate(found.plate);
    const card = this.viewport.world.children[found.position];
    this.viewport.bringIntoView(card);
    return card;
  }

  reveal(isWanted) {
    return this.showCard(this.findCards(isWanted)[0]);
  }

  search(field, matchNumber) {
    const text = field.value.trim().toLowerCase();
    if (matchNumber === 0) {
      this.matches = text ? this.findCards((card) => card.textContent.toLowerCase().includes(text)) : [];
    }
    this.matchNumber = matchNumber;
    field.classList.toggle("missing", text !== "" && this.matches.length === 0);
    this.selectCard(this.showCard(this.matches[matchNumber % this.matches.length]));
  }

  // Selection

  select(selector, chosen) {
    for (const other of this.all(selector + ".selected")) other.classList.remove("selected");
    chosen?.classList.add("selected");
    return chosen;
  }

  markLine(key) {
    const line = this.select(".line", this.one(`.line[data-line="${key}"]`));
    const pane = line?.closest(".source");
    if (!pane) return line;
    const offset = line.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    if (offset < 0 || offset > pane.clientHeight - 20) pane.scrollTop += offset - pane.clientHeight / 2;
    return line;
  }

  markFinding(number) {
    return this.select(".finding", this.one(`.finding[data-finding="${number}"]`));
  }

  markCard(card) {
    this.select(".canvas g", card);
    this.dimUnrelated(card);
    this.inspect(card);
  }

  selectCard(card) {
    this.markCard(card);
    const finding = this.markFinding(card?.dataset.finding);
    const line = this.markLine(finding?.dataset.line ?? card?.dataset.lines.split(" ")[0]);
    finding?.closest("details")?.setAttribute("open", "");
    // On a narrow screen the text lies above the graph, and scrolling to it would hide what was picked.
    const column = this.one(".text");
    if (column.scrollHeight > column.clientHeight) (finding ?? line)?.scrollIntoView({ block: "nearest" });
  }

  selectFinding(finding) {
    this.markFinding(finding.dataset.finding);
    this.markLine(finding.dataset.line);
    if (finding.dataset.plate === undefined) return;
    this.showPlate(Number(finding.dataset.plate));
    const mark = this.one(`.canvas .mark[data-finding="${finding.dataset.finding}"]`);
    if (mark) this.viewport.bringIntoView(mark);
    this.markCard(mark && this.cardAt(mark));
  }

  selectLine(key) {
    if (!key) return;
    const finding = this.one(`.finding[data-line="${key}"]`);
    if (finding) return this.selectFinding(finding);
    this.markFinding(null);
    this.markLine(key);
    const found = this.findCards((card) => card.dataset.lines.split(" ").includes(key));
    const inSight = found.filter(({ plate }) => plate === this.current);
    this.markCard(this.showCard(inSight.at(-1) ?? found[0]));
  }

  // Leaves lit what the card is computed from and what is computed from it.
  dimUnrelated(card) {
    const items = [...this.viewport.world.children];
    const edges = items.filter((item) => item.matches(".edge"));
    const related = new Set([card]);
    for (const [near, far] of [["from", "to"], ["to", "from"]]) {
      const reached = new Set([card]);
      for (const item of reached) {
        for (const edge of edges.filter((candidate) => items[candidate.dataset[near]] === item)) {
          reached.add(items[edge.dataset[far]]);
          related.add(edge).add(items[edge.dataset[far]]);
        }
      }
    }
    for (const item of items.filter((candidate) => !candidate.matches(".open"))) {
      const owner = item.matches(".mark") ? items[item.dataset.to] : item;
      item.classList.toggle("unrelated", Boolean(card) && !related.has(owner));
    }
  }

  inspect(card) {
    const inspector = this.one(".inspector");
    inspector.hidden = !card;
    if (!card) return;
    const [title, ...facts] = card.querySelector("title").textContent.split("\n");
    inspector.replaceChildren(element("h3", title), ...facts.map((fact) => element("p", fact)));
    const query = this.plates[this.current].dataset.query;
    const histograms = this.one(`template.histograms[data-value="${card.dataset.value}"][data-query="${query}"]`);
    if (histograms) inspector.append(histograms.content.cloneNode(true));
    if (this.doorOf(card) >= 0) inspector.append(element("button", "Open this group", () => this.openGroup(card)));
    else if (card.matches(".closed")) inspector.append(element("p", "Its inside is not in this report; whygrad gui opens it."));
  }
}

const inputs = [...document.querySelectorAll("main")];
const tabs = [...document.querySelectorAll(".tabs button")];
const pages = [];

// A page is set up when it is first seen, since only then has it a size.
function showInput(shown) {
  inputs.forEach((input, index) => {
    input.hidden = index !== shown;
    tabs[index].setAttribute("aria-current", index === shown);
  });
  pages[shown] ??= new InputPage(inputs[shown]);
}

tabs.forEach((tab, index) => tab.addEventListener("click", () => showInput(index)));
document.querySelector(".tabs").hidden = tabs.length < 2;
