#include "pkgs/togsim_runtime/cc/dram/channel_loads.h"

#include <algorithm>

namespace togsim {

// A hit takes its share of the data buses, and a miss its share of the activation rate. Requests in a row to one bank
// are slower, though the queue overlaps them with about one other bank's.
ChannelLoads::ChannelLoads(const DramConfig& config, const AddressMap& map)
    : map_(map),
      hit_clocks_(static_cast<double>(config.timing.ccd_s) / config.units),
      same_bank_hit_clocks_(std::max(hit_clocks_, config.timing.ccd_l / 2.0)),
      miss_clocks_(
          std::max({hit_clocks_, config.hbm ? 3.0 : 2.0, static_cast<double>(config.timing.rrd_s) / config.units,
                    config.timing.faw / 4.0 / config.units})),
      same_bank_miss_clocks_(std::max(miss_clocks_, config.timing.rc / 4.0)),
      loads_(config.channels + 1),
      last_bank_(config.channels + 1, -1),
      open_rows_((config.channels + 1) * config.units * config.bank_groups * config.banks_per_group, -1) {}

void ChannelLoads::Add(Int channel, DramLocation location) {
  Int& open_row = open_rows_[location.bank * std::ssize(loads_) + channel];
  const bool same_bank = last_bank_[channel] == location.bank;
  const double hit = same_bank ? same_bank_hit_clocks_ : hit_clocks_;
  const double miss = same_bank ? same_bank_miss_clocks_ : miss_clocks_;
  loads_[channel].clocks += open_row == location.row ? hit : miss;
  ++loads_[channel].requests;
  open_row = location.row;
  last_bank_[channel] = location.bank;
}

std::span<const ChannelLoads::Load> ChannelLoads::Estimate(std::span<const BlockRun> runs) {
  const Int channels = map_.channels();
  std::ranges::fill(loads_, Load{});
  for (const BlockRun& run : runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      const DramLocation location = map_.Locate(stripe);
      if (end - begin == channels) return Add(channels, location);
      for (Int index = begin; index < end; ++index) Add(map_.Channel(stripe, index), location);
    });
  }
  for (Int channel = 0; channel < channels; ++channel) {
    loads_[channel].requests += loads_[channels].requests;
    loads_[channel].clocks += loads_[channels].clocks;
  }
  return std::span(loads_).first(channels);
}

}  // namespace togsim
