#include "stream_rates.h"

#include <bit>

#include "controller.h"

namespace togsim {
namespace {

// So many stripes of a shape are simulated in full first, so small kernels are never estimated.
constexpr Int kFullStripes = 4096;
// The requests of one channel that a measurement takes at most, and that a shape needs at least.
constexpr Int kMeasuredRequests = 2048;
constexpr std::size_t kMaxShapes = 1 << 16;

// Batches that differ only in where they start have one shape.
std::uint64_t ShapeOf(std::span<const Run> runs) {
  std::uint64_t hash = runs[0].write;
  for (const Run& run : runs) {
    hash = (std::rotl(hash, 23) ^ (run.first - runs[0].first) ^ run.count << 36) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

}  // namespace

StreamRates::StreamRates(const DramConfig& config, const AddressMap& map)
    : unrefreshed_(config),
      map_(map),
      settling_requests_(std::max(config.read_queue_depth, config.write_queue_depth) * 3 / 2 + 8) {
  unrefreshed_.refresh = false;
}

std::optional<StreamRates::Rate> StreamRates::Find(const Batch& batch, Int requests) {
  const Int stripes = requests / map_.channels();
  if (!batch.strided || stripes < std::max<Int>(256, 2 * settling_requests_)) return std::nullopt;
  if (shapes_.size() == kMaxShapes) shapes_.clear();
  Shape& shape = shapes_[ShapeOf(batch.runs)];
  shape.stripes_seen += stripes;
  if (shape.stripes_seen <= kFullStripes) return std::nullopt;
  // Where a batch starts can matter, so later ones are measured too, ever more rarely.
  const bool due = std::has_single_bit(static_cast<std::uint64_t>(++shape.uses));
  if (due || shape.requests < kMeasuredRequests) Measure(batch, shape);
  return Rate{static_cast<double>(shape.clocks) / shape.requests, static_cast<double>(shape.row_hits) / shape.served};
}

// Runs the busiest channel's requests through a controller of their own, and leaves out how it starts and ends.
void StreamRates::Measure(const Batch& batch, Shape& shape) {
  map_.Count(batch.runs, counts_);
  const Int channel = std::ranges::max_element(counts_) - counts_.begin();
  const Int wanted = std::min(counts_[channel], settling_requests_ + kMeasuredRequests);
  Controller controller(unrefreshed_);
  DramAccount account;
  Ticket ticket{&account};
  Int pushed = 0, settled_at = 0;
  for (auto run = batch.runs.begin(); pushed < wanted; ++run) {
    map_.ForEachStripe(*run, [&](Int stripe, Int begin, Int end) {
      const Int index = map_.Channel(stripe, channel);
      if (index < begin || end <= index || pushed == wanted) return;
      controller.Push(map_.Locate(stripe), run->write, ticket, 0);
      if (++pushed == settling_requests_) settled_at = controller.now();
    });
  }
  shape.requests += wanted - settling_requests_;
  shape.clocks += controller.now() - settled_at;
  controller.Drain(kForever);
  shape.served += account.served;
  shape.row_hits += account.row_hits;
}

}  // namespace togsim
