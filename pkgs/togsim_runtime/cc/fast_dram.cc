#include "fast_dram.h"

#include <algorithm>
#include <cmath>

namespace togsim {

FastDram::FastDram(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      bus_clocks_per_request_(static_cast<double>(config.timing.bl) / config.units),
      read_latency_(config.timing.cl + config.timing.bl),
      map_(config),
      loads_(config, map_),
      controller_(config, ledger_),
      channels_(config.channels) {}

// The estimated load that the controller has yet to serve at `clock`.
double FastDram::Backlog(Int clock) {
  controller_.AdvanceTo(clock);
  return (controller_.now() - clock) * load_per_clock_ + controller_.queued() * load_per_request_;
}

Int FastDram::Submit(const Batch& batch) {
  const Int requests = CountRequests(batch.runs);
  const Arrivals arrivals(batch, requests, clocks_per_cycle_);
  const auto loads = loads_.Weigh(batch.runs);
  const Int start = arrivals.After(1);
  const double backlog = Backlog(start);

  Int critical = -1;
  for (Int c = 0; c < map_.channels(); ++c) {
    // A channel that was given less than the others has a head start, but cannot begin before the batch arrives.
    channels_[c].lead = std::max(channels_[c].lead, -backlog) + loads[c].clocks;
    if (loads[c].requests == 0) continue;
    channels_[c].bus_free =
        std::max<double>(channels_[c].bus_free, start) + loads[c].requests * bus_clocks_per_request_;
    if (critical < 0 || channels_[c].lead > channels_[critical].lead) critical = c;
  }

  // What the critical channel does during its head start delays nothing, and is left out.
  const ChannelLoads::Load& load = loads[critical];
  load_per_request_ = load.clocks / load.requests;
  const Int fed = std::clamp<Int>(std::llround(channels_[critical].lead / load_per_request_), 1, load.requests);
  for (Channel& channel : channels_) channel.lead = std::min(0.0, channel.lead - fed * load_per_request_);

  const Int ticket = std::ssize(ledger_.finished), before = controller_.now(), queued = controller_.queued();
  ledger_.finished.push_back(arrivals.After(requests) + (batch.runs.back().write ? 0 : read_latency_));
  ledger_.last_clock = std::max(ledger_.last_clock, ledger_.finished.back());
  Feed(batch, arrivals, critical, load.requests - fed, ticket);
  if (const Int served = queued + fed - controller_.queued(); served > 0 && controller_.now() > before) {
    load_per_clock_ = served * load_per_request_ / (controller_.now() - before);
  }
  requests_ += requests;
  return ticket;
}

void FastDram::Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip, Int ticket) {
  Int sent = 0;
  for (const Run& run : batch.runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      const Int index = map_.Channel(stripe, channel);
      if (begin <= index && index < end && --skip < 0) {
        controller_.Push(map_.Locate(stripe), run.write, ticket, arrivals.After(sent + index - begin + 1));
      }
      sent += end - begin;
    });
  }
}

Time FastDram::Finish(Int ticket) {
  controller_.Finish(ticket);
  return ledger_.finished[ticket] / clocks_per_cycle_;
}

Drained FastDram::Drain() {
  if (requests_ == 0) return {};
  controller_.Drain();
  const double bus_free = std::ranges::max(channels_, {}, &Channel::bus_free).bus_free;
  const Drained drained{.time = std::max<double>(ledger_.last_clock, bus_free) / clocks_per_cycle_,
                        .row_hits = std::llround(static_cast<double>(ledger_.row_hits) / ledger_.requests * requests_),
                        .row_requests = requests_};
  ledger_ = {};
  requests_ = 0;
  return drained;
}

}  // namespace togsim
