#include "pkgs/togsim_runtime/cc/memory/memory_system.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace togsim {

MemorySystem::MemorySystem(const MemoryConfig& config)
    : config_(config), map_(config.dram), interconnect_(MakeInterconnect(config, map_)), dram_(MakeDram(config.dram)) {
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

Time MemorySystem::StripeTime() const {
  const DramConfig& dram = config_.dram;
  if (dram.model == DramModel::kSimple) return dram.channels * dram.request_bytes / dram.simple_bytes_per_cycle;
  return dram.timing.bl / dram.clocks_per_cycle / dram.units;
}

Time MemorySystem::Submit(const Batch& batch, Int core, MemoryAccess& access, LaunchStats& stats) {
  const Interconnect::Route route = interconnect_->Send(batch, core, stats.link_flits);
  const Time delay = route.latency + config_.l2.hit_cycles, passed = route.delivered - route.latency;
  access.served = std::max(access.served, route.delivered + config_.l2.hit_cycles);
  access.return_latency = std::max(access.return_latency, route.return_latency);
  Batch arriving = batch;
  arriving.first += delay;
  arriving.last += delay;
  if (!l2_) return std::max(passed, SubmitToDram(arriving, access.token, access, stats) - delay);

  const L2Cache::Outcome& outcome = l2_->Access(batch.runs);
  stats.counts.l2_requests += batch.requests;
  stats.counts.l2_hits += outcome.hits;
  arriving.runs = outcome.passed;
  arriving.requests = CountRequests(outcome.passed);
  arriving.strided &= outcome.hits == 0;
  Time missed = SubmitToDram(arriving, access.token, access, stats);
  arriving.runs = outcome.fetched;
  arriving.requests = CountRequests(outcome.fetched);
  missed = std::max(missed, SubmitToDram(arriving, access.token, access, stats));
  // Write-backs hold up later requests, and a store that causes them waits for DRAM to take them.
  CompletionToken unawaited;
  CompletionToken& token = outcome.passed.empty() ? access.token : unawaited;
  const Batch evictions{outcome.evicted,       arriving.first, arriving.last, false, CountRequests(outcome.evicted),
                        batch.latency_critical};
  const Time evicted = SubmitToDram(evictions, token, access, stats);
  return std::max({passed, missed - delay, evicted - delay});
}

Time MemorySystem::SubmitToDram(const Batch& batch, CompletionToken& token, MemoryAccess& access, LaunchStats& stats) {
  if (batch.runs.empty()) return 0;
  const Int bytes = batch.requests * request_bytes();
  (batch.runs[0].write ? stats.counts.write_bytes : stats.counts.read_bytes) += bytes;
  access.dram_bytes += bytes;
  token.stats = &stats.dram;
  return dram_->Submit(batch, token);
}

Time MemorySystem::EarliestDramArrival(Time time) const {
  return time + interconnect_->MinLatency() + config_.l2.hit_cycles;
}

std::optional<Time> MemorySystem::Finish(MemoryAccess& access, Time horizon) {
  if (!dram_->Finish(access.token, EarliestDramArrival(horizon))) return std::nullopt;
  return std::max(access.served, access.token.finished_clock / config_.dram.clocks_per_cycle) + access.return_latency;
}

MemorySystem::Summary MemorySystem::Drain(LaunchStats& stats, Time horizon) {
  dram_->Drain(EarliestDramArrival(horizon));
  auto [counts, dram, flits] = std::exchange(stats, {});
  counts.row_requests = dram.requests;
  if (dram.served > 0) counts.row_hits = std::llround(static_cast<double>(dram.row_hits) / dram.served * dram.requests);
  const Time busiest_link = flits.empty() ? 0 : std::ranges::max(flits) * config_.interconnect.cycles_per_clock;
  return {dram.last_clock / config_.dram.clocks_per_cycle, counts, std::move(flits), busiest_link};
}

}  // namespace togsim
