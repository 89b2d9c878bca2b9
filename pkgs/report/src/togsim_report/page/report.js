// The report that the page shows.
const report = page.report;
const kernels = report.kernels.map((kernel, index) => ({ ...kernel, index }));
const megahertz = report.target.core_freq_mhz;
const microseconds = (cycles) => cycles / megahertz;
