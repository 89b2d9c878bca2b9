// Fills the page in, and marks it as drawn.
const STREAM_COLUMNS = [
  { title: "Stream", value: (stream) => stream.stream },
  ...Object.entries({ Requests: "requests", "Mean (ns)": "mean_ns", "p50 (ns)": "p50_ns", "p99 (ns)": "p99_ns", "Most (ns)": "max_ns",
    "Bytes read": "read_bytes", Written: "write_bytes" }).map(([title, key]) => ({ title, value: (stream) => stream[key], format: whole })),
];

async function main() {
  document.title = byId("title").textContent = `togsim report: ${report.target.name}`;
  fillList(byId("totals"), [...page.totals, ["Version", `togsim ${report.tool_version}, schema ${report.schema_version}`]]);
  const setting = ([key, value]) => [key, typeof value === "string" ? value : JSON.stringify(value)];
  fillList(byId("settings"), Object.entries(report.target).map(setting));
  byId("streams-section").hidden = !report.streams.length;
  fillTable(byId("streams"), STREAM_COLUMNS, report.streams);
  startKernels();
  const timed = report.cycles > 0 && cores.length > 0;
  for (const section of document.querySelectorAll(".timed")) section.hidden = !timed;
  if (timed) await Promise.all([startTimeline(), drawStalls(), drawRoofline(), drawByKernel(), drawByModule()]);
  const priced = timed && report.energy !== null;
  for (const section of document.querySelectorAll(".priced")) section.hidden = !priced;
  if (priced) await Promise.all([drawEnergy(), drawArea()]);
  document.body.dataset.drawn = "true";
}

main();
