// The page of a search: its trials, with the Pareto front marked, and a table of that.
const timed = page.rows.filter((row) => !("error" in row));
const front = timed.filter((row) => row.pareto).sort((a, b) => a[page.objectives[0]] - b[page.objectives[0]]);
const SHOWN = [...new Set([...page.objectives, "time_ns", "energy_j", "area_mm2", "power_w"])];

const figure = (value) => (Math.abs(value) >= 1000 || Number.isInteger(value) ? whole(value) : value.toPrecision(4));
const described = (row) =>
  [`trial ${row.trial}`, ...page.settings.map((key) => `${key} ${row[key]}`), ...SHOWN.map((key) => `${key} ${figure(row[key])}`), `${row.bound} bound`]
    .map(plain).join("<br>");

function drawTrials() {
  const [across, up, colour] = ["across", "up", "colour"].map((id) => byId(id).value);
  const trace = (name, rows, marker) => ({
    name, marker, mode: "markers", x: rows.map((row) => row[across]), y: rows.map((row) => row[up]),
    text: rows.map(described), hovertemplate: "%{text}<extra></extra>",
  });
  const axis = (key) => {
    const values = timed.map((row) => row[key]);
    const wide = Math.min(...values) > 0 && Math.max(...values) > 10 * Math.min(...values);
    return { title: { text: key, standoff: 12 }, automargin: true, tickformat: ",~g", ...(wide ? { type: "log", dtick: "D2" } : { type: "linear" }) };
  };
  const scale = { colorscale: "Viridis", colorbar: { title: { text: colour }, exponentformat: "e" } };
  return draw("trials", [
    trace("beyond a limit", timed.filter((row) => row.breaks), { color: "#e8a5a7", symbol: "x", size: 6 }),
    trace("dominated", timed.filter((row) => !row.breaks && !row.pareto), { color: "#b9c2ce", size: 7 }),
    trace("on the front", front, { color: front.map((row) => row[colour]), ...scale, size: 12, line: { color: "#1c2430", width: 1 } }),
  ], { height: 520, xaxis: axis(across), yaxis: axis(up), showlegend: true, legend: { orientation: "h", y: 1.08 } });
}

async function main() {
  document.title = byId("title").textContent = page.title;
  fillList(byId("facts"), page.facts);
  const figures = Object.keys(timed[0]).filter((key) => key !== "trial" && !page.settings.includes(key) && typeof timed[0][key] === "number");
  ["across", "up", "colour"].forEach((id, at) => {
    byId(id).append(...figures.map((key) => new Option(key, key, false, key === SHOWN[at])));
    byId(id).onchange = drawTrials;
  });
  const column = (key, format) => ({ title: key, value: (row) => row[key], format });
  const first = ["trial", ...page.settings].map((key) => column(key));
  fillTable(byId("front"), [...first, ...SHOWN.map((key) => column(key, figure)), column("bound"), column("file")], front);
  const failed = page.rows.filter((row) => "error" in row);
  byId("failed-section").hidden = !failed.length;
  fillTable(byId("failed"), [...first, column("error")], failed);
  await drawTrials();
  document.body.dataset.drawn = "true";
}

main();
