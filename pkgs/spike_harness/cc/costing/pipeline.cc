#include "pkgs/spike_harness/cc/costing/pipeline.h"

#include <algorithm>

namespace togsim::spike {
namespace {

// Counted from issue: the first and the last cycle in which an instruction works on register i of `count`.
int64_t FirstBeat(const ResourceUsage& usage, int64_t i, int64_t count) {
  return usage.chained ? i * usage.occupancy / count : 0;
}

int64_t LastBeat(const ResourceUsage& usage, int64_t i, int64_t count) {
  return (usage.chained ? ((i + 1) * usage.occupancy + count - 1) / count : usage.occupancy) - 1;
}

}  // namespace

std::string_view UnitName(unsigned unit, int64_t array_count) {
  constexpr std::string_view kNames[kArrayPorts] = {"scalar",  "add",    "mul",        "div",
                                                    "convert", "memory", "cross_lane", "special"};
  return unit < kArrayPorts ? kNames[unit] : unit < kArrayPorts + kPorts * array_count ? "array" : "plugin";
}

Pipeline::Pipeline(const PipelineConfig& config, size_t added_instructions)
    : issue_width_(config.issue_width),
      branch_penalty_(config.branch_penalty_cycles),
      array_count_(config.array_count) {
  for (const int64_t count : config.unit_counts) units_.emplace_back(count);
  units_.resize(kArrayPorts + kPorts * config.array_count + added_instructions, std::vector<int64_t>(1));
  busy_cycles_.resize(units_.size());
  latency_cycles_.resize(units_.size());
}

// A load chains behind a store to the same bytes, as the reload of a spill does.
int64_t Pipeline::AfterStores(const ResourceUsage& load) const {
  int64_t earliest = 0;
  for (const PendingStore& store : stores_) {
    const uint64_t start = std::max(load.address, store.address);
    const uint64_t end = std::min(load.address + load.bytes, store.address + store.bytes);
    if (start >= end) continue;
    for (const uint64_t byte : {start, end - 1}) {
      const int64_t written = store.start + (byte - store.address) * store.occupancy / store.bytes + store.latency;
      earliest = std::max(earliest, written - FirstBeat(load, byte - load.address, load.bytes));
    }
  }
  return earliest;
}

int64_t Pipeline::Issue(const ResourceUsage& usage) {
  int64_t& unit = *std::ranges::min_element(units_[usage.unit]);
  int64_t cycle = cycle_ + (issued_in_cycle_ == issue_width_);
  // The whole wait counts for whatever ends it.
  int64_t* cause = &issue_cycles_;
  const auto wait_until = [&](int64_t until, int64_t& cycles) {
    if (until > cycle) cycle = until, cause = &cycles;
  };
  wait_until(unit, busy_cycles_[usage.unit]);
  for (unsigned s = 0; s < usage.source_count; ++s) {
    const auto [first, count] = usage.sources[s];
    for (unsigned i = 0; i < count; ++i) {
      wait_until(ready_[first + i] - FirstBeat(usage, i, count), latency_cycles_[writer_[first + i]]);
    }
  }
  // x0 is never written, so nothing waits for it.
  const unsigned first = usage.result.first, count = first == kIntegers ? 0 : usage.result.count;
  const auto delay = [&](unsigned i) { return LastBeat(usage, i, count) + usage.latency; };
  for (unsigned i = 0; i < count; ++i) {
    // A write lands after the previous one, and after the last read of the old value.
    wait_until(std::max(ready_[first + i], last_read_[first + i]) + 1 - delay(i), register_cycles_);
  }
  if (usage.bytes != 0 && !usage.stores) wait_until(AfterStores(usage), latency_cycles_[kMemoryUnit]);
  *cause += cycle - cycle_;

  issued_in_cycle_ = cycle == cycle_ ? issued_in_cycle_ + 1 : 1;
  cycle_ = cycle;
  unit = cycle + usage.occupancy;
  if (unit - 1 + usage.latency > end_) end_ = unit - 1 + usage.latency, last_unit_ = usage.unit;
  for (unsigned s = 0; s < usage.source_count; ++s) {
    const Registers source = usage.sources[s];
    // Scalar operands and the configuration are latched at issue.
    if (source.first < kVectors || source.first == kVectorConfig) continue;
    for (unsigned i = 0; i < source.count; ++i) {
      last_read_[source.first + i] = std::max(last_read_[source.first + i], cycle + LastBeat(usage, i, source.count));
    }
  }
  for (unsigned i = 0; i < count; ++i) ready_[first + i] = cycle + delay(i), writer_[first + i] = usage.unit;
  if (usage.configures) ready_[kVectorConfig] = cycle + usage.latency;

  while (!stores_.empty() && stores_.front().start + stores_.front().occupancy + stores_.front().latency <= cycle) {
    stores_.pop_front();
  }
  if (usage.bytes != 0 && usage.stores)
    stores_.push_back({usage.address, usage.bytes, cycle, usage.occupancy, usage.latency});
  return cycle;
}

void Pipeline::TakeBranch() {
  cycle_ += 1 + branch_penalty_;
  branch_cycles_ += 1 + branch_penalty_;
  issued_in_cycle_ = 0;
}

std::map<std::string, int64_t> Pipeline::CyclesByCause() const {
  // A tile ends with its last result, which may come before the penalty of its return is over, or after.
  std::map<std::string, int64_t> cycles = {{"issue_width", issue_cycles_},
                                           {"register_reuse", register_cycles_},
                                           {"branches", branch_cycles_ - std::max<int64_t>(cycle_ - end_, 0)}};
  for (unsigned unit = 0; unit < units_.size(); ++unit) {
    const std::string name(UnitName(unit, array_count_));
    cycles[name + "_units"] += busy_cycles_[unit];
    cycles[name + "_latency"] += latency_cycles_[unit] + (unit == last_unit_) * std::max<int64_t>(end_ - cycle_, 0);
  }
  std::erase_if(cycles, [](const auto& each) { return each.second == 0; });
  return cycles;
}

}  // namespace togsim::spike
