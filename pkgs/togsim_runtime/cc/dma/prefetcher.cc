#include "pkgs/togsim_runtime/cc/dma/prefetcher.h"

#include <algorithm>

namespace togsim {
namespace {

// A burst has at least this many requests for each channel, so a kernel's transfer may have to wait for that long.
constexpr Int kLeastStripes = 8;
// A burst is sized for DRAM at this share of its peak, so that it ends within its gap.
constexpr double kAssumedShare = 0.8;

}  // namespace

void Prefetcher::BeginLaunch(Int cycle, Int track_spans) {
  free_ = std::max<Time>(free_, cycle);
  sent_bytes_ = 0;
  track_ = Track(track_spans);
}

void Prefetcher::Add(const Prefetch& copy, Time ready) {
  const Int size = port_.memory().request_bytes(), first = copy.source / size;
  if (copy.source < 0 || copy.bytes < 1) throw Error("a prefetch needs an address in DRAM, and at least one byte");
  copies_.emplace_back(BlockRun{first, CeilDiv(copy.source + copy.bytes, size) - first, false},
                       Span{copy.destination, copy.destination + copy.bytes}, ready);
}

Time Prefetcher::NextStart(const Copy& copy, Time from) const {
  return std::max({from, free_, copy.ready, port_.accepted()});
}

void Prefetcher::Fill(Time from, Time until) {
  const MemorySystem& memory = port_.memory();
  for (Copy& copy : copies_) {
    while (copy.unsent.count > 0) {
      const Time start = NextStart(copy, from);
      if (start >= until) return;
      const Time each = std::max(memory.InjectionTime(memory.channels()), memory.StripeTime() / kAssumedShare);
      const double stripes = std::max<double>(kLeastStripes, std::floor((until - start) / each));
      Send(copy, start, std::min<double>(copy.unsent.count, stripes * memory.channels()));
    }
  }
}

Time Prefetcher::Await(Time from) {
  if (copies_.empty()) throw Error("it waits for a prefetch, and none is under way");
  Copy& copy = copies_.front();
  if (copy.unsent.count > 0) Send(copy, NextStart(copy, from), copy.unsent.count);
  const Time landed = port_.Finish(copy.access);
  copies_.pop_front();
  return landed;
}

void Prefetcher::Send(Copy& copy, Time start, Int requests) {
  const BlockRun run{copy.unsent.first, requests, false};
  const Int before = copy.access.dram_bytes;
  copy.access.served = free_ = start + port_.memory().InjectionTime(requests);
  port_.Send({std::span(&run, 1), start, free_, true, requests}, copy.access);
  copy.unsent.first += requests;
  copy.unsent.count -= requests;
  sent_bytes_ += requests * port_.memory().request_bytes();
  const Time end = std::max(free_, port_.accepted());
  track_.Add(start, end, end - start, copy.access.dram_bytes - before);
}

bool Prefetcher::IsFilling(Span bytes) const {
  return std::ranges::any_of(copies_, [&](const Copy& copy) {
    return copy.destination.begin < bytes.end && bytes.begin < copy.destination.end;
  });
}

void Prefetcher::ForgetDestinations() {
  for (Copy& copy : copies_) copy.destination = {};
}

}  // namespace togsim
