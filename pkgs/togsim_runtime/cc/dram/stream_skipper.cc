#include "pkgs/togsim_runtime/cc/dram/stream_skipper.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace togsim {
namespace {

// This many stripes of a pattern are simulated in full first, so small kernels are never estimated.
constexpr Int kFullStripes = 4096;
// A pattern is measured until both of these are reached, and then periodically. No loop aliases a prime period.
constexpr Int kMeasuredRequests = 16384, kMeasurements = 4;
constexpr Int kEarlyUses = 1024, kEarlyPeriod = 17, kLatePeriod = 127;
constexpr std::size_t kMaxPatterns = 1 << 16;

std::uint64_t HashPattern(std::span<const BlockRun> runs) {
  std::uint64_t hash = runs[0].write;
  for (const BlockRun& run : runs) {
    hash = (std::rotl(hash, 23) ^ (run.first - runs[0].first) ^ run.count << 36) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

}  // namespace

StreamSkipper::StreamSkipper(const DramConfig& config, const AddressMap& map)
    : timing_(config.timing),
      map_(map),
      head_requests_(std::max(config.read_queue_depth, config.write_queue_depth) + 16) {}

StreamSkipper::AccessPattern* StreamSkipper::Find(const Batch& batch) {
  const Int stripes = batch.requests / map_.channels();
  if (!batch.strided || stripes < 4 * head_requests_) return nullptr;
  if (patterns_.size() == kMaxPatterns) patterns_.clear();
  AccessPattern& pattern = patterns_[HashPattern(batch.runs)];
  pattern.stripes_seen += stripes;
  return pattern.stripes_seen > kFullStripes ? &pattern : nullptr;
}

void StreamSkipper::Push(const Stream& stream, Int count, Controller& controller, CompletionToken& token) const {
  Int at = -stream.omitted;
  for (auto run = stream.runs.begin(); at < count; ++run) {
    const Int end = run->first + run->count, last = map_.Stripe(end - 1);
    for (Int stripe = map_.Stripe(run->first); stripe <= last && at < count; ++stripe) {
      const Int block = stripe * map_.channels() + map_.Channel(stripe, stream.channel);
      if (block < run->first || end <= block || ++at <= 0) continue;
      controller.Push(map_.Locate(stripe), run->write, token, CeilTick(stream.first + at * stream.spacing));
    }
  }
}

void StreamSkipper::PushTail(const Stream& stream, Controller& controller, CompletionToken& token) {
  tail_.clear();
  for (auto run = stream.runs.rbegin(); std::ssize(tail_) < head_requests_; ++run) {
    const Int end = run->first + run->count, first = map_.Stripe(run->first);
    for (Int stripe = map_.Stripe(end - 1); stripe >= first && std::ssize(tail_) < head_requests_; --stripe) {
      const Int block = stripe * map_.channels() + map_.Channel(stripe, stream.channel);
      if (run->first <= block && block < end) tail_.push_back(stripe);
    }
  }
  for (auto stripe = tail_.rbegin(); stripe != tail_.rend(); ++stripe) {
    controller.Push(map_.Locate(*stripe), stream.runs[0].write, token, 0);
  }
}

// Returns the clocks from the last column command before a refresh to the first after it.
Int StreamSkipper::RefreshClocks(bool write) const {
  const DramTiming& t = timing_;
  const Int closing = write ? t.cwl + t.bl + t.wr : t.rtp, opening = write ? t.rcd_write : t.rcd_read;
  return std::min(closing + t.rp + t.rfc + opening, t.refi - 1);
}

// Runs the stream on a copy of a controller that has taken its head, with all of the rest there at once.
StreamSkipper::AccessPattern StreamSkipper::Measure(const Stream& stream, const Controller& controller) const {
  DramStats stats;
  CompletionToken token{&stats};
  Controller copy = controller;
  copy.RedirectCopiedRequests(token);
  copy.SetChannelWeight(1);
  const Int rest = stream.count - head_requests_;
  Push({stream.runs, stream.channel, rest, stream.omitted + head_requests_, 0, 0}, rest, copy, token);
  const Int refreshes = (copy.next_refresh() - controller.next_refresh()) / timing_.refi;
  const Int clocks = copy.now() - controller.now() - refreshes * RefreshClocks(stream.runs[0].write);
  return {.requests = stats.served, .clocks = std::max<Int>(clocks, 1), .row_hits = stats.row_hits};
}

void StreamSkipper::Feed(const Stream& stream, AccessPattern& pattern, Controller& controller, CompletionToken& token) {
  Push(stream, head_requests_, controller, token);
  AccessPattern known = pattern;
  ++pattern.uses;
  const Int period = pattern.uses < kEarlyUses ? kEarlyPeriod : kLatePeriod;
  const bool learning = pattern.measured_requests < kMeasuredRequests || pattern.measurements < kMeasurements;
  if (learning || pattern.uses % period == 0) {
    known = Measure(stream, controller);
    const Int weight = learning ? 1 : period;
    ++pattern.measurements;
    pattern.measured_requests += known.requests;
    pattern.requests += weight * known.requests;
    pattern.clocks += weight * known.clocks;
    pattern.row_hits += weight * known.row_hits;
  }
  double clock = controller.now(), served = 0;
  Int refresh = controller.next_refresh();
  const Int queued = controller.queued(), middle = stream.count - 2 * head_requests_;
  PushTail(stream, controller, token);

  // This is a fluid model: requests are served at their rate, never before they arrive, and not during a refresh.
  const double rate = known.rate(), due_requests = middle + head_requests_ + queued - controller.queued();
  const double arrived = stream.first + (head_requests_ - queued) * stream.spacing;
  for (;; refresh += timing_.refi) {
    const Int end =
        std::llround(std::max(clock + (due_requests - served) * rate, arrived + due_requests * stream.spacing));
    if (end < refresh) {
      if (end > controller.now()) controller.Skip(end, refresh);
      break;
    }
    served = std::min(served + (refresh - clock) / rate, due_requests);
    if (stream.spacing > 0) served = std::min(served, (refresh - arrived) / stream.spacing);
    clock = refresh + RefreshClocks(stream.runs[0].write);
  }
  token.finished_clock = std::max<double>(token.finished_clock, controller.now());
  token.stats->served += middle * map_.channels();
  token.stats->row_hits +=
      std::llround(static_cast<double>(known.row_hits) / known.requests * middle * map_.channels());
}

}  // namespace togsim
