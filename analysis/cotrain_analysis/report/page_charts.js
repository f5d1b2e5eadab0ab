// Charts that follow the filters, page and download. `Chart.figure` in charts.py fills the same
// definitions for the exported files.

const PANEL_MARGIN = 75;  // pixels beside each panel, for its axis
const MAX_PANEL_WIDTH = 520;

/** Draw a Vega-Lite chart into an element. With `ast`, Vega needs no eval, which the page forbids. */
const embed = (holder, spec) => vegaEmbed(holder, structuredClone(spec), { actions: false, renderer: "svg", ast: true });

/** What a chart of `data.charts` and a diagram of `data.diagrams` have in common. */
class Drawing {
  constructor(definition) {
    const section = document.getElementById(definition.name);
    Object.assign(this, { definition, section, pages: {} });
    for (const part of ["pickers", "remark", "chart", "controls"]) this[part] = section.querySelector(`.${part}`);
  }

  /** Draw what `content` returns: a Vega-Lite `spec` if there is anything to draw, and `remarks`. */
  async draw() {
    this.controls.replaceChildren();
    const { spec, remarks, pageRemarks = [] } = this.content();
    this.remark.textContent = [...remarks, ...pageRemarks].join(" ");
    // The old drawing stays until the new one is ready, so that the page does not jump.
    const holder = document.createElement("div");
    const embedded = spec && await embed(holder, spec);
    this.embedded?.finalize();
    this.embedded = embedded;
    this.chart.replaceChildren(holder);
    if (!spec) return;
    embedded.view.addEventListener("click", (_, item) => item?.datum?.run_id && showCommand(item.datum));
    add(this.controls, "button", "SVG", { onclick: () => this.save(spec, [...remarks, ...pageRemarks]) });
  }

  /** Download the drawing, with what the page says about it written underneath. */
  async save(spec, remarks) {
    const filters = data.filters.filter(({ name }) => chosen(name)).map(({ name, title }) => `${title}: ${chosen(name)}.`);
    const text = [this.definition.footnote, ...filters, ...remarks].filter(Boolean).map(printable);
    const titled = text.length ? { ...spec, title: { ...data.footnote_style, text } } : spec;
    const embedded = await embed(document.createElement("div"), titled);
    download(`${this.fileName ?? this.definition.name}.svg`, "image/svg+xml", await embedded.view.toSVG());
    embedded.finalize();
  }
}

/** Return the text without the control codes that an SVG file cannot hold. */
const printable = text => text.replace(/[\x00-\x08\x0b-\x1f\ufffe\uffff]/g, "\ufffd");

class Diagram extends Drawing {
  content() {
    const { chart, size } = this.definition, isShown = [size, ""].includes(chosen("size"));
    const remarks = isShown ? filterRemarks({ size: [{ codes: [] }] }, false) : ["This is not the size chosen."];
    return { spec: isShown ? chart : null, remarks };
  }
}

class Chart extends Drawing {
  constructor(definition) {
    super(definition);
    const pairs = values => values.map(value => [value, value]);
    const valuesOf = column => data.rows[definition.rows].columns.find(({ name }) => name === column).values;
    this.menus = Object.entries(definition.choices).map(([column, first]) =>
      addMenu(this.pickers, column, column, [["", "all"], ...pairs(valuesOf(column))], first));
    this.axisMenus = definition.axes.map((axis, place) =>
      addMenu(this.pickers, ["Across", "Down"][place], "xy"[place], pairs(data.axes), axis));
    this.axes = definition.axes;
    this.pickers.addEventListener("change", () => {
      const axes = this.axisMenus.map(menu => menu.value);
      this.axes = axes[0] === axes[1] ? this.axes.toReversed() : axes;  // Choosing the other axis swaps them.
      this.axisMenus.forEach((menu, place) => { menu.value = this.axes[place]; });
      this.pages = {};
      queue([this]);
    });
  }

  get fileName() {
    return this.axes.length ? `gain-by-${this.axes.join("-and-")}` : this.definition.name;
  }

  /** Return the rows that pass the filters and the pickers, each with its `panel` and `place`. */
  placedRows() {
    const { definition, axes } = this, panel = definition.panel.filter(column => !axes.includes(column));
    const picks = this.menus.filter(menu => menu.value);
    const rows = filteredRows(definition.rows).filter(row => picks.every(menu => row[menu.name] === menu.value));
    return rows.map((row, place) => {
      const placed = { ...row, place, panel: panel.map(column => row[`title_${column}`] ?? row[column]).filter(Boolean).join(", ") };
      axes.forEach((axis, number) => Object.assign(placed, { ["xy"[number]]: row[axis], [`${"xy"[number]}_order`]: row[`order_${axis}`] }));
      return placed;
    });
  }

  content() {
    const { definition, axes } = this, template = JSON.stringify(definition.spec), metric = chosen("metric");
    let rows = this.placedRows();
    const remarks = rowRemarks(definition.rows, rows, template.includes("METRIC")), pageRemarks = [];
    for (const [column, noun, pageSize] of [["panel", "Panels", data.panels_per_page], ["line", "Lines", data.lines_per_page]]) {
      if (column === "line" && !definition.has_lines) continue;
      const turnTo = page => { this.pages = { panel: this.pages.panel, [column]: page }; queue([this]); };
      const ordered = column === "line" ? rows.toSorted((a, b) => a.line_order - b.line_order) : rows;
      const { items, remark } = paged(distinct(ordered, column), this.pages[column] ?? 0, pageSize, noun, this.controls, turnTo);
      const kept = new Set(items);
      rows = rows.filter(row => kept.has(row[column]));
      if (remark) pageRemarks.push(remark);
    }
    if (!rows.length) return { spec: null, remarks };

    const spec = JSON.parse(template.replaceAll("_METRIC", `_${metric}`).replaceAll("METRIC", data.metrics[metric])
      .replaceAll("X_AXIS", axes[0]).replaceAll("Y_AXIS", axes[1]));
    this.fitToWidth(spec, rows);
    const drawn = new Set(distinct(rows, "method")), methods = [...colours.keys()].filter(method => drawn.has(method));
    const params = [{ name: "methods", value: methods }];
    spec.config.range = { category: methods.map(method => colours.get(method)) };
    return { spec: { ...spec, params, data: { values: rows } }, remarks, pageRemarks };
  }

  /** Set as many panels side by side as the page has room for. */
  fitToWidth(spec, rows) {
    const room = this.chart.clientWidth, panels = [...Map.groupBy(rows, row => row.panel).values()];
    const margin = PANEL_MARGIN + this.definition.label_width, { step } = spec.spec.width;
    const width = step ? Math.max(150, ...panels.map(panel => step * distinct(panel, "x").length)) : spec.spec.width;
    spec.columns = Math.max(1, Math.min(panels.length, Math.floor(room / (width + margin))));
    if (!step) spec.spec.width = Math.min(MAX_PANEL_WIDTH, Math.floor(room / spec.columns) - margin);
    spec.config.legend.columns = Math.max(1, Math.floor((room - margin) / 250));
  }
}
