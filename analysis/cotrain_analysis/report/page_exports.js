// Numbers and tables as text, exactly as export.py writes them. The tests compare the two.

/** Return `format(digits)`, but round an exact tie to the even digit, as Python does. */
function roundedToEven(format, digits) {
  const [, kept, rest, exponent] = format(digits + 40).match(/^(.*)(\d{40})(e.*)?$/);
  const isTie = /^50*$/.test(rest);
  return isTie && /[02468]$/.test(kept) ? kept + (exponent ?? "") : format(digits);
}

/** Return the number as Python's "%.{digits}f" does. */
function fixed(number, digits) {
  if (!Number.isFinite(number)) return number > 0 ? "inf" : "-inf";
  if (Object.is(number, -0)) return `-${fixed(0, digits)}`;
  return roundedToEven(places => number.toFixed(places), digits);
}

/** Return the number as Python's "%.6g" does. */
function significant(number) {
  if (!Number.isFinite(number)) return fixed(number);
  if (Object.is(number, -0)) return "-0";
  const rounded = roundedToEven(places => number.toExponential(places), 5);
  const [mantissa, exponent] = rounded.split("e").map(Number);
  if (exponent >= -4 && exponent < 6) return String(Number(rounded));
  return `${mantissa}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

const percent = share => fixed(100 * share, 1);
const plainText = value => typeof value === "boolean" ? (value ? "True" : "False") : String(value);

const FORMULA = new RegExp(`^(?:${data.escapes.formula})`, "s");
const PLAIN_NUMBER = new RegExp(`^(?:${data.escapes.plain_number})$`, "i");
const LATEX_ESCAPES = new Map(Object.entries(data.escapes.latex));

function csvCell(value, kind) {
  if (value === null) return "";
  if (kind === "float") return significant(value);
  let text = plainText(value);
  if (typeof value === "string" && FORMULA.test(text) && !PLAIN_NUMBER.test(text)) text = `'${text}`;
  return /[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** Return the rows as CSV. Each of `columns` has a `name` and a `kind`. */
function csvText(columns, rows) {
  const lines = rows.map(row => columns.map(({ name, kind }) => csvCell(row[name], kind)));
  return [columns.map(({ name }) => csvCell(name)), ...lines].map(cells => `${cells.join(",")}\n`).join("");
}

const latexEscaped = text => [...text].map(character => LATEX_ESCAPES.get(character) ?? character).join("");

function latexCell(value, kind) {
  if (value === null) return "";
  return kind === "float" ? fixed(value, 4) : latexEscaped(plainText(value));
}

/** Return a booktabs `tabular` of cells that are already escaped. */
function tabular(alignments, header, rows) {
  const line = cells => `${cells.join(" & ")} \\\\\n`;
  const body = `${line(header)}\\midrule\n${rows.map(line).join("")}`;
  return `\\begin{tabular}{${alignments}}\n\\toprule\n${body}\\bottomrule\n\\end{tabular}\n`;
}

function download(name, mediaType, text) {
  const href = URL.createObjectURL(new Blob([text], { type: `${mediaType};charset=utf-8` }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
