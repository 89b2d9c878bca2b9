// A cheap estimate of the work that a batch gives each channel, good for ranking channels but not for timing them.
#pragma once

#include <span>
#include <vector>

#include "address_map.h"

namespace togsim {

class ChannelLoads {
 public:
  struct Load {
    Int requests = 0;
    double clocks = 0;
  };

  ChannelLoads(const DramConfig& config, const AddressMap& map);

  // By channel; valid until the next call.
  std::span<const Load> Weigh(std::span<const Run> runs);

 private:
  void Add(Int channel, Place place);

  const AddressMap& map_;
  double hit_clocks_, same_bank_hit_clocks_, miss_clocks_, same_bank_miss_clocks_;
  // Whole stripes load all channels alike, so they are weighed once, on an extra channel at the end of these.
  std::vector<Load> loads_;
  std::vector<int> last_bank_;
  std::vector<Int> open_rows_;  // by bank, then channel
};

}  // namespace togsim
