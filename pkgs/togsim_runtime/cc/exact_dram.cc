#include "exact_dram.h"

#include "arrivals.h"

namespace togsim {
namespace {

constexpr Int kDealtRequests = 1024;

}  // namespace

ExactDram::ExactDram(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      map_(config),
      controllers_(config.channels, Controller(config, ledger_)),
      dealt_(config.channels) {}

Int ExactDram::Submit(const Batch& batch) {
  const Int ticket = std::ssize(ledger_.finished);
  ledger_.finished.push_back(0);
  const Arrivals arrivals(batch, CountRequests(batch.runs), clocks_per_cycle_);
  Int sent = 0;
  for (const Run& run : batch.runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      for (Int index = begin; index < end; ++index) {
        const Int channel = map_.Channel(stripe, index);
        dealt_[channel].push_back({stripe, arrivals.After(++sent), run.write});
        if (std::ssize(dealt_[channel]) == kDealtRequests) Flush(channel, ticket);
      }
    });
  }
  for (Int channel = 0; channel < map_.channels(); ++channel) Flush(channel, ticket);
  return ticket;
}

void ExactDram::Flush(Int channel, Int ticket) {
  for (const Request& request : dealt_[channel]) {
    controllers_[channel].Push(map_.Locate(request.stripe), request.write, ticket, request.arrival);
  }
  dealt_[channel].clear();
}

Time ExactDram::Finish(Int ticket) {
  for (Controller& controller : controllers_) controller.Finish(ticket);
  return ledger_.finished[ticket] / clocks_per_cycle_;
}

Drained ExactDram::Drain() {
  for (Controller& controller : controllers_) controller.Drain();
  const Drained drained{ledger_.last_clock / clocks_per_cycle_, ledger_.row_hits, ledger_.requests};
  ledger_ = {};
  return drained;
}

}  // namespace togsim
