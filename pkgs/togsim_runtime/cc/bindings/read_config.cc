#include "pkgs/togsim_runtime/cc/bindings/read_config.h"

namespace togsim {
namespace {

CoreConfig ReadCore(const Settings& in) {
  return {.launch_cycles = in.Integer("kernel_launch_cycles"),
          .tile_call_cycles = in.Integer("tile_call_cycles"),
          .dma_issue_cycles = in.Integer("dma_issue_cycles"),
          .arrays = {.count = in.Integer("num_systolic_array_per_core"),
                     .rows = in.Integer("sa_rows"),
                     .cols = in.Integer("sa_cols"),
                     .slots = in.Integer("sa_weight_buffer_depth"),
                     .weight_rows_per_cycle = in.Integer("sa_weight_rows_per_cycle"),
                     .switch_cycles = in.Integer("sa_switch_cycles"),
                     .output_stationary = in.Text("sa_dataflow") == "output_stationary"},
          .dma = {.lanes = in.Integer("vpu_num_lanes"),
                  .setup_cycles = in.Integer("dma_setup_cycles"),
                  .spad_rows_per_cycle = in.Integer("dma_spad_rows_per_cycle"),
                  .max_in_flight = in.Integer("dma_max_in_flight")}};
}

DramTiming ReadTiming(const Settings& in) {
  const auto clocks = [&](const std::string& name) { return in.Integer("dram_" + name + "_clocks"); };
  return {.bl = clocks("bl"),
          .cl = clocks("cl"),
          .cwl = clocks("cwl"),
          .rcd_read = clocks("rcd_read"),
          .rcd_write = clocks("rcd_write"),
          .rp = clocks("rp"),
          .ras = clocks("ras"),
          .rc = clocks("rc"),
          .wr = clocks("wr"),
          .rtp = clocks("rtp"),
          .ccd_s = clocks("ccd_s"),
          .ccd_l = clocks("ccd_l"),
          .rrd_s = clocks("rrd_s"),
          .rrd_l = clocks("rrd_l"),
          .wtr_s = clocks("wtr_s"),
          .wtr_l = clocks("wtr_l"),
          .faw = clocks("faw"),
          .rfc = clocks("rfc"),
          .refi = clocks("refi"),
          .bl_max = clocks("bl_max"),
          .rp_all = clocks("rp_all"),
          .ppd = clocks("ppd"),
          .rtw = clocks("rtw"),
          .ccd_s_write = clocks("ccd_s_write"),
          .ccd_l_write = clocks("ccd_l_write"),
          .ccd_r = clocks("ccd_r"),
          .aad = clocks("aad"),
          .wck_postamble = clocks("wck_postamble")};
}

InterconnectConfig ReadInterconnect(const Settings& in) {
  std::vector<Link> links;
  for (const auto& link : in.Get<std::vector<std::vector<Int>>>("links")) {
    links.push_back({.from = link.at(0), .to = link.at(1), .clocks = link.at(2)});
  }
  return {.cycles_per_clock = in.Real("core_freq_mhz") / in.Real("icnt_freq_mhz"),
          .ports = in.Integer("icnt_injection_ports_per_core"),
          .latency_clocks = in.Integer("icnt_latency_cycles"),
          .remote_latency_clocks = in.Integer("icnt_remote_latency_cycles"),
          .numa_groups = in.Integer("dram_num_partitions"),
          .cores = in.Integer("num_cores"),
          .links = links,
          .data_flits = in.Integer("data_flits"),
          .partitions = in.Get<std::vector<Int>>("core_partitions")};
}

CacheConfig ReadCache(const Settings& in) {
  const auto fields = in.Get<std::optional<nanobind::dict>>("l2");
  if (!fields) return {};
  const Settings l2(*fields);
  return {.sets = l2.Integer("sets"),
          .ways = l2.Integer("ways"),
          .sectors_per_line = l2.Integer("line_bytes") / l2.Integer("sector_bytes"),
          .hit_cycles = in.Integer("l2d_hit_latency"),
          .lru = l2.Flag("lru"),
          .write_back = l2.Flag("write_back"),
          .write_allocate = l2.Flag("write_allocate"),
          .fetch_on_write_miss = l2.Flag("fetch_on_write_miss")};
}

}  // namespace

DramConfig ReadDramConfig(const Settings& in) {
  const DramModel banked = in.Text("dram_model") == "exact" ? DramModel::kExact : DramModel::kFast;
  return {.model = in.Text("dram_type") == "simple" ? DramModel::kSimple : banked,
          .clocks_per_cycle = in.Real("dram_freq_mhz") / in.Real("core_freq_mhz"),
          .request_bytes = in.Integer("dram_req_size_byte"),
          .channels = in.Integer("dram_channels"),
          .xor_channels = in.Text("dram_channel_map") == "xor",
          .simple_latency_clocks = in.Integer("dram_latency"),
          .simple_bytes_per_cycle = in.Real("dram_bytes_per_cycle"),
          .units = in.Integer("dram_pseudo_channels"),
          .bank_groups = in.Integer("dram_bank_groups"),
          .banks_per_group = in.Integer("dram_banks_per_group"),
          .page_bytes = in.Integer("dram_page_bytes"),
          .interleave_bank_groups = in.Text("dram_bank_map") == "bgi",
          .hash_bank_groups = in.Text("dram_bank_map") == "hashed",
          .hbm = in.Text("dram_standard").starts_with("HBM"),
          .lpddr = in.Text("dram_standard").starts_with("LPDDR"),
          .data_clock_always_on = in.Flag("dram_wck_always_on"),
          .stacks = in.Integer("dram_stacks"),
          .refresh = in.Flag("dram_refresh"),
          .read_queue_depth = in.Integer("dram_read_queue_depth"),
          .write_queue_depth = in.Integer("dram_write_queue_depth"),
          .timing = ReadTiming(in)};
}

Config ReadConfig(const Settings& in) {
  Config config{.cores = in.Integer("num_cores"),
                .core = ReadCore(in),
                .memory = {.interconnect = ReadInterconnect(in), .l2 = ReadCache(in), .dram = ReadDramConfig(in)}};
  // Where cores take turns with hardly a request a channel each, channels drift apart and none stands for the others.
  constexpr Int kMostChannelsPerPort = 4;
  DramConfig& dram = config.memory.dram;
  const bool drifts = config.cores > 1 && dram.channels > kMostChannelsPerPort * config.memory.interconnect.ports;
  if (drifts && dram.model == DramModel::kFast) dram.model = DramModel::kExact;
  return config;
}

}  // namespace togsim
