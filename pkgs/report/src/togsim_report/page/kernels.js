// The table of kernels, a page at a time, and the details of the one that is chosen.
const PAGE_ROWS = 25;

const KERNEL_COLUMNS = [
  { title: "#", value: (kernel) => kernel.index, format: whole },
  { title: "Kernel", value: (kernel) => kernel.name },
  { title: "Source", value: (kernel) => kernel.source },
  { title: "Module", value: (kernel) => kernel.module },
  { title: "MACs", value: (kernel) => kernel.macs, format: whole },
  ...(report.cycles === null ? [] : [
    { title: "Cycles", value: (kernel) => kernel.cycles, format: whole },
    { title: "Useful MACs", value: (kernel) => kernel.utilisation.array, format: percent },
    { title: "Occupancy", value: (kernel) => kernel.utilisation.array_occupancy, format: percent },
    { title: "Vector", value: (kernel) => kernel.utilisation.vector, format: percent },
    { title: "DRAM", value: (kernel) => kernel.utilisation.dram, format: percent },
    { title: "Bound", value: (kernel) => kernel.bound },
  ]),
  ...(report.energy ? [{ title: "Energy", value: (kernel) => kernel.energy.total_j, format: joules }] : []),
];

const view = { column: KERNEL_COLUMNS[0], descending: false, first: 0, chosen: 0 };

function listed() {
  const wanted = byId("filter").value.toLowerCase();
  const matches = (kernel) => [kernel.name, kernel.source, kernel.module, ...kernel.ops].some((text) => text.toLowerCase().includes(wanted));
  const order = (a, b) => (a < b ? -1 : Number(a > b)) * (view.descending ? -1 : 1);
  return kernels.filter(matches).sort((a, b) => order(view.column.value(a), view.column.value(b)));
}

function showKernels() {
  const [table, all] = [byId("kernels"), listed()];
  const rows = all.slice(view.first, view.first + PAGE_ROWS);
  fillTable(table, KERNEL_COLUMNS, rows);
  KERNEL_COLUMNS.forEach((column, at) => {
    const heading = table.tHead.rows[0].cells[at];
    if (column === view.column) heading.ariaSort = view.descending ? "descending" : "ascending";
    heading.onclick = () => {
      Object.assign(view, { descending: column === view.column ? !view.descending : Boolean(column.format), column, first: 0 });
      showKernels();
    };
  });
  rows.forEach((kernel, at) => {
    const row = table.tBodies[0].rows[at];
    row.classList.toggle("chosen", kernel.index === view.chosen);
    row.onclick = () => choose(kernel.index, true);
  });
  byId("range").textContent = rows.length ? `${whole(view.first + 1)} to ${whole(view.first + rows.length)} of ${whole(all.length)}` : "none";
  byId("previous").disabled = view.first === 0;
  byId("next").disabled = view.first + PAGE_ROWS >= all.length;
}

function facts(kernel) {
  const { parameters = {}, key, chosen_by: chooser } = kernel.mapping;
  const tiles = Object.entries(parameters).map(([name, value]) => `${name}=${value}`).join(", ");
  const timed = kernel.cycles !== null;
  return [
    ["Source", kernel.source],
    ["Module", kernel.module],
    ["Ops", kernel.ops.join(", ")],
    ["Mapping", key && `${key} (${chooser}): ${tiles}`],
    ["Cycles", timed && `${whole(kernel.cycles)}, from cycle ${whole(kernel.start_cycle)}`],
    ["Vector code waits for", Object.entries(kernel.vector_cycles ?? {}).map(([cause, cycles]) => `${cause} ${whole(cycles)}`).join(", ")],
    ["DRAM", timed && `${whole(kernel.read_bytes)} bytes read, ${whole(kernel.write_bytes)} written`],
    ["Useful bytes", timed && `${whole(kernel.useful_bytes)} of ${whole(kernel.fetched_bytes)} fetched`],
    ["Prefetched", kernel.prefetched_bytes && `${whole(kernel.prefetched_bytes)} of the fetched bytes, for this kernel or later ones`],
    ["On chip", kernel.on_chip_bytes && `${whole(kernel.on_chip_bytes)} bytes moved within the scratchpad`],
    ["Scratchpad", kernel.scratchpad && SCRATCHPAD_PARTS.map(({ key, name }) => `${name} ${whole(kernel.scratchpad[key])} bytes`).join(", ")],
    ["Energy", kernel.energy && `${joules(kernel.energy.dynamic_j)} dynamic and ${joules(kernel.energy.static_j)} static`],
    ["By component", Object.entries(kernel.energy?.by_component ?? {}).filter(([, part]) => part).map(([name, part]) => `${name} ${joules(part)}`).join(", ")],
    ["Row hits", kernel.row_requests && percent(kernel.row_hit_rate)],
    ["L2 hits", percent(kernel.l2_hit_rate)],
    ["Indices", kernel.seeded_indices && "seeded and uniform; the real ones were not known"],
    ["Reused", kernel.reused_from !== null && `not simulated; it has the timing of kernel ${kernel.reused_from}`],
  ].filter(([, text]) => text);
}

const UNIT_COLUMNS = [
  { title: "Core", value: (unit) => unit.core },
  { title: "Unit", value: (unit) => unit.unit },
  { title: "Busy", value: (unit) => unit.busy, format: whole },
  { title: "Idle", value: (unit) => unit.idle, format: whole },
  { title: "Stalled by", value: (unit) => Object.entries(unit.stalled).filter(([, n]) => n).map(([cause, n]) => `${cause} ${whole(n)}`).join("; ") },
];

const SPACES = { dram: "DRAM", scratchpad: "the scratchpad", prefetched: "DRAM, and prefetched to the scratchpad" };

const TENSOR_COLUMNS = [
  { title: "Tensor", value: (tensor) => tensor.name },
  { title: "Bytes", value: (tensor) => tensor.size_bytes, format: whole },
  { title: "Use", value: (tensor) => (tensor.written ? "written" : "read") },
  { title: "Lived in", value: (tensor) => SPACES[tensor.space] },
  { title: "Packed", value: (tensor) => (tensor.packed ? "before the run" : "") },
];

function choose(index, scroll = false) {
  const kernel = kernels[index];
  view.chosen = index;
  byId("detail-name").textContent = `Kernel ${index}: ${kernel.name}`;
  fillList(byId("detail-facts"), facts(kernel));
  fillTable(byId("detail-tensors"), kernel.tensors.length ? TENSOR_COLUMNS : [], kernel.tensors);
  fillTable(byId("detail-units"), kernel.units ? UNIT_COLUMNS : [], kernel.units ?? []);
  ["ir", "assembly"].forEach((id, at) => {
    byId(id).hidden = !kernel.code;
    byId(id).querySelector("pre").textContent = kernel.code ? page.texts[kernel.code[at]] : "";
  });
  showKernels();
  if (scroll) byId("detail").scrollIntoView({ block: "nearest" });
}

function startKernels() {
  const turnTo = (first) => {
    view.first = first;
    showKernels();
  };
  byId("filter").oninput = () => turnTo(0);
  byId("previous").onclick = () => turnTo(view.first - PAGE_ROWS);
  byId("next").onclick = () => turnTo(view.first + PAGE_ROWS);
  byId("detail").hidden = !kernels.length;
  if (kernels.length) choose(0);
}
