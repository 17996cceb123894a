// The page's one state is the chosen change, which the address holds: `#show=change-2`.

// One run's drawings, of which one is shown at a time. The browser scrolls it.
class RunPane {
  static leastReadableScale = 0.9;

  constructor(section) {
    this.side = section.dataset.side;
    this.figures = [...section.querySelectorAll("figure")];
    this.marker = document.createElementNS("http://www.w3.org/2000/svg", "rect");
    this.marker.classList.add("marker");
    this.show("0");

    for (const button of section.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.zoomBy(Number(button.dataset.zoom)));
    }
    section.addEventListener("pointermove", (event) => {
      if (event.pointerType !== "mouse" || event.buttons !== 1 || !this.svg.contains(event.target)) return;
      this.sheet.scrollBy(-event.movementX, -event.movementY);
    });
  }

  // `sight` is the number of a drawing, and perhaps a box in it: "3 10 20 80 30".
  show(sight) {
    const [number, x, y, width, height] = sight.split(" ").map(Number);
    this.figures.forEach((figure, index) => (figure.hidden = index !== number));
    this.sheet = this.figures[number].querySelector(".sheet");
    this.svg = this.sheet.querySelector("svg");
    const whole = this.svg.viewBox.baseVal;
    const fitting = Math.min(1, (this.sheet.clientWidth - 16) / whole.width, (this.sheet.clientHeight - 16) / whole.height);
    this.marker.remove();
    this.scale = Math.max(fitting, RunPane.leastReadableScale);
    if (x === undefined) return this.lookAt(whole.width / 2, 0);

    const outline = { x: x - 4, y: y - 4, width: width + 8, height: height + 8, rx: 9 };
    for (const [name, value] of Object.entries(outline)) this.marker.setAttribute(name, value);
    this.svg.append(this.marker);
    this.lookAt(x + width / 2, y + height / 2);
  }

  lookAt(x, y) {
    const whole = this.svg.viewBox.baseVal;
    this.svg.setAttribute("width", whole.width * this.scale);
    this.svg.setAttribute("height", whole.height * this.scale);
    this.sheet.scrollTo(x * this.scale - this.sheet.clientWidth / 2, y * this.scale - this.sheet.clientHeight / 2);
  }

  zoomBy(factor) {
    const x = (this.sheet.scrollLeft + this.sheet.clientWidth / 2) / this.scale;
    const y = (this.sheet.scrollTop + this.sheet.clientHeight / 2) / this.scale;
    this.scale = Math.min(3, Math.max(0.05, this.scale * factor));
    this.lookAt(x, y);
  }
}

const comparison = document.querySelector(".comparison");
const runPanes = [...comparison.querySelectorAll(".run")].map((section) => new RunPane(section));
const drawnChanges = [...comparison.querySelectorAll(".change")].filter((change) => change.dataset.new);
const isOneColumn = () => matchMedia("(max-width: 900px)").matches;

function showChosenChange() {
  const withId = (id) => drawnChanges.find((change) => change.id === id);
  const named = withId(new URLSearchParams(location.hash.slice(1)).get("show"));
  const chosen = named ?? withId(comparison.dataset.leading);
  if (!chosen) return;
  for (const change of drawnChanges) change.setAttribute("aria-current", change === chosen);
  for (const pane of runPanes) pane.show(chosen.dataset[pane.side]);
  if (!isOneColumn()) chosen.scrollIntoView({ block: "nearest" });
}

for (const change of drawnChanges) {
  change.querySelector(".show").addEventListener("click", () => {
    if (location.hash !== `#show=${change.id}`) history.pushState(null, "", `#show=${change.id}`);
    showChosenChange();
    if (isOneColumn()) comparison.querySelector(".run").scrollIntoView();
  });
}
window.addEventListener("popstate", showChosenChange);
showChosenChange();
