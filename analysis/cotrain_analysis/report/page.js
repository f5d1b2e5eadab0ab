// Filters, the ranked table, sorting, and the charts. Users' names only ever become text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const filters = document.getElementById("filters").elements;
const FILTERED = ["dataset", "method", "size"];

const distinct = (rows, column) => [...new Set(rows.map(row => row[column]))];
const percent = share => (100 * share).toFixed(1);

function unpacked(columns) {
  const entries = Object.entries(columns);
  return (entries[0]?.[1].values ?? []).map((_, row) => Object.fromEntries(
    entries.map(([name, { values, texts }]) => [name, texts ? texts[values[row]] : values[row]])));
}

const tables = Object.fromEntries(Object.entries(data.rows).map(([name, own]) => [name, unpacked(own)]));
for (const point of tables.points) point.command = `cotrain explain ${data.stores[point.store]} ${point.run_id}`;

function filtered(name) {
  return tables[name].filter(row => FILTERED.every(
    column => !filters[column].value || !(column in row) || row[column] === filters[column].value));
}

function add(parent, tag, text = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, properties));
}

function meanRanks(cells, datasets, mean) {
  const byMethod = Map.groupBy(cells.filter(cell => cell.is_ranked), cell => cell.method);
  const rivals = [...byMethod].filter(([, own]) => own.length === datasets.length);
  const byDataset = Map.groupBy(rivals.flatMap(([, own]) => own), cell => cell.dataset);
  const rank = cell => byDataset.get(cell.dataset).reduce(
    (sum, other) => sum + (other[mean] > cell[mean]) + (other[mean] === cell[mean]) / 2, 0.5);
  return new Map(rivals.map(([method, own]) => [method, own.reduce((sum, cell) => sum + rank(cell), 0) / own.length]));
}

function drawResults() {
  const table = document.getElementById("results"), metric = filters.metric.value, mean = `mean_${metric}`;
  const cells = filtered("cells"), datasets = distinct(cells, "dataset").sort();
  const hasRanks = datasets.length > 1 && !filters.method.value;
  table.replaceChildren();
  const header = add(add(table, "thead"), "tr");
  for (const name of ["size", "method", ...datasets, ...(hasRanks ? ["mean rank"] : [])]) add(header, "th", name, { tabIndex: 0 });
  for (const [size, own] of Map.groupBy(cells, cell => cell.size)) {
    const body = add(table, "tbody"), ranks = meanRanks(own, distinct(own, "dataset"), mean);
    // The best of all methods, also when only one is shown.
    const rivals = Map.groupBy(tables.cells.filter(cell => cell.size === size && cell.is_ranked), cell => cell.dataset);
    const place = ([method, [first]]) => ranks.get(method) ?? (first.is_ranked ? 1e6 : 2e6);
    for (const [method, row] of [...Map.groupBy(own, cell => cell.method)].sort((a, b) => place(a) - place(b))) {
      const line = add(body, "tr", "", { className: row[0].is_ranked ? "" : "unranked" });
      add(line, "td", size);
      add(line, "td", method + (row[0].is_ranked ? "" : " †"));
      for (const dataset of datasets) {
        const cell = row.find(one => one.dataset === dataset);
        if (!cell) { add(line, "td"); continue; }
        const [sd, gain, low, high] = ["sd", "gain", "low", "high"].map(name => cell[`${name}_${metric}`]);
        const interval = low === null ? "" : ` (${percent(low)} to ${percent(high)})`;
        add(line, "td", percent(cell[mean]) + (sd === null ? "" : ` ± ${percent(sd)}`) + (cell.lacks_seeds ? ` (${cell.seeds})` : ""), {
          className: cell.is_ranked && rivals.get(dataset).every(other => other[mean] <= cell[mean]) ? "best" : "",
          title: `${cell.seeds} seeds` + (gain === null ? "" : `; gain over supervised ${percent(gain)}${interval}`),
        });
      }
      if (hasRanks) add(line, "td", ranks.get(method)?.toFixed(1) ?? "");
    }
  }
}

function sortBy(header) {
  const table = header.closest("table"), isRising = header.ariaSort !== "ascending";
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  header.ariaSort = isRising ? "ascending" : "descending";
  const texts = [...table.querySelectorAll("tbody tr")].map(row => row.cells[header.cellIndex].textContent);
  const isNumber = texts.every(text => !text || /^-?[\d.]+( [±(].*)?$/.test(text));
  for (const body of table.tBodies) {
    body.append(...[...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map(row => row.cells[header.cellIndex].textContent);
      if (!a || !b) return !a - !b;  // blanks go last
      return (isRising ? 1 : -1) * (isNumber ? parseFloat(a) - parseFloat(b) : a.localeCompare(b));
    }));
  }
}

const views = new Map();

async function drawChart(chart) {
  const section = document.getElementById(chart.name), holder = section.querySelector(".chart");
  const remarks = [], text = JSON.stringify(chart.spec), follows = text.includes("METRIC");
  let rows = filtered(chart.rows).map((row, place) => ({ ...row, place, panel: chart.panel.map(name => row[name]).join(", ") }));
  for (const [column, most, what] of [["method", chart.has_lines && data.most.lines, "methods"], ["panel", data.most.panels, "panels"]]) {
    const all = distinct(rows, column), kept = new Set(all.slice(0, most));
    if (!most || all.length <= most) continue;
    rows = rows.filter(row => kept.has(row[column]));
    remarks.push(`These are ${most} of ${all.length} ${what}; filter for the others.`);
  }
  if (!("method" in tables[chart.rows][0])) remarks.push(`By ${data.metrics[data.metric]}, over all methods and sizes.`);
  if (!rows.length) remarks.push("Nothing here passes the filters.");
  section.querySelector(".remark").textContent = remarks.join(" ");
  views.get(chart.name)?.finalize();
  holder.replaceChildren();
  if (!rows.length) return;

  const metric = filters.metric.value, room = holder.clientWidth;
  const spec = JSON.parse(follows ? text.replaceAll("_METRIC", `_${metric}`).replaceAll("METRIC", data.metrics[metric]) : text);
  const labels = chart.spec.spec.layer ? Math.min(280, 0.4 * room) : 0;
  spec.columns = Math.max(1, Math.min(distinct(rows, "panel").length, Math.floor((room - labels) / (spec.spec.width + 80))));
  spec.spec.width = Math.min(560, (room - labels) / spec.columns - 80);
  spec.config.axis.labelLimit = labels || 200;
  spec.config.header.labelLimit = spec.spec.width;
  Object.assign(spec.config.legend, { columns: Math.max(1, Math.floor((room - labels) / 340)), labelLimit: Math.min(300, room - labels - 90) });
  spec.data = { values: rows };
  const { view } = await vegaEmbed(add(holder, "div"), spec, { actions: false, renderer: "svg", ast: true });
  views.set(chart.name, view);
  view.addEventListener("click", (_, item) => {
    if (item?.datum?.command) document.getElementById("command").textContent = item.datum.command;
  });
}

let drawing = Promise.resolve();

function draw() {
  drawResults();
  document.body.ariaBusy = "true";
  const mine = drawing = drawing.then(async () => {
    for (const chart of data.charts) {
      await new Promise(resolve => setTimeout(resolve));  // lets the page show what it has
      if (mine !== drawing) return;
      await drawChart(chart);
    }
    if (mine === drawing) document.body.ariaBusy = "false";
  });
}

for (const column of FILTERED) {
  const values = distinct(tables.cells, column);
  filters[column].append(new Option("all", ""), ...(column === "size" ? values : values.sort()).map(value => new Option(value, value)));
}
for (const [name, title] of Object.entries(data.metrics)) filters.metric.append(new Option(title, name, false, name === data.metric));

document.getElementById("filters").addEventListener("change", draw);
document.addEventListener("click", event => event.target.matches("thead th") && sortBy(event.target));
document.addEventListener("keydown", event => event.key === "Enter" && event.target.matches("thead th") && sortBy(event.target));
let width = innerWidth;
addEventListener("resize", () => width !== (width = innerWidth) && draw());
draw();
