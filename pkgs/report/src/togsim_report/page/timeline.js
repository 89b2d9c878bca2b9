// The timeline. Spans are summed into a fixed number of columns for the range in view, so size costs little.
const COLUMNS = 600;
const ROW_PIXELS = 20;
const GRAPH_PIXELS = 130;
const DOUBLE_CLICK_MILLISECONDS = 350;

const cores = [...new Set(kernels.flatMap((kernel) => (kernel.units ?? []).map((unit) => unit.core)))].sort((a, b) => a - b);
const rowsPerCore = 1 + page.trackNames.length;
const rowNames = cores.flatMap((core) =>
  ["kernel", ...page.trackNames].map((name) => {
    const unit = ["prefetch", "load", "store"].includes(name) ? `DMA ${name}` : name;
    return report.target.num_cores > 1 ? `core ${core} ${unit}` : unit;
  }),
);

function binned(first, last) {
  const width = (last - first) / COLUMNS;
  const grid = (value) => rowNames.map(() => new Array(COLUMNS).fill(value));
  const [busy, owners, bytes] = [grid(0), cores.map(() => new Array(COLUMNS).fill(null)), new Array(COLUMNS).fill(0)];
  const spread = (row, begin, end, amount) => {
    const [from, to] = [(begin - first) / width, Math.max(end - first, begin - first + 0.01) / width];
    for (let column = Math.max(0, Math.floor(from)); column < Math.min(to, COLUMNS); column++) {
      row[column] += (amount * (Math.min(to, column + 1) - Math.max(from, column))) / (to - from) / width;
    }
  };
  for (const kernel of kernels) {
    const [start, end] = [kernel.start_cycle, kernel.start_cycle + kernel.cycles];
    if (end <= first || start >= last) continue;
    for (const core of new Set(kernel.units.map((unit) => unit.core))) {
      const [from, to] = [start, end].map((cycle) => Math.max(0, Math.round((cycle - first) / width)));
      owners[cores.indexOf(core)].fill(kernel, from, to);
    }
    for (const [core, track, spans] of page.tracks[kernel.tracks]) {
      const row = busy[cores.indexOf(core) * rowsPerCore + 1 + track];
      for (let at = 0; at < spans.length; at += 4) {
        spread(row, start + spans[at], start + spans[at + 1], spans[at + 2]);
        if (spans[at + 3]) spread(bytes, start + spans[at], start + spans[at + 1], spans[at + 3]);
      }
    }
  }
  // A transfer's span starts when the one before it lands. If the two shared DRAM, some of its bytes moved earlier.
  for (let column = COLUMNS - 1; page.peakBytes && column >= 0; column--) {
    const excess = Math.max(0, bytes[column] - page.peakBytes);
    bytes[column] -= excess;
    if (column) bytes[column - 1] += excess;
  }
  return { busy, owners, bytes, x: bytes.map((_, column) => microseconds(first + (column + 0.5) * width)) };
}

// One heat map has every row. Each kind of row has its own band of the colour scale, from pale to full.
const BANDS = [["#d5dae1", "#6b7585"], ["#ffffff", COLOURS.dram], ["#ffffff", COLOURS.array], ["#ffffff", COLOURS.vector]];

function bandOf(row) {
  const name = page.trackNames[(row % rowsPerCore) - 1];
  return name === undefined ? 0 : name.startsWith("array") ? 2 : name === "vector" ? 3 : 1;
}

const SCRATCHPAD_PARTS = [
  { key: "tile_bytes", name: "tiles", colour: COLOURS.array },
  { key: "intermediate_bytes", name: "intermediates", colour: COLOURS.vector },
  { key: "prefetched_bytes", name: "prefetched", colour: COLOURS.dram },
];
// Older reports do not say what the scratchpad held.
const hasScratchpad = kernels.some((kernel) => kernel.scratchpad);

// Where partitions run side by side, a column shows the core that holds most.
function scratchpadTraces(x, owners) {
  const held = (use) => SCRATCHPAD_PARTS.reduce((sum, { key }) => sum + (use?.[key] ?? 0), 0);
  const fullest = x.map((_, column) => owners.map((row) => row[column]?.scratchpad).reduce((a, b) => (held(b) > held(a) ? b : a)));
  return SCRATCHPAD_PARTS.map(({ key, name, colour }) => ({
    x, y: fullest.map((use) => (use?.[key] ?? 0) / 1024), name, yaxis: "y3", stackgroup: "scratchpad", fillcolor: `${colour}aa`,
    line: { color: colour, width: 0, shape: "hvh" }, hovertemplate: `${name}: %{y:,.1f} KiB<extra></extra>`,
  }));
}

let ownersInView = [];

function drawTimeline(first, last) {
  const { busy, owners, bytes, x } = binned(first, last);
  ownersInView = owners;
  const ownersOf = (row) => owners[Math.floor(row / rowsPerCore)];
  const z = busy.map((shares, row) =>
    shares.map((share, column) => {
      const kernel = ownersOf(row)[column];
      if (bandOf(row) === 0) return kernel && kernel.index % 2;
      return 2 * bandOf(row) + Math.min(share, 1);
    }),
  );
  const labels = owners.map((row) => row.map((kernel) => (kernel ? plain(`${kernel.name} at ${kernel.source}`) : "no kernel")));
  const text = busy.map((shares, row) =>
    shares.map((share, column) => labels[Math.floor(row / rowsPerCore)][column] + (bandOf(row) ? `<br>busy ${percent(share)}` : "")),
  );
  const top = 2 * BANDS.length - 1;
  const colorscale = BANDS.flatMap((colours, band) => colours.map((colour, end) => [(2 * band + end) / top, colour]));
  const gigabytes = (perCycle) => (perCycle * megahertz) / 1000;
  const peak = page.peakBytes && gigabytes(page.peakBytes);
  const rowsHeight = rowNames.length * Math.max(8, Math.min(ROW_PIXELS, 800 / rowNames.length));
  const graphs = hasScratchpad ? 2 : 1;
  const height = rowsHeight + graphs * GRAPH_PIXELS;
  const share = GRAPH_PIXELS / height;
  const graphAxis = (number, text) => (
    { domain: [number * share, (number + 0.9) * share], title: { text }, rangemode: "tozero", fixedrange: true, automargin: true });
  const limit = (yref, y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, yref, y0: y, y1: y, line: { dash: "dot", width: 1 } });
  const range = [first, last].map(microseconds);
  return draw(
    "timeline",
    [
      { type: "heatmap", x, y: rowNames, z, text, zmin: 0, zmax: top, colorscale, showscale: false, ygap: 2, hoverongaps: false,
        hovertemplate: "%{y}: %{text}<extra></extra>" },
      { x, y: bytes.map(gigabytes), yaxis: "y2", showlegend: false, fill: "tozeroy", line: { color: COLOURS.dram, width: 1, shape: "hvh" },
        hovertemplate: "%{y:,.0f} GB/s<extra></extra>" },
      ...(hasScratchpad ? scratchpadTraces(x, owners) : []),
    ],
    {
      height: height + 80,
      legend: { x: 1, y: 1.9 * share, yanchor: "top" },
      xaxis: { title: { text: "Time (\u00b5s)" }, range, anchor: "y2", automargin: true, showgrid: false },
      yaxis: { domain: [graphs * share, 1], autorange: "reversed", fixedrange: true, automargin: true, showgrid: false, ticks: "" },
      yaxis2: graphAxis(0, "DRAM (GB/s)"),
      ...(hasScratchpad && { yaxis3: graphAxis(1, "Scratchpad (KiB)") }),
      shapes: [peak && limit("y2", peak), hasScratchpad && limit("y3", page.scratchpadBytes / 1024)].filter(Boolean),
    },
  );
}

async function startTimeline() {
  const plot = await drawTimeline(0, report.cycles);
  const cycle = (time) => Math.min(Math.max(time * megahertz, 0), report.cycles);
  plot.on("plotly_relayout", (change) => {
    const [first, last] = (change["xaxis.range"] ?? [change["xaxis.range[0]"], change["xaxis.range[1]"]]).map(cycle);
    if (change["xaxis.autorange"]) drawTimeline(0, report.cycles);
    else if (last > first) drawTimeline(first, last);
  });
  let pendingClick;
  plot.on("plotly_doubleclick", () => {
    clearTimeout(pendingClick);
    drawTimeline(0, report.cycles);
  });
  plot.on("plotly_click", ({ points: [point] }) => {
    clearTimeout(pendingClick);
    const [row, column] = point.curveNumber === 0 ? point.pointIndex : [0, point.pointIndex];
    const kernel = ownersInView[Math.floor(row / rowsPerCore)][column] ?? ownersInView.map((owners) => owners[column]).find(Boolean);
    // Scrolling at once would spoil a double click.
    if (kernel) pendingClick = setTimeout(() => choose(kernel.index, true), DOUBLE_CLICK_MILLISECONDS);
  });
}
