// Tables that sort, page and download.
//
// A table's content has `columns`, `rows`, `remarks`, and a function `csv` of its sorted rows.
// A column has a `title`, says whether it `isNumber`, and has three functions of a row: the `value`
// to sort by, the `cell` on the page, and its `latex`. One that `isBlank` is only downloaded.

const ROWS_PER_PAGE = 50;
const LONG_TEXT = 18;  // characters, beyond which a cell may wrap

function cellText(value, kind) {
  if (value === null) return "";
  if (kind !== "float") return plainText(value);
  if (Number.isInteger(value)) return String(value);
  return Math.abs(value) < 0.0005 && Math.abs(value) > 1e-12 ? value.toExponential(1) : fixed(value, 3);
}

/** Return the content of a table that is shown as it is exported. */
function plainContent(tableName) {
  const { columns } = data.rows[tableName], rows = filteredRows(tableName);
  return {
    rows,
    remarks: rowRemarks(tableName, rows, tableName === "points"),
    csv: sorted => csvText(columns, sorted),
    columns: columns.map(({ name, kind }) => ({
      title: name,
      isBlank: contentOf(tableName).rows.every(row => row[name] === null),
      isNumber: kind !== "text",
      value: row => row[name],
      cell: row => ({ text: cellText(row[name], kind), colour: name === "method" && colours.get(row[name]) }),
      latex: row => latexCell(row[name], kind),
    })),
  };
}

function scoreText(cell, plusMinus) {
  const spread = cell.sd === null ? "" : `${plusMinus}${percent(cell.sd)}`;
  return percent(cell.mean) + spread + (cell.lacks_seeds ? ` (${cell.seeds})` : "");
}

function scoreCell(cell) {
  if (!cell) return { text: "" };
  const facts = [`${cell.seeds} seed${cell.seeds === 1 ? "" : "s"}`];
  if (cell.gain !== null) {
    const interval = cell.low === null ? "" : ` (${percent(cell.low)} to ${percent(cell.high)})`;
    facts.push(`gain over supervised ${percent(cell.gain)}${interval}`);
  }
  if (cell.collapsed) facts.push(`collapsed to one class in ${percent(cell.collapsed)}% of seeds`);
  return {
    text: scoreText(cell, " ± ") + (cell.collapsed ? " ⚠" : "") + (cell.in_last_spec ? "" : " ‡"),
    className: `${cell.is_best ? "best" : ""} ${cell.collapsed ? "collapsed" : ""}`,
    title: facts.join("; "),
  };
}

function scoreLatex(cell) {
  if (!cell) return "";
  const score = scoreText(cell, " $\\pm$ ");
  const flags = (cell.collapsed ? " (collapsed)" : "") + (cell.in_last_spec ? "" : "$^\\ddagger$");
  return (cell.is_best ? `\\textbf{${score}}` : score) + flags;
}

/** Return the content of the ranked table: a row for each size and name, a column for each data set. */
function rankedContent() {
  const name = `results_${chosen("metric")}`, cells = filteredRows(name);
  const rows = [...Map.groupBy(cells, cell => JSON.stringify([cell.size, cell.name])).values()].map(
    group => ({ ...group[0], cells: new Map(group.map(cell => [cell.dataset, cell])) }));
  const sizes = distinct(rows, "size"), rank = row => row.rank === null ? "" : fixed(row.rank, 1);
  const columns = [
    { title: "size", value: row => sizes.indexOf(row.size), cell: row => ({ text: row.size }), latex: row => latexEscaped(row.size) },
    {
      title: "method",
      value: row => row.name,
      cell: row => ({ text: row.name + (row.is_ranked ? "" : " †"), colour: colours.get(row.method) }),
      latex: row => latexEscaped(row.name) + (row.is_ranked ? "" : "$^\\dagger$"),
    },
    ...distinct(cells, "dataset").sort(byName).map(dataset => ({
      title: dataset,
      isNumber: true,
      value: row => row.cells.get(dataset)?.mean ?? null,
      cell: row => scoreCell(row.cells.get(dataset)),
      latex: row => scoreLatex(row.cells.get(dataset)),
    })),
  ];
  if (distinct(cells, "dataset").length > 1) {
    columns.push({ title: "mean rank", isNumber: true, value: row => row.rank, cell: row => ({ text: rank(row) }), latex: rank });
  }
  return {
    rows,
    columns,
    remarks: rowRemarks(name, rows, true),
    csv: sorted => csvText(data.rows[name].columns, sorted.flatMap(row => [...row.cells.values()])),
    rowClass: (row, previous) => `${row.is_ranked ? "" : "unranked"} ${row.size === previous?.size ? "" : "first-of-size"}`,
  };
}

function sortedRows(rows, column, isRising) {
  return rows.toSorted((first, second) => {
    const a = column.value(first), b = column.value(second);
    if (a === null || b === null) return (a === null) - (b === null);  // Blanks go last.
    return (isRising ? 1 : -1) * (typeof a === "string" ? byName(a, String(b)) : a - b);
  });
}

function addCell(line, tag, { text, colour, ...properties }) {
  const cell = add(line, tag, text, properties);
  if (colour) cell.prepend(Object.assign(document.createElement("span"), { className: "swatch", style: `background: ${colour}` }));
  if (text.length > LONG_TEXT && !properties.title) cell.classList.add("long");
  return cell;
}

class Table {
  constructor(holder) {
    Object.assign(this, { holder, name: holder.dataset.table, page: 0, order: null });
    holder.closest("details")?.addEventListener("toggle", () => this.draw());
  }

  sortBy(place, title) {
    const isRising = !(this.order?.place === place && this.order.isRising);
    this.order = { place, title, isRising };
    this.draw(0);
    this.holder.querySelectorAll("th")[place].focus({ preventScroll: true });
  }

  draw(page = this.page) {
    const { holder, name } = this, scrolled = holder.querySelector(".scrolls")?.scrollLeft ?? 0;
    this.page = page;
    holder.replaceChildren();
    if (holder.closest("details")?.open === false) return;

    const content = name === "results" ? rankedContent() : plainContent(name);
    const columns = content.columns.filter(column => !column.isBlank);
    if (columns[this.order?.place]?.title !== this.order?.title) this.order = null;  // A filter took its column.
    const rows = this.order ? sortedRows(content.rows, columns[this.order.place], this.order.isRising) : content.rows;
    add(holder, "p", content.remarks.join(" "), { className: "remark" });
    const scroller = add(holder, "div", "", { className: "scrolls" }), table = add(scroller, "table");
    const controls = add(holder, "div", "", { className: "controls" });

    const header = add(add(table, "thead"), "tr");
    columns.forEach(({ title }, place) => addCell(header, "th", {
      text: title,
      tabIndex: 0,
      ariaSort: this.order?.place !== place ? null : this.order.isRising ? "ascending" : "descending",
      onclick: () => this.sortBy(place, title),
      onkeydown: event => { if (event.key === "Enter") this.sortBy(place, title); },
    }));
    const body = add(table, "tbody");
    paged(rows, page, ROWS_PER_PAGE, "Rows", controls, next => this.draw(next)).items.forEach((row, place, shown) => {
      const line = add(body, "tr", "", { className: content.rowClass?.(row, shown[place - 1]) ?? "" });
      for (const column of columns) addCell(line, "td", column.cell(row));
      if (name === "points") line.onclick = () => showCommand(row);
    });
    scroller.scrollLeft = scrolled;

    const latex = () => content.remarks.map(remark => `% ${remark}\n`).join("") + tabular(
      content.columns.map(column => column.isNumber ? "r" : "l").join(""),
      content.columns.map(column => latexEscaped(column.title)),
      rows.map(row => content.columns.map(column => column.latex(row))));
    add(controls, "button", "CSV", { onclick: () => download(`${name}.csv`, "text/csv", content.csv(rows)) });
    add(controls, "button", "LaTeX", { onclick: () => download(`${name}.tex`, "application/x-tex", latex()) });
  }
}
