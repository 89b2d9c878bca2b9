#include "pkgs/togsim_runtime/cc/chip/chip.h"

#include <algorithm>
#include <string>

namespace togsim {

Chip::Chip(const Config& config) : memory_(config.memory), launches_(config.cores), launch_of_(config.cores) {
  for (Int core = 0; core < config.cores; ++core) cores_.emplace_back(config.core, memory_, scheduler_, core);
}

void Chip::Start(std::span<const Part> parts) {
  for (const Part& part : parts) {
    if (launch_of_.at(part.core)) throw Error("core " + std::to_string(part.core) + " is running another kernel");
  }
  Launch& launch = launches_[parts[0].core];
  launch.start_cycle = parts[0].params.start_cycle;
  launch.running = std::ssize(parts);
  launch.cores.clear();
  for (const Part& part : parts) {
    launch.cores.push_back(part.core);
    launch_of_[part.core] = &launch;
    cores_[part.core].BeginLaunch(part.params, launch.stats);
  }
  launch.drains = parts[0].params.drains;
  const auto run = [this](const Part& part) {
    part.run(cores_[part.core]);
    cores_[part.core].EndLaunch();
  };
  Core& first = cores_[parts[0].core];
  scheduler_.Spawn(parts[0].core, first.cycle(), [this, run, &first, parts = std::vector(parts.begin(), parts.end())] {
    first.ServePrefetches(parts[0].params);
    for (const Part& part : std::span(parts).subspan(1)) {
      cores_[part.core].Follow(first);
      scheduler_.Spawn(part.core, first.cycle(), [run, part] { run(part); });
    }
    run(parts[0]);
  });
}

std::optional<Chip::Ended> Chip::Run(double deadline_seconds) {
  if (scheduler_.idle()) throw Error("no kernel is running");
  while (const std::optional<Int> core = scheduler_.Run(deadline_seconds)) {
    Launch& launch = *launch_of_[*core];
    if (--launch.running == 0) return Ended{launch.cores[0], End(launch)};
  }
  return std::nullopt;
}

KernelTiming Chip::End(Launch& launch) {
  Core& last = cores_[std::ranges::max(launch.cores, {}, [&](Int core) { return cores_[core].cycle(); })];
  const Time horizon = std::min<Time>(scheduler_.Horizon(), launch.drains ? kForever : last.cycle());
  const auto [idle, memory, link_flits, busiest_link] = memory_.Drain(launch.stats, horizon);
  if (launch.drains) last.AwaitWrites(idle);
  KernelTiming timing{};
  timing.start_cycle = launch.start_cycle;
  timing.cycles = last.cycle() - launch.start_cycle;
  timing.read_bytes = memory.read_bytes;
  timing.write_bytes = memory.write_bytes;
  timing.row_hits = memory.row_hits;
  timing.row_requests = memory.row_requests;
  timing.link_flits = link_flits;
  timing.network_cycles = CeilTick(busiest_link);
  timing.l2_hits = memory.l2_hits;
  timing.l2_requests = memory.l2_requests;
  for (const Int number : launch.cores) {
    const Core& core = cores_[number];
    for (const auto& array : core.arrays()) timing.array_busy_cycles += array->cycles().busy;
    timing.vector_busy_cycles += core.cycles().busy;
    timing.dma_wait_cycles += core.cycles().load + core.cycles().store;
    const Int prefetched = core.dma().prefetcher().sent_bytes();
    timing.useful_bytes += core.dma().counts().useful_bytes + prefetched;
    timing.fetched_bytes += core.dma().counts().fetched_bytes + prefetched;
    timing.prefetched_bytes += prefetched;
    timing.on_chip_bytes += core.dma().counts().on_chip_bytes;
    timing.tile_bytes += core.dma().counts().tile_bytes;
    timing.remote_bytes += core.dma().counts().remote_bytes;
    timing.on_chip_cycles += CeilTick(core.dma().counts().on_chip_cycles);
    launch_of_[number] = nullptr;
  }
  return timing;
}

}  // namespace togsim
