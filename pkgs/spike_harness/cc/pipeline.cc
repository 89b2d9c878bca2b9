#include "pkgs/spike_harness/cc/pipeline.h"

#include <algorithm>

namespace togsim::spike {
namespace {

// Counted from issue: the first and the last cycle in which an instruction works on register i of `count`.
int64_t FirstBeat(const Demand& demand, int64_t i, int64_t count) {
  return demand.chained ? i * demand.occupancy / count : 0;
}

int64_t LastBeat(const Demand& demand, int64_t i, int64_t count) {
  return (demand.chained ? ((i + 1) * demand.occupancy + count - 1) / count : demand.occupancy) - 1;
}

}  // namespace

Pipeline::Pipeline(const Settings& settings)
    : issue_width_(settings["core_issue_width"]), branch_penalty_(settings["core_branch_penalty_cycles"]) {
  // In the order of `Unit`.
  for (const char* name : {"core_scalar_units", "vpu_add_units", "vpu_mul_units", "vpu_div_units", "vpu_convert_units",
                           "vpu_memory_units", "vpu_cross_lane_units", "vpu_special_units"}) {
    units_.emplace_back(settings[name]);
  }
  units_.resize(kArrayPorts + kPorts * settings["num_systolic_array_per_core"] + settings["added_instructions"],
                std::vector<int64_t>(1));
}

// A load chains behind a store to the same bytes, as the reload of a spill does.
int64_t Pipeline::AfterStores(const Demand& load) const {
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

int64_t Pipeline::Issue(const Demand& demand) {
  int64_t& unit = *std::ranges::min_element(units_[demand.unit]);
  int64_t cycle = std::max(cycle_ + (issued_in_cycle_ == issue_width_), unit);
  for (unsigned s = 0; s < demand.source_count; ++s) {
    const auto [first, count] = demand.sources[s];
    for (unsigned i = 0; i < count; ++i) cycle = std::max(cycle, ready_[first + i] - FirstBeat(demand, i, count));
  }
  // x0 is never written, so nothing waits for it.
  const unsigned first = demand.result.first, count = first == kIntegers ? 0 : demand.result.count;
  const auto delay = [&](unsigned i) { return LastBeat(demand, i, count) + demand.latency; };
  for (unsigned i = 0; i < count; ++i) {
    // A write lands after the previous one, and after the last read of the old value.
    cycle = std::max(cycle, std::max(ready_[first + i], last_read_[first + i]) + 1 - delay(i));
  }
  if (demand.bytes != 0 && !demand.stores) cycle = std::max(cycle, AfterStores(demand));

  issued_in_cycle_ = cycle == cycle_ ? issued_in_cycle_ + 1 : 1;
  cycle_ = cycle;
  unit = cycle + demand.occupancy;
  end_ = std::max(end_, unit - 1 + demand.latency);
  for (unsigned s = 0; s < demand.source_count; ++s) {
    const Registers source = demand.sources[s];
    // Scalar operands and the configuration are latched at issue.
    if (source.first < kVectors || source.first == kVectorConfig) continue;
    for (unsigned i = 0; i < source.count; ++i) {
      last_read_[source.first + i] = std::max(last_read_[source.first + i], cycle + LastBeat(demand, i, source.count));
    }
  }
  for (unsigned i = 0; i < count; ++i) ready_[first + i] = cycle + delay(i);
  if (demand.configures) ready_[kVectorConfig] = cycle + demand.latency;

  while (!stores_.empty() && stores_.front().start + stores_.front().occupancy + stores_.front().latency <= cycle) {
    stores_.pop_front();
  }
  if (demand.bytes != 0 && demand.stores)
    stores_.push_back({demand.address, demand.bytes, cycle, demand.occupancy, demand.latency});
  return cycle;
}

void Pipeline::Redirect() {
  cycle_ += 1 + branch_penalty_;
  issued_in_cycle_ = 0;
}

}  // namespace togsim::spike
