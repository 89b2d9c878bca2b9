// Where a block lives. A stripe is as many consecutive blocks as there are channels, and gives one to each; so a
// stripe's number is also the block's address inside its channel.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/dram.h"

namespace togsim {

// `bank` counts through a channel's units, their groups, and their banks.
struct DramLocation {
  Int row;
  int bank;
  bool operator==(const DramLocation&) const = default;
};

class AddressMap {
 public:
  explicit AddressMap(const DramConfig& config);

  Int channels() const { return channels_; }

  Int Stripe(Int block) const { return channel_bits_ >= 0 ? block >> channel_bits_ : block / channels_; }

  // The channel of a stripe's block number `index`. This is its own inverse: it also gives a channel's index.
  Int Channel(Int stripe, Int index) const { return index ^ hashes_[stripe & (kHashedStripes - 1)]; }

  DramLocation Locate(Int stripe) const {
    const Int row = stripe >> row_shift_;
    return {row, banks_[stripe & ((Int{1} << row_shift_) - 1)] ^ bank_hashes_[row & (kHashedRows - 1)]};
  }

  // Calls visit(stripe, begin, end) for each stripe of the run, with the indices that the run covers in it.
  template <typename Visit>
  void ForEachStripe(const BlockRun& run, Visit visit) const {
    Int stripe = Stripe(run.first), begin = run.first - stripe * channels_;
    for (Int left = run.count; left > 0; ++stripe, begin = 0) {
      const Int end = std::min(channels_, begin + left);
      visit(stripe, begin, end);
      left -= end - begin;
    }
  }

  // Sets `counts` to how many of the requests go to each channel. The cost follows runs, not requests.
  void Count(std::span<const BlockRun> runs, std::vector<Int>& counts) const;

 private:
  // The channel hash takes in the 13 address bits above the channel's own.
  static constexpr Int kHashedStripes = 1 << 13;
  // The bank hash takes in the row's 10 lowest bits.
  static constexpr Int kHashedRows = 1 << 10;

  Int channels_;
  int channel_bits_;  // -1 where the count is no power of two
  int row_shift_;
  std::vector<std::uint16_t> hashes_, banks_, bank_hashes_;
};

}  // namespace togsim
