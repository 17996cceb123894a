// The choice of input, pane, query, step and pass.
class Controls {
  constructor(report) {
    this.inputChanged = changeDetector();
    this.passesChanged = changeDetector();
    this.stopChanged = changeDetector();
    this.writtenTheme = document.documentElement.dataset.theme;
    const on = (selector, type, handler) =>
      one(selector).addEventListener(type, ({ target }) => handler(target, report.shown));
    const toStop = ({ query }, number) => {
      const stop = query.stops[clamp(number, 0, query.stops.length - 1)];
      return { step: stop.first, pass: stopsAt(query, stop.first).indexOf(stop) };
    };
    const stopNumber = ({ query, stop }) => query.stops.indexOf(stop);

    report.inputs.forEach(({ tab }, number) =>
      tab.addEventListener("click", () => report.go(toInput(number))),
    );
    on(".panes", "click", (tab) => tab.value && report.go({ pane: tab.value }));
    on(".query", "change", (menu, shown) =>
      report.go(toQuery(shown, shown.data.queries[menu.selectedIndex])),
    );
    on(".slider", "input", (slider, shown) => report.go(toStop(shown, slider.valueAsNumber), "stepping"));
    on(".earlier", "click", (_, shown) => report.go(toStop(shown, stopNumber(shown) - 1), "stepping"));
    on(".later", "click", (_, shown) => report.go(toStop(shown, stopNumber(shown) + 1), "stepping"));
    on(".step", "change", (field, { query, step }) => {
      const wanted = Number.isInteger(field.valueAsNumber) ? field.valueAsNumber : step;
      field.value = clamp(wanted, query.stops[0].first, query.stops.at(-1).last);
      report.go({ step: field.valueAsNumber });
    });
    on(".pass", "change", (menu) => report.go({ pass: menu.selectedIndex }));
    on(".theme", "click", () => report.adjust({ theme: document.documentElement.dataset.theme }));
    one(".controls").addEventListener("submit", (event) => event.preventDefault());
    one(".inputs").hidden = report.inputs.length < 2;
    this.inputs = report.inputs;
  }

  draw(shown) {
    document.documentElement.dataset.theme = shown.state.theme ?? this.writtenTheme;
    one(".report").dataset.pane = shown.pane;
    markCurrent(all(".panes button"), shown.pane);
    if (this.inputChanged(shown.input)) this.drawInput(shown);
    if (this.passesChanged(shown.passes.length)) {
      refill(
        one(".pass"),
        shown.passes.map((_, pass) => html("option", {}, `pass ${pass + 1} of ${shown.passes.length}`)),
      );
      one(".pass").hidden = shown.passes.length < 2;
    }
    if (this.stopChanged(shown.stop, shown.step)) this.drawStop(shown);
  }

  drawInput({ input, data }) {
    for (const other of this.inputs) {
      other.root.hidden = other !== input;
      other.tab.setAttribute("aria-current", other === input);
    }
    input.tab.scrollIntoView({ block: "nearest", inline: "center" });
    const rest =
      data.queriesLeftOut > 0 &&
      html("option", { disabled: true }, `${data.queriesLeftOut} more are only in whygrad gui`);
    refill(
      one(".query"),
      data.queries.map((query) => html("option", {}, query.title)),
      rest,
    );
    one(".query").disabled = one(".query").options.length < 2;
  }

  drawStop({ data, query, stop, step, pass }) {
    one(".query").selectedIndex = data.queries.indexOf(query);
    one(".stepper").hidden = query.stops.length < 2;
    one(".slider").max = query.stops.length - 1;
    one(".slider").value = query.stops.indexOf(stop);
    one(".slider").setAttribute("aria-valuetext", stepsText(stop));
    one(".step").max = query.stops.at(-1).last;
    one(".step").style.setProperty("--digits", one(".step").max.length);
    one(".step").value = step;
    one(".pass").selectedIndex = pass;
  }
}
