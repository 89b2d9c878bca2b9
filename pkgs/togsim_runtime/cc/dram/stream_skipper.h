// Saves simulating the middle of long strided batches that keep coming back, such as a large tensor's tiles. Their head
// and tail, which meet other batches, go through the controller. Its clock then skips to where the measured rate of
// such a batch puts it.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "pkgs/togsim_runtime/cc/dram/controller.h"

namespace togsim {

class StreamSkipper {
 public:
  // What is known of the batches that differ only in where they start.
  struct AccessPattern {
    Int stripes_seen = 0, uses = 0, measurements = 0, measured_requests = 0;
    // These total the measured batches, without their heads or refreshes, and with the queue always full.
    // Each measurement counts once for each use that it stands for.
    Int requests = 0, clocks = 0, row_hits = 0;
    double rate() const { return static_cast<double>(clocks) / requests; }
  };
  // The `count` requests to one channel that follow its first `omitted`. They arrive evenly after the clock `first`.
  struct Stream {
    std::span<const BlockRun> runs;
    Int channel, count, omitted;
    double first, spacing;
  };

  StreamSkipper(const DramConfig& config, const AddressMap& map);

  // A stream must have several times as many requests.
  Int head_requests() const { return head_requests_; }

  // Returns the batch's pattern, or null if the batch is too short or its pattern too rare to be worth an estimate.
  AccessPattern* Find(const Batch& batch);

  void Feed(const Stream& stream, AccessPattern& pattern, Controller& controller, CompletionToken& token);

 private:
  // Pushes the stream's first `count` requests.
  void Push(const Stream& stream, Int count, Controller& controller, CompletionToken& token) const;
  void PushTail(const Stream& stream, Controller& controller, CompletionToken& token);
  AccessPattern Measure(const Stream& stream, const Controller& controller) const;
  Int RefreshClocks(bool write) const;

  DramTiming timing_;
  const AddressMap& map_;
  Int head_requests_;  // enough to replace all that a queue holds
  std::unordered_map<std::uint64_t, AccessPattern> patterns_;
  std::vector<Int> tail_;
};

}  // namespace togsim
