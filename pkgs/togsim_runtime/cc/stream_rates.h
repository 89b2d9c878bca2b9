// How fast a channel serves the long strided batches that keep coming back, such as a large tensor's tiles.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "address_map.h"

namespace togsim {

class StreamRates {
 public:
  // With the queue always full, and without refresh.
  struct Rate {
    double clocks_per_request, row_hit_rate;
  };

  StreamRates(const DramConfig& config, const AddressMap& map);

  // How many requests it takes to fill a queue with one batch's, and so to reach its steady state.
  Int settling_requests() const { return settling_requests_; }

  // None if the batch is too short, or too little of its shape has been seen, to be worth an estimate.
  std::optional<Rate> Find(const Batch& batch, Int requests);

 private:
  struct Shape {
    Int stripes_seen = 0, uses = 0;
    Int requests = 0, clocks = 0, served = 0, row_hits = 0;  // as measured so far
  };

  void Measure(const Batch& batch, Shape& shape);

  DramConfig unrefreshed_;
  const AddressMap& map_;
  Int settling_requests_;
  std::unordered_map<std::uint64_t, Shape> shapes_;
  std::vector<Int> counts_;
};

}  // namespace togsim
