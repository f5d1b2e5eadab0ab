// Starts the page. page.py joins the scripts into one module, with this one last.

for (const { name, title, values } of data.filters) {
  addMenu(filterForm, title, name, [["", "all"], ...values.map(value => [value, value])], "");
}
addMenu(filterForm, "Metric", "metric", Object.entries(data.metrics), data.metric);

const tables = [...document.querySelectorAll("[data-table]")].map(holder => new Table(holder));
const drawings = [...data.charts.map(chart => new Chart(chart)), ...data.diagrams.map(diagram => new Diagram(diagram))];
const waiting = new Set();

/** Draw some drawings anew, one at a time, so that the page still answers meanwhile. */
async function queue(stale) {
  for (const drawing of stale) waiting.add(drawing);
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  for (const drawing of waiting) {
    await new Promise(resolve => setTimeout(resolve));
    waiting.delete(drawing);
    await drawing.draw().catch(reportError);
  }
  document.body.ariaBusy = "false";
}

function applyFilters() {
  for (const table of tables) table.draw(0);
  for (const drawing of drawings) drawing.pages = {};
  if (document.getElementById("command")) showCommand(filteredRows("points")[0]);
  // What the reader is looking at comes first.
  const distance = drawing => Math.abs(drawing.section.getBoundingClientRect().top);
  queue(drawings.toSorted((a, b) => distance(a) - distance(b)));
}

filterForm.addEventListener("change", applyFilters);
let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== pageWidth) queue(drawings);
  pageWidth = innerWidth;
});
applyFilters();
