#include "pkgs/togsim_runtime/cc/dram/critical_channel.h"

#include <algorithm>
#include <cmath>

namespace togsim {

CriticalChannel::CriticalChannel(const DramConfig& config)
    : clocks_per_cycle_(config.clocks_per_cycle),
      bus_clocks_per_request_(static_cast<double>(config.timing.bl) / config.units),
      read_latency_(config.timing.cl + config.timing.bl),
      map_(config),
      loads_(config, map_),
      skipper_(config, map_),
      controller_(config),
      channels_(config.channels) {
  controller_.SetChannelWeight(config.channels);
}

void CriticalChannel::SwapController(Controller& other) {
  std::swap(controller_, other);
  controller_.SetChannelWeight(map_.channels());
  other.SetChannelWeight(1);
  for (Channel& channel : channels_) channel.lead = 0;
}

// The estimated load that the controller has yet to serve at `clock`.
double CriticalChannel::Backlog(Int clock) {
  controller_.AdvanceTo(clock);
  return (controller_.now() - clock) * load_per_clock_ + controller_.queued() * load_per_request_;
}

Time CriticalChannel::Submit(const Batch& batch, CompletionToken& token) {
  const Int requests = batch.requests;
  const Arrivals arrivals(batch, clocks_per_cycle_);
  StreamSkipper::AccessPattern* pattern = skipper_.Find(batch);
  if (pattern && !IsEvenlySpread(batch)) pattern = nullptr;
  const auto loads = pattern && pattern->requests > 0 ? EstimateStream(pattern->rate()) : loads_.Estimate(batch.runs);
  DramStats& stats = *token.stats;
  const Int start = arrivals.After(1);
  const double backlog = Backlog(start);

  Int critical = -1;
  for (Int c = 0; c < map_.channels(); ++c) {
    // A channel that was given less than the others has a head start, but cannot begin before the batch arrives.
    channels_[c].lead = std::max(channels_[c].lead, -backlog) + loads[c].clocks;
    if (loads[c].requests == 0) continue;
    channels_[c].bus_free =
        std::max<double>(channels_[c].bus_free, start) + loads[c].requests * bus_clocks_per_request_;
    stats.last_clock = std::max(stats.last_clock, channels_[c].bus_free);
    if (critical < 0 || channels_[c].lead > channels_[critical].lead) critical = c;
  }

  // What the critical channel does during its head start delays nothing, and is left out.
  const ChannelLoads::Load& load = loads[critical];
  load_per_request_ = load.clocks / load.requests;
  const Int fed = std::clamp<Int>(std::llround(channels_[critical].lead / load_per_request_), 1, load.requests);
  for (Channel& channel : channels_) channel.lead = std::min(0.0, channel.lead - fed * load_per_request_);

  const Int before = controller_.now(), queued = controller_.queued(), end = arrivals.After(requests);
  const Int latency = batch.runs.back().write ? 0 : read_latency_;
  token.finished_clock = std::max<double>(token.finished_clock, end + latency);
  stats.last_clock = std::max(stats.last_clock, token.finished_clock);
  stats.requests += requests;
  if (pattern && fed > 3 * skipper_.head_requests()) {
    const double first = end - static_cast<double>(end - start) * fed / load.requests;
    skipper_.Feed({batch.runs, critical, fed, load.requests - fed, first, (end - first) / fed}, *pattern, controller_,
                  token);
  } else {
    Feed(batch, arrivals, critical, load.requests - fed, token);
  }
  if (const Int served = queued + fed - controller_.queued(); served > 0 && controller_.now() > before) {
    load_per_clock_ = served * load_per_request_ / (controller_.now() - before);
  }
  return controller_.now() / clocks_per_cycle_;
}

// Where channels take turns at being busy, their leads decide the time, and those need every request estimated.
bool CriticalChannel::IsEvenlySpread(const Batch& batch) {
  map_.Count(batch.runs, counts_);
  return 4 * std::ranges::min(counts_) >= 3 * std::ranges::max(counts_);
}

std::span<const ChannelLoads::Load> CriticalChannel::EstimateStream(double clocks_per_request) {
  stream_loads_.clear();
  for (const Int count : counts_) stream_loads_.push_back({count, count * clocks_per_request});
  return stream_loads_;
}

void CriticalChannel::Feed(const Batch& batch, const Arrivals& arrivals, Int channel, Int skip,
                           CompletionToken& token) {
  Int sent = 0;
  for (const BlockRun& run : batch.runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      const Int index = map_.Channel(stripe, channel);
      if (begin <= index && index < end && --skip < 0) {
        controller_.Push(map_.Locate(stripe), run.write, token, arrivals.After(sent + index - begin + 1));
      }
      sent += end - begin;
    });
  }
}

bool CriticalChannel::Finish(CompletionToken& token, Time limit) {
  return controller_.Finish(token, limit * clocks_per_cycle_);
}

void CriticalChannel::Drain(Time limit) { controller_.Drain(limit * clocks_per_cycle_); }

}  // namespace togsim
