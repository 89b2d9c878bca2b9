// A cheap estimate of the work that a batch gives each channel, good for ranking channels but not for timing them.
#pragma once

#include <span>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/address_map.h"

namespace togsim {

class ChannelLoads {
 public:
  struct Load {
    Int requests = 0;
    double clocks = 0;
  };

  ChannelLoads(const DramConfig& config, const AddressMap& map);

  // Returns each channel's load, which is valid until the next call.
  std::span<const Load> Estimate(std::span<const BlockRun> runs);

 private:
  void Add(Int channel, DramLocation location);

  const AddressMap& map_;
  double hit_clocks_, same_bank_hit_clocks_, miss_clocks_, same_bank_miss_clocks_;
  // Whole stripes load all channels alike, so they are estimated once, on an extra channel at the end of these.
  std::vector<Load> loads_;
  std::vector<int> last_bank_;
  std::vector<Int> open_rows_;  // by bank, then channel
};

}  // namespace togsim
