#include "pkgs/togsim_runtime/cc/dram/exact_dram.h"

#include "pkgs/togsim_runtime/cc/dram/arrivals.h"

namespace togsim {
namespace {

constexpr Int kMaxPendingRequests = 1024;

}  // namespace

ExactDram::ExactDram(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      map_(config),
      controllers_(config.channels, Controller(config)),
      pending_(config.channels) {}

Time ExactDram::Submit(const Batch& batch, CompletionToken& token) {
  const Arrivals arrivals(batch, clocks_per_cycle_);
  Int sent = 0, accepted = 0;
  for (const BlockRun& run : batch.runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      for (Int index = begin; index < end; ++index) {
        const Int channel = map_.Channel(stripe, index);
        pending_[channel].push_back({stripe, arrivals.After(++sent), run.write});
        if (std::ssize(pending_[channel]) == kMaxPendingRequests) accepted = std::max(accepted, Flush(channel, token));
      }
    });
  }
  for (Int channel = 0; channel < map_.channels(); ++channel) accepted = std::max(accepted, Flush(channel, token));
  token.stats->requests += sent;
  return accepted / clocks_per_cycle_;
}

Int ExactDram::Flush(Int channel, CompletionToken& token) {
  if (pending_[channel].empty()) return 0;
  for (const Request& request : pending_[channel]) {
    controllers_[channel].Push(map_.Locate(request.stripe), request.write, token, request.arrival);
  }
  pending_[channel].clear();
  return controllers_[channel].now();
}

bool ExactDram::Finish(CompletionToken& token, Time limit) {
  for (Controller& controller : controllers_) controller.Finish(token, limit * clocks_per_cycle_);
  return token.queued_reads == 0;
}

void ExactDram::Drain(Time limit) {
  for (Controller& controller : controllers_) controller.Drain(limit * clocks_per_cycle_);
}

}  // namespace togsim
