// The charts of energy and area.
function drawComponents(id, series, title, factor) {
  const names = Object.keys(series[0].parts).filter((name) => series.some(({ parts }) => parts[name] > 0));
  const traces = series.map(({ name, color, parts }) => ({
    type: "bar", orientation: "h", name, y: names, x: names.map((component) => parts[component] * factor), marker: { color },
    hovertemplate: `%{y}: ${name} %{x:.4~g}<extra></extra>`,
  }));
  return draw(id, traces, {
    height: 280,
    barmode: "stack",
    legend: { traceorder: "normal" },
    xaxis: { title: { text: title }, automargin: true },
    yaxis: { autorange: "reversed", automargin: true },
  });
}

function drawEnergy() {
  const [unit, size] = energyUnit(report.energy.total_j);
  return drawComponents("energy", [
    { name: "dynamic", color: COLOURS.dram, parts: report.energy.dynamic_by_component },
    { name: "static", color: COLOURS.latency, parts: report.energy.static_by_component },
  ], `Energy (${unit})`, 1 / size);
}

const drawArea = () => drawComponents("area", [{ name: "area", color: COLOURS.array, parts: report.area_mm2.by_component }], "Area (mm\u00b2)", 1);
