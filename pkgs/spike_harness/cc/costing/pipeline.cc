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

Pipeline::Pipeline(const PipelineConfig& config, size_t added_instructions)
    : issue_width_(config.issue_width), branch_penalty_(config.branch_penalty_cycles) {
  for (const int64_t count : config.unit_counts) units_.emplace_back(count);
  units_.resize(kArrayPorts + kPorts * config.array_count + added_instructions, std::vector<int64_t>(1));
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
  int64_t cycle = std::max(cycle_ + (issued_in_cycle_ == issue_width_), unit);
  for (unsigned s = 0; s < usage.source_count; ++s) {
    const auto [first, count] = usage.sources[s];
    for (unsigned i = 0; i < count; ++i) cycle = std::max(cycle, ready_[first + i] - FirstBeat(usage, i, count));
  }
  // x0 is never written, so nothing waits for it.
  const unsigned first = usage.result.first, count = first == kIntegers ? 0 : usage.result.count;
  const auto delay = [&](unsigned i) { return LastBeat(usage, i, count) + usage.latency; };
  for (unsigned i = 0; i < count; ++i) {
    // A write lands after the previous one, and after the last read of the old value.
    cycle = std::max(cycle, std::max(ready_[first + i], last_read_[first + i]) + 1 - delay(i));
  }
  if (usage.bytes != 0 && !usage.stores) cycle = std::max(cycle, AfterStores(usage));

  issued_in_cycle_ = cycle == cycle_ ? issued_in_cycle_ + 1 : 1;
  cycle_ = cycle;
  unit = cycle + usage.occupancy;
  end_ = std::max(end_, unit - 1 + usage.latency);
  for (unsigned s = 0; s < usage.source_count; ++s) {
    const Registers source = usage.sources[s];
    // Scalar operands and the configuration are latched at issue.
    if (source.first < kVectors || source.first == kVectorConfig) continue;
    for (unsigned i = 0; i < source.count; ++i) {
      last_read_[source.first + i] = std::max(last_read_[source.first + i], cycle + LastBeat(usage, i, source.count));
    }
  }
  for (unsigned i = 0; i < count; ++i) ready_[first + i] = cycle + delay(i);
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
  issued_in_cycle_ = 0;
}

}  // namespace togsim::spike
