#include "config.h"

namespace togsim {
namespace {

class Reader {
 public:
  explicit Reader(const std::map<std::string, double>& settings) : settings_(settings) {}

  double Real(const std::string& key) const {
    const auto found = settings_.find(key);
    if (found == settings_.end()) throw Error("the timing engine was not given the setting " + key);
    return found->second;
  }
  Int Whole(const std::string& key) const { return static_cast<Int>(Real(key)); }

  // A setting that is a word arrives as the name KEY=WORD.
  bool Is(const std::string& key, const std::string& word) const { return settings_.contains(key + "=" + word); }

 private:
  const std::map<std::string, double>& settings_;
};

CoreConfig ReadCore(const Reader& in) {
  return {.launch_cycles = in.Whole("kernel_launch_cycles"),
          .tile_call_cycles = in.Whole("tile_call_cycles"),
          .dma_issue_cycles = in.Whole("dma_issue_cycles"),
          .arrays = {.count = in.Whole("num_systolic_array_per_core"),
                     .rows = in.Whole("sa_rows"),
                     .cols = in.Whole("sa_cols"),
                     .slots = in.Whole("sa_weight_buffer_depth"),
                     .weight_rows_per_cycle = in.Whole("sa_weight_rows_per_cycle"),
                     .switch_cycles = in.Whole("sa_switch_cycles")},
          .dma = {.lanes = in.Whole("vpu_num_lanes"),
                  .setup_cycles = in.Whole("dma_setup_cycles"),
                  .spad_rows_per_cycle = in.Whole("dma_spad_rows_per_cycle"),
                  .max_in_flight = in.Whole("dma_max_in_flight")}};
}

DramTiming ReadTiming(const Reader& in) {
  const auto clocks = [&](const std::string& name) { return in.Whole("dram_" + name + "_clocks"); };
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
          .refi = clocks("refi")};
}

DramConfig ReadDram(const Reader& in) {
  const DramModel banked = in.Is("dram_model", "exact") ? DramModel::kExact : DramModel::kFast;
  return {.model = in.Is("dram_type", "simple") ? DramModel::kSimple : banked,
          .clocks_per_cycle = in.Real("dram_freq_mhz") / in.Real("core_freq_mhz"),
          .request_bytes = in.Whole("dram_req_size_byte"),
          .channels = in.Whole("dram_channels"),
          .xor_channels = in.Is("dram_channel_map", "xor"),
          .simple_latency_clocks = in.Whole("dram_latency"),
          .simple_bytes_per_cycle = in.Real("dram_bytes_per_cycle"),
          .units = in.Whole("dram_pseudo_channels"),
          .bank_groups = in.Whole("dram_bank_groups"),
          .banks_per_group = in.Whole("dram_banks_per_group"),
          .page_bytes = in.Whole("dram_page_bytes"),
          .interleave_bank_groups = in.Is("dram_bank_map", "bgi"),
          .hash_bank_groups = in.Is("dram_bank_map", "hashed"),
          .hbm = !in.Is("dram_standard", "DDR4"),
          .refresh = in.Whole("dram_refresh") != 0,
          .read_queue_depth = in.Whole("dram_read_queue_depth"),
          .write_queue_depth = in.Whole("dram_write_queue_depth"),
          .timing = ReadTiming(in)};
}

CrossbarConfig ReadCrossbar(const Reader& in) {
  return {.cycles_per_clock = in.Real("core_freq_mhz") / in.Real("icnt_freq_mhz"),
          .ports = in.Whole("icnt_injection_ports_per_core"),
          .latency_clocks = in.Whole("icnt_latency_cycles"),
          .remote_latency_clocks = in.Whole("icnt_remote_latency_cycles"),
          .numa_groups = in.Whole("dram_num_partitions")};
}

CacheConfig ReadCache(const Reader& in) {
  if (!in.Is("l2d_type", "datacache")) return {};
  return {.sets = in.Whole("l2_sets"),
          .ways = in.Whole("l2_ways"),
          .sectors_per_line = in.Whole("l2_line_bytes") / in.Whole("l2_sector_bytes"),
          .hit_cycles = in.Whole("l2d_hit_latency"),
          .lru = in.Whole("l2_lru") != 0,
          .write_back = in.Whole("l2_write_back") != 0,
          .write_allocate = in.Whole("l2_write_allocate") != 0};
}

}  // namespace

Config ReadConfig(const std::map<std::string, double>& settings) {
  const Reader in(settings);
  return {.cores = in.Whole("num_cores"),
          .core = ReadCore(in),
          .memory = {.crossbar = ReadCrossbar(in), .l2 = ReadCache(in), .dram = ReadDram(in)}};
}

}  // namespace togsim
