// The data, and what every page uses. A name from the user's model is only ever set as text.
const page = JSON.parse(document.getElementById("data").textContent);

const COLOURS = { array: "#2a6fbb", vector: "#3a9a5c", dram: "#d9822b", ports: "#b5543c", network: "#2f9aa3", dma: "#8659b5", latency: "#8a93a0" };

const byId = (id) => document.getElementById(id);
const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const whole = (value) => (value === null ? "" : wholeNumbers.format(value));
const percent = (share) => (share === null || share === undefined ? "" : `${(100 * share).toFixed(1)}%`);
const ENERGY_UNITS = [["J", 1], ["mJ", 1e-3], ["\u00b5J", 1e-6], ["nJ", 1e-9]];
const energyUnit = (value) => ENERGY_UNITS.find(([, size]) => value >= size) ?? ENERGY_UNITS.at(-1);
const joules = (value) => `${(value / energyUnit(value)[1]).toFixed(2)} ${energyUnit(value)[0]}`;

// Plotly reads tags and entities in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}\u2026` : text);

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function fillList(list, pairs) {
  list.replaceChildren(...pairs.flatMap(([term, text]) => [element("dt", term), element("dd", text)]));
}

// A column has a `title` and a `value` of a row. One with a `format` holds figures.
function fillTable(table, columns, rows) {
  table.replaceChildren();
  const kind = (column) => (column.format ? "figure" : "");
  table.createTHead().insertRow().append(...columns.map((column) => element("th", column.title, kind(column))));
  const body = table.createTBody();
  for (const row of rows) {
    const cell = (column) => element("td", (column.format ?? String)(column.value(row) ?? (column.format ? null : "")), kind(column));
    body.insertRow().append(...columns.map(cell));
  }
}

function draw(id, traces, layout) {
  const common = { height: 340, margin: { l: 10, r: 10, t: 28, b: 10 }, font: { family: "system-ui, sans-serif" } };
  const config = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };
  return Plotly.react(id, traces, { ...common, ...layout }, config);
}
