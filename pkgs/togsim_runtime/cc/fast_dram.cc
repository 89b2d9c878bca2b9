#include "fast_dram.h"

#include <algorithm>
#include <cmath>

namespace togsim {

FastDram::FastDram(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      bus_clocks_per_request_(static_cast<double>(config.timing.bl) / config.units),
      timing_(config.timing),
      map_(config),
      loads_(config, map_),
      rates_(config, map_),
      controller_(config),
      channels_(config.channels) {}

// The estimated load that the controller has yet to serve at `clock`.
double FastDram::Backlog(Int clock) {
  controller_.AdvanceTo(clock);
  return (controller_.now() - clock) * load_per_clock_ + controller_.queued() * load_per_request_;
}

Time FastDram::Submit(const Batch& batch, Ticket& ticket) {
  const Int requests = CountRequests(batch.runs);
  const Arrivals arrivals(batch, requests, clocks_per_cycle_);
  const std::optional<StreamRates::Rate> rate = rates_.Find(batch, requests);
  const auto loads = rate ? WeighStream(batch, *rate) : loads_.Weigh(batch.runs);
  DramAccount& account = *ticket.account;
  const Int start = arrivals.After(1);
  const double backlog = Backlog(start);

  Int critical = -1;
  for (Int c = 0; c < map_.channels(); ++c) {
    // A channel that was given less than the others has a head start, but cannot begin before the batch arrives.
    channels_[c].lead = std::max(channels_[c].lead, -backlog) + loads[c].clocks;
    if (loads[c].requests == 0) continue;
    channels_[c].bus_free =
        std::max<double>(channels_[c].bus_free, start) + loads[c].requests * bus_clocks_per_request_;
    account.last_clock = std::max(account.last_clock, channels_[c].bus_free);
    if (critical < 0 || channels_[c].lead > channels_[critical].lead) critical = c;
  }

  // What the critical channel does during its head start delays nothing, and is left out.
  const ChannelLoads::Load& load = loads[critical];
  load_per_request_ = load.clocks / load.requests;
  const Int fed = std::clamp<Int>(std::llround(channels_[critical].lead / load_per_request_), 1, load.requests);
  for (Channel& channel : channels_) channel.lead = std::min(0.0, channel.lead - fed * load_per_request_);

  const Int before = controller_.now(), queued = controller_.queued(), end = arrivals.After(requests);
  const Int latency = batch.runs.back().write ? 0 : timing_.cl + timing_.bl;
  ticket.finished_clock = std::max<double>(ticket.finished_clock, end + latency);
  account.last_clock = std::max(account.last_clock, ticket.finished_clock);
  account.requests += requests;
  if (rate && fed > rates_.settling_requests()) {
    Stream(batch, critical, fed, end - static_cast<double>(end - start) * fed / load.requests, end, *rate, ticket);
  } else {
    Feed(batch, arrivals, critical, load.requests - fed, ticket);
  }
  if (const Int served = queued + fed - controller_.queued(); served > 0 && controller_.now() > before) {
    load_per_clock_ = served * load_per_request_ / (controller_.now() - before);
  }
  return controller_.now() / clocks_per_cycle_;
}

std::span<const ChannelLoads::Load> FastDram::WeighStream(const Batch& batch, StreamRates::Rate rate) {
  map_.Count(batch.runs, counts_);
  stream_loads_.clear();
  for (const Int count : counts_) stream_loads_.push_back({count, count * rate.clocks_per_request});
  return stream_loads_;
}

void FastDram::Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip, Ticket& ticket) {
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

// The last requests stand in for the first. They push out earlier batches' requests as those would, and then are what
// the queue holds at the end, when the controller's clock has skipped the others.
void FastDram::Stream(const Batch& batch, Int channel, Int count, double first, double last, StreamRates::Rate rate,
                      Ticket& ticket) {
  const Int pushed = rates_.settling_requests(), skipped = count - pushed;
  const bool write = batch.runs.back().write;
  const double spacing = (last - first) / count;
  std::vector<Int> stripes;
  for (auto run = batch.runs.rbegin(); std::ssize(stripes) < pushed; ++run) {
    const Int lowest = map_.Stripe(run->first), end = run->first + run->count;
    for (Int stripe = map_.Stripe(end - 1); stripe >= lowest && std::ssize(stripes) < pushed; --stripe) {
      const Int block = stripe * map_.channels() + map_.Channel(stripe, channel);
      if (run->first <= block && block < end) stripes.push_back(stripe);
    }
  }
  for (Int i = 1; i <= pushed; ++i) {
    controller_.Push(map_.Locate(stripes[pushed - i]), write, ticket, CeilTick(first + i * spacing));
  }

  // A fluid: requests are served at their rate, never before they arrive, and not during a refresh.
  const DramTiming& t = timing_;
  const Int closing = write ? t.cwl + t.bl + t.wr : t.rtp, opening = write ? t.rcd_write : t.rcd_read;
  const Int refresh_clocks = std::min(closing + t.rp + t.rfc + opening, t.refi - 1);
  const double arrived_at = first + std::max<Int>(0, pushed - controller_.queued()) * spacing;
  double clock = controller_.now(), served = 0;
  Int refreshes = 0, end;
  for (;; ++refreshes) {
    const Int refresh = controller_.next_refresh() + refreshes * t.refi;
    end = CeilTick(std::max(clock + (skipped - served) * rate.clocks_per_request, arrived_at + skipped * spacing));
    if (end < refresh) break;
    served = std::min<double>(served + (refresh - clock) / rate.clocks_per_request, skipped);
    if (spacing > 0) served = std::min(served, (refresh - arrived_at) / spacing);
    clock = refresh + refresh_clocks;
  }
  controller_.Skip(end, refreshes);
  ticket.finished_clock = std::max<double>(ticket.finished_clock, end);
  ticket.account->served += skipped;
  ticket.account->row_hits += std::llround(skipped * rate.row_hit_rate);
}

bool FastDram::Finish(Ticket& ticket, Time limit) { return controller_.Finish(ticket, limit * clocks_per_cycle_); }

void FastDram::Drain(Time limit) { controller_.Drain(limit * clocks_per_cycle_); }

}  // namespace togsim
