// The charts of totals.
// Drawing takes time for each mark, so only the costliest get one.
const MOST_BARS = 14;
const MOST_MARKS = 300;
const STALL_COLOURS = {
  busy: COLOURS.array, load: COLOURS.dram, store: "#f0b877", memory: "#b85c12", array: "#8fb8e6", weights: "#7b5ea7",
  core: COLOURS.vector, dependency: "#c8484c", setup: "#9ed0ae", issue: "#5b6675", launch: "#a5adb9", idle: "#e9ebef",
};

// Kernels summed by a key, the costliest first.
function grouped(keyOf) {
  const groups = new Map();
  for (const kernel of kernels) {
    const key = keyOf(kernel);
    if (!groups.has(key)) groups.set(key, { first: kernel, launches: 0, cycles: 0, macs: 0, bytes: 0 });
    const group = groups.get(key);
    group.launches += 1;
    group.cycles += kernel.cycles;
    group.macs += kernel.macs;
    group.bytes += kernel.read_bytes + kernel.write_bytes;
  }
  return [...groups.values()].sort((a, b) => b.cycles - a.cycles);
}

const describe = ({ first, launches, cycles }) =>
  `${plain(first.name)} at ${plain(first.source)}${launches > 1 ? ` and ${whole(launches - 1)} like it` : ""}<br>${whole(cycles)} cycles`;

async function drawChoosable(id, traces, layout) {
  const plot = await draw(id, traces, layout);
  plot.on("plotly_click", ({ points: [point] }) => point.customdata !== undefined && choose(point.customdata, true));
}

function drawStalls() {
  const names = report.units.map((unit) => (report.target.num_cores > 1 ? `core ${unit.core} ${unit.unit}` : unit.unit));
  const traces = Object.entries(STALL_COLOURS).map(([cause, color]) => ({
    type: "bar", orientation: "h", name: cause, y: names, marker: { color },
    x: report.units.map((unit) => ({ busy: unit.busy, idle: unit.idle, ...unit.stalled })[cause] / report.cycles || 0),
    hovertemplate: `%{y}: ${cause} %{x:.1%}<extra></extra>`,
  }));
  return draw("stalls", traces.filter((trace) => trace.x.some((share) => share > 0)), {
    height: Math.max(340, 14 * names.length),
    barmode: "stack",
    legend: { traceorder: "normal" },
    xaxis: { tickformat: ".0%", range: [0, 1], automargin: true },
    yaxis: { autorange: "reversed", automargin: true },
  });
}

function drawRoofline() {
  const groups = grouped((kernel) => JSON.stringify([kernel.source, kernel.ops, kernel.macs, kernel.bound]))
    .filter((group) => group.macs && group.bytes)
    .slice(0, MOST_MARKS);
  const intensities = groups.map((group) => group.macs / group.bytes);
  // A roof for each rate at which the arrays multiply.
  const roofs = new Map(groups.filter((group) => group.first.array_types.length === 1)
    .map((group) => [group.first.peak_macs_per_cycle, `${group.first.array_types[0]} roof`]));
  if (!roofs.size) roofs.set(page.peakMacs, "roof");
  const ridge = (peak) => (page.peakBytes ? peak / page.peakBytes : 1);
  const shown = [...intensities, ...[...roofs.keys()].map(ridge)];
  const [least, most] = [Math.min(...shown) / 3, Math.max(...shown) * 3];
  const traces = [...roofs].map(([peak, name], number) => {
    const x = [least, ridge(peak), most];
    const y = x.map((intensity) => Math.min(peak, intensity * (page.peakBytes ?? Infinity)));
    return { x, y, name, mode: "lines", line: { color: "#1c2430", dash: ["solid", "dash", "dot"][number % 3] }, hoverinfo: "skip" };
  });
  for (const [bound, color] of Object.entries(COLOURS)) {
    const own = groups.filter((group) => group.first.bound === bound);
    traces.push({
      mode: "markers", name: `${bound} bound`, hovertemplate: "%{text}<extra></extra>",
      x: own.map((group) => group.macs / group.bytes),
      y: own.map((group) => group.macs / group.cycles),
      text: own.map(describe),
      customdata: own.map((group) => group.first.index),
      marker: { color, opacity: 0.75, size: own.map((group) => 6 + 24 * Math.sqrt(Math.min(group.cycles / report.cycles, 1))) },
    });
  }
  const axis = (text) => ({ type: "log", title: { text }, automargin: true, dtick: "D2", tickformat: "~g" });
  return drawChoosable("roofline", traces, {
    legend: { itemsizing: "constant" },
    xaxis: axis("MACs for each DRAM byte"),
    yaxis: { ...axis("MACs a cycle"), tickformat: "~s" },
  });
}

function drawByKernel() {
  const groups = grouped((kernel) => JSON.stringify([kernel.source, kernel.ops, kernel.macs])).slice(0, MOST_BARS);
  const places = groups.map((_, place) => place);
  const label = (group) => plain(shortened(group.first.name, 34)) + (group.launches > 1 ? ` \u00d7${whole(group.launches)}` : "");
  return drawChoosable("by-kernel", [{
    type: "bar", orientation: "h", y: places, hovertemplate: "%{hovertext}<extra></extra>",
    x: groups.map((group) => microseconds(group.cycles)),
    hovertext: groups.map((group) => `${describe(group)}, ${group.first.bound} bound`),
    customdata: groups.map((group) => group.first.index),
    marker: { color: groups.map((group) => COLOURS[group.first.bound]) },
  }], {
    xaxis: { title: { text: "Time (\u00b5s)" }, automargin: true },
    yaxis: { tickvals: places, ticktext: groups.map(label), range: [Math.max(groups.length, 5) - 0.5, -0.5], automargin: true, zeroline: false },
  });
}

function drawByModule() {
  const nodes = new Map([["/", { label: "model", parent: "", cycles: 0 }]]);
  for (const kernel of kernels) {
    let id = "/";
    nodes.get(id).cycles += kernel.cycles;
    for (const label of kernel.module ? kernel.module.split(".") : []) {
      const parent = id;
      id = `${id}.${label}`;
      if (!nodes.has(id)) nodes.set(id, { label, parent, cycles: 0 });
      nodes.get(id).cycles += kernel.cycles;
    }
  }
  // A module is at least as costly as any within it, and comes before them, so none loses its parent.
  const kept = new Set([...nodes.values()].sort((a, b) => b.cycles - a.cycles).slice(0, MOST_MARKS));
  for (const [id, node] of nodes) if (!kept.has(node)) nodes.delete(id);
  const values = [...nodes.values()];
  return draw("by-module", [{
    type: "icicle", branchvalues: "total", sort: false, maxdepth: 4, ids: [...nodes.keys()], root: { color: "#d5dae1" },
    labels: values.map((node) => plain(node.label)),
    parents: values.map((node) => node.parent),
    values: values.map((node) => node.cycles),
    texttemplate: "%{label} %{percentRoot:.0%}",
    hovertemplate: "%{label}: %{value:,} cycles, %{percentRoot:.1%}<extra></extra>",
  }], { iciclecolorway: ["#8fb8e6", "#9ed0ae", "#f0b877", "#c3b1e1", "#e8a5a7", "#b9c2ce"] });
}
