#include "memory_system.h"

#include <algorithm>
#include <string>
#include <utility>

namespace togsim {

MemorySystem::MemorySystem(const MemoryConfig& config)
    : config_(config),
      map_(config.dram),
      crossbar_(config.crossbar, map_, config.dram.model != DramModel::kSimple || config.l2.sets > 0),
      dram_(MakeDram(config.dram)) {
  if (config.l2.sets > 0) l2_.emplace(config.l2, map_);
}

void MemorySystem::KeepResident(Int address, Int bytes) {
  if (!l2_) throw Error("nothing can be kept resident without an L2; set l2d_type to datacache");
  if (bytes == 0 || l2_->KeepResident(address / request_bytes(), CeilDiv(address + bytes, request_bytes()))) return;
  const Int way_bytes = config_.l2.sets * config_.l2.sectors_per_line * request_bytes() * map_.channels();
  throw Error("keeping " + std::to_string(bytes) + " more bytes resident exceeds the " +
              std::to_string(way_bytes * (config_.l2.ways - 1)) +
              " that the L2 can hold beside one free way; keep less, or enlarge l2d_config");
}

MemorySystem::Access MemorySystem::Submit(const Batch& batch, Int numa_group) {
  const Crossbar::Route route = crossbar_.Send(batch, numa_group);
  const Time delay = route.latency + config_.l2.hit_cycles;
  Access access{.ticket = {}, .served = route.delivered + config_.l2.hit_cycles, .return_latency = route.latency};
  Batch arriving{batch.runs, batch.first + delay, batch.last + delay};
  if (!l2_) {
    access.ticket = ToDram(arriving);
    return access;
  }
  const L2Cache::Outcome& outcome = l2_->Access(batch.runs);
  counts_.l2_requests += CountRequests(batch.runs);
  counts_.l2_hits += outcome.hits;
  access.ticket = ToDram({outcome.passed, arriving.first, arriving.last});
  // Write-backs hold up later requests, and a store that causes them waits for DRAM to take them.
  const std::optional<Int> evictions = ToDram({outcome.evicted, arriving.first, arriving.last});
  if (!access.ticket) access.ticket = evictions;
  return access;
}

std::optional<Int> MemorySystem::ToDram(const Batch& batch) {
  if (batch.runs.empty()) return std::nullopt;
  for (const Run& run : batch.runs)
    (run.write ? counts_.write_bytes : counts_.read_bytes) += run.count * request_bytes();
  return dram_->Submit(batch);
}

Time MemorySystem::Finish(const Access& access) {
  return std::max(access.served, access.ticket ? dram_->Finish(*access.ticket) : 0) + access.return_latency;
}

MemorySystem::Summary MemorySystem::Drain() {
  const Drained drained = dram_->Drain();
  counts_.row_hits = drained.row_hits;
  counts_.row_requests = drained.row_requests;
  return {drained.time, std::exchange(counts_, {})};
}

}  // namespace togsim
