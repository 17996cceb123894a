// A chart over the steps of a run: the timeline, or an inspector's history. It is stored without a cursor.
// `pick(choice, gesture)` gets any of `step`, `path`, `finding` and `root`, and a gesture if a key chose them.
class StepChart {
  constructor(chart, name, pick) {
    Object.assign(this, { chart, pick });
    const painted = (item) =>
      paintItem(
        item,
        { "data-finding": item.finding, "data-path": item.path, "data-step": item.step },
        item.bounds && paintRing(item.bounds),
      );
    this.marker = svg("rect", { class: "row-marker" });
    this.cursor = svg("rect", { class: "cursor", y: chart.plot[1], height: chart.plot[3] });
    const attributes = {
      class: name,
      tabindex: 0,
      role: "group",
      "data-focus": name,
      click: (event) => this.onClick(event),
      keydown: (event) => this.onKey(event),
    };
    this.element = paintScene(
      chart.scene,
      attributes,
      chart.scene.items.map(painted),
      this.marker,
      this.cursor,
    );
  }

  draw(step, path) {
    const { columns, rows } = this.chart;
    const holds = (row) => row.paths.some((other) => isWithin(path, other));
    this.column = columns.find((column) => column.first <= step && step <= column.last);
    this.row = path ? (rows.find((row) => row.path === path) ?? rows.findLast(holds)) : undefined;
    filled(this.cursor, { x: this.column?.x ?? 0, width: this.column?.width ?? 0 }, []);
    filled(this.marker, rectOf(this.row?.label ?? [0, 0, 0, 0]), []);
    return this.element;
  }

  onClick(event) {
    const { columns, rows, plot, above, scene } = this.chart;
    const frame = this.element.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.x, event.clientY - frame.y].map(
      (pixels) => (pixels * scene.width) / frame.width,
    );
    const hits = ([left, top, width, height]) =>
      left <= x && x < left + width && top <= y && y < top + height;
    const mark = event.target.closest(".mark[data-finding]")?.dataset;
    const labelled = rows.find((row) => hits(row.label));
    const column = hits(plot) && columns.find((other) => x < other.x + other.width);
    if (mark) this.pick({ finding: Number(mark.finding), step: Number(mark.step) });
    else if (above && hits(above.bounds)) this.pick({ root: above.root });
    else if (labelled) this.pick({ path: labelled.path, root: labelled.opens });
    else if (column) this.pick({ step: column.step, path: rows.find((row) => hits(row.bounds))?.path });
  }

  onKey(event) {
    const { columns, above } = this.chart;
    const rows = this.chart.rows.filter(
      (row, index, every) => row.path && every.findIndex(({ path }) => path === row.path) === index,
    );
    const neighbour = (list, current, count) =>
      list[clamp(list.indexOf(current) + count, 0, list.length - 1)];
    const stepBy = (count) => () =>
      columns.length > 0 && this.pick({ step: neighbour(columns, this.column, count).step }, "stepping");
    const rowBy = (count) => () =>
      this.pick(
        {
          path: neighbour(
            rows,
            rows.find(({ path }) => path === this.row?.path),
            count,
          ).path,
        },
        "choosing rows",
      );
    const rowKeys = {
      ArrowUp: rowBy(-1),
      ArrowDown: rowBy(1),
      Enter: () => this.pick({ path: this.row?.path, root: this.row?.opens }),
      Backspace: () => above && this.pick({ root: above.root }),
    };
    actOnKey(event, {
      ArrowLeft: stepBy(-1),
      ArrowRight: stepBy(1),
      Home: stepBy(-Infinity),
      End: stepBy(Infinity),
      ...(rows.length > 0 ? rowKeys : {}),
    });
  }
}
