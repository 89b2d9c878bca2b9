#include "pkgs/togsim_runtime/cc/dram/replay.h"

#include <bit>

#include "pkgs/togsim_runtime/cc/dram/dram.h"

namespace togsim {

Int ReplayDram(const DramConfig& config, std::span<const Int> addresses, std::span<const bool> writes) {
  const int request_bits = std::countr_zero(static_cast<std::uint64_t>(config.request_bytes));
  std::vector<BlockRun> runs;
  for (std::size_t i = 0; i < addresses.size(); ++i) Append(runs, {addresses[i] >> request_bits, 1, writes[i]});
  const std::unique_ptr<Dram> dram = MakeDram(config);
  DramStats stats;
  CompletionToken token{&stats};
  if (!runs.empty()) dram->Submit({runs, 0, 0}, token);
  dram->Drain(kForever);
  return CeilTick(stats.last_clock);
}

}  // namespace togsim
