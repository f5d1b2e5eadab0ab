// The page's data, its filters, and the controls that tables and charts share.
// Users' names only ever become text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const filterForm = document.getElementById("filters");
const colours = new Map(data.colours);
const byName = new Intl.Collator("en", { numeric: true }).compare;

const distinct = (rows, column) => [...new Set(rows.map(row => row[column]))];
const count = number => number.toLocaleString("en");
const chosen = filter => filterForm.elements[filter].value;

/** Return the values of a column that `_packed_column` in page.py has packed. */
function unpackedColumn({ floats, codes, values }) {
  if (floats === undefined) return codes.map(code => values[code] ?? null);
  const text = atob(floats), bytes = new Uint8Array(text.length);
  for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
  return Array.from(new Float64Array(bytes.buffer), number => Number.isNaN(number) ? null : number);
}

const unpacked = new Map();

/** Return all rows of one of `data.rows`, and each filter's keys. Both are unpacked at first use. */
function contentOf(name) {
  if (!unpacked.has(name)) {
    const { columns, keys, length } = data.rows[name], values = columns.map(unpackedColumn);
    const rowAt = (_, row) => Object.fromEntries(columns.map(({ name }, column) => [name, values[column][row]]));
    unpacked.set(name, {
      rows: Array.from({ length }, rowAt),
      keys: Object.entries(keys).map(([filter, packed]) => [filter, packed.map(unpackedColumn)]),
    });
  }
  return unpacked.get(name);
}

/** Return the rows that pass the filters. A row without a key for a filter passes that filter. */
function filteredRows(name) {
  const { rows, keys } = contentOf(name);
  const active = keys.filter(([filter]) => chosen(filter)).map(([filter, columns]) => [chosen(filter), columns]);
  return rows.filter((_, row) => active.every(([value, columns]) =>
    columns.some(column => column[row] === value) || columns.every(column => column[row] === null)));
}

/** Return sentences on the filters that a part does not follow. `keys` has those that it does. */
function filterRemarks(keys, followsMetric) {
  const remarks = [], titles = filters => filters.map(({ title }) => title).join(", ");
  const set = data.filters.filter(({ name }) => chosen(name));
  const ignored = set.filter(({ name }) => !(name in keys));
  const partial = set.filter(({ name }) => keys[name]?.[0].codes.includes(-1));
  if (!Object.keys(keys).length) remarks.push("For the whole sweep, whatever the filters.");
  else if (ignored.length) remarks.push(`Not filtered by: ${titles(ignored)}.`);
  if (partial.length) remarks.push(`Rows also stay if they have no single value of: ${titles(partial)}.`);
  if (!followsMetric && chosen("metric") !== data.metric) {
    remarks.push(`By ${data.metrics[data.metric]}; for ${data.metrics[chosen("metric")]}, run the report with --metric ${chosen("metric")}.`);
  }
  return remarks;
}

/** Return sentences on all that sets the rows shown apart from what the filters ask for. */
function rowRemarks(name, rows, followsMetric) {
  const { keys, left_out } = data.rows[name];
  return [...filterRemarks(keys, followsMetric), left_out, rows.length ? "" : "Nothing here passes the filters."].filter(Boolean);
}

function add(parent, tag, text = "", properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, properties));
}

/** Add a labelled menu. Each of `options` is a value and its text. */
function addMenu(parent, title, name, options, selected) {
  const menu = add(add(parent, "label", `${title} `), "select", "", { name });
  for (const [value, text] of options) menu.append(new Option(text, value, false, value === selected));
  return menu;
}

/** Return one page of `items`, and a sentence on it if there are more. Add buttons that turn it. */
function paged(items, page, pageSize, noun, controls, turnTo) {
  if (items.length <= pageSize) return { items, remark: "" };
  const start = page * pageSize, end = Math.min(start + pageSize, items.length);
  const remark = `${noun} ${count(start + 1)} to ${count(end)} of ${count(items.length)}`;
  const pager = add(controls, "span", "", { className: "pager" });
  add(pager, "button", "‹", { ariaLabel: `Previous ${noun.toLowerCase()}`, disabled: !page, onclick: () => turnTo(page - 1) });
  add(pager, "span", remark);
  add(pager, "button", "›", { ariaLabel: `Next ${noun.toLowerCase()}`, disabled: end === items.length, onclick: () => turnTo(page + 1) });
  return { items: items.slice(start, end), remark: `${remark}.` };
}

/** Show the command that explains the run of one of the rows "points". */
function showCommand(point) {
  const store = data.stores[point?.store], warning = document.getElementById("trust");
  const modules = store?.modules.join(", ");
  document.getElementById("command").textContent = point ? `${store.command} ${point.run_id}${modules ? " --trust" : ""}` : "";
  warning.hidden = !modules;
  warning.textContent = `--trust imports ${modules}, which runs its code. Paste this only if you trust whoever made these results.`;
}
