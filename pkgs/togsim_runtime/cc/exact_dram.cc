#include "exact_dram.h"

#include "arrivals.h"

namespace togsim {
namespace {

constexpr Int kDealtRequests = 1024;

}  // namespace

ExactDram::ExactDram(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      map_(config),
      controllers_(config.channels, Controller(config)),
      dealt_(config.channels) {}

Time ExactDram::Submit(const Batch& batch, Ticket& ticket) {
  const Arrivals arrivals(batch, clocks_per_cycle_);
  Int sent = 0, accepted = 0;
  for (const Run& run : batch.runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      for (Int index = begin; index < end; ++index) {
        const Int channel = map_.Channel(stripe, index);
        dealt_[channel].push_back({stripe, arrivals.After(++sent), run.write});
        if (std::ssize(dealt_[channel]) == kDealtRequests) accepted = std::max(accepted, Flush(channel, ticket));
      }
    });
  }
  for (Int channel = 0; channel < map_.channels(); ++channel) accepted = std::max(accepted, Flush(channel, ticket));
  ticket.account->requests += sent;
  return accepted / clocks_per_cycle_;
}

Int ExactDram::Flush(Int channel, Ticket& ticket) {
  if (dealt_[channel].empty()) return 0;
  for (const Request& request : dealt_[channel]) {
    controllers_[channel].Push(map_.Locate(request.stripe), request.write, ticket, request.arrival);
  }
  dealt_[channel].clear();
  return controllers_[channel].now();
}

bool ExactDram::Finish(Ticket& ticket, Time limit) {
  for (Controller& controller : controllers_) controller.Finish(ticket, limit * clocks_per_cycle_);
  return ticket.queued_reads == 0;
}

void ExactDram::Drain(Time limit) {
  for (Controller& controller : controllers_) controller.Drain(limit * clocks_per_cycle_);
}

}  // namespace togsim
