#include "pkgs/spike_harness/cc/bindings/read_config.h"

namespace togsim::spike {
namespace {

constexpr std::pair<Unit, const char*> kVectorUnits[] = {
    {kAddUnit, "vpu_add"},         {kMulUnit, "vpu_mul"},       {kDivUnit, "vpu_div"},
    {kConvertUnit, "vpu_convert"}, {kMemoryUnit, "vpu_memory"}, {kCrossLaneUnit, "vpu_cross_lane"},
    {kSpecialUnit, "vpu_special"}};

HartConfig ReadHart(const Settings& in) {
  return {.vlen_bits = in.Integer("vlen_bits"), .spad_bytes = in.Integer("spad_bytes")};
}

std::vector<AddedInstruction> ReadAddedInstructions(const Settings& in) {
  std::vector<AddedInstruction> table;
  for (const nanobind::dict& fields : in.Get<std::vector<nanobind::dict>>("added_instructions")) {
    const Settings each(fields);
    table.push_back({.match = each.Get<uint32_t>("match"),
                     .mask = each.Get<uint32_t>("mask"),
                     .sources = each.Get<unsigned>("sources"),
                     .element_bytes = each.Get<unsigned>("element_bytes"),
                     .latency_cycles = each.Integer("latency_cycles"),
                     .cycles_per_register = each.Integer("cycles_per_register")});
  }
  return table;
}

PipelineConfig ReadPipeline(const Settings& in) {
  PipelineConfig config{.issue_width = in.Integer("core_issue_width"),
                        .branch_penalty_cycles = in.Integer("core_branch_penalty_cycles"),
                        .array_count = in.Integer("num_systolic_array_per_core")};
  config.unit_counts[kScalar] = in.Integer("core_scalar_units");
  for (const auto& [unit, name] : kVectorUnits) config.unit_counts[unit] = in.Integer(std::string(name) + "_units");
  return config;
}

ScalarConfig ReadScalar(const Settings& in) {
  return {.mul_latency_cycles = in.Integer("core_scalar_mul_latency_cycles"),
          .div_latency_cycles = in.Integer("core_scalar_div_latency_cycles"),
          .load_latency_cycles = in.Integer("core_scalar_load_latency_cycles"),
          .float_latency_cycles = in.Integer("core_scalar_float_latency_cycles")};
}

VectorConfig ReadVector(const Settings& in) {
  VectorConfig config{.lanes = in.Integer("lanes"),
                      .div_cycles_per_register = in.Integer("vpu_div_cycles_per_register")};
  config.latency_cycles[kScalar] = 1;
  for (const auto& [unit, name] : kVectorUnits) {
    config.latency_cycles[unit] = in.Integer(std::string(name) + "_latency_cycles");
  }
  return config;
}

}  // namespace

MachineConfig ReadMachineConfig(const Settings& in) {
  return {.hart = ReadHart(in),
          .array = {.lanes = in.Integer("lanes"),
                    .rows = in.Integer("sa_rows"),
                    .columns = in.Integer("sa_cols"),
                    .weight_slots = in.Integer("sa_weight_buffer_depth"),
                    .output_stationary = in.Text("sa_dataflow") == "output_stationary"},
          .array_count = in.Integer("num_systolic_array_per_core"),
          .added = ReadAddedInstructions(in),
          .poison = in.Get<std::optional<uint64_t>>("poison").value_or(kPoison)};
}

CostConfig ReadCostConfig(const Settings& in) {
  return {.hart = ReadHart(in),
          .pipeline = ReadPipeline(in),
          .scalar = ReadScalar(in),
          .vector = ReadVector(in),
          .added = ReadAddedInstructions(in)};
}

}  // namespace togsim::spike
