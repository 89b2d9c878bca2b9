#include "pkgs/togsim_runtime/cc/dram/address_map.h"

#include <array>
#include <bit>
#include <numeric>

namespace togsim {
namespace {

// A primitive polynomial over GF(2) of each degree; bit i is the coefficient of x^i.
constexpr std::array<Int, 11> kPolynomials = {0x1, 0x3, 0x7, 0xB, 0x13, 0x25, 0x43, 0x83, 0x11D, 0x211, 0x409};

// Enough requests to one row to cover the time between two activations.
constexpr Int kHashedBurst = 4;

int Log2(Int value) { return std::bit_width(static_cast<std::uint64_t>(value)) - 1; }

Int Remainder(Int value, int degree) {
  while (Log2(value) >= degree) value ^= kPolynomials[degree] << (Log2(value) - degree);
  return value;
}

// Consecutive turns go to the units first, and then to the groups.
Int TurnBank(const DramConfig& config, Int turn, Int bank) {
  return (turn % config.units * config.bank_groups + turn / config.units) * config.banks_per_group + bank;
}

// The bank of a stripe within one row of every bank. Fields are taken from the lowest bits up.
Int Bank(const DramConfig& config, Int columns, Int stripe) {
  const auto take = [&stripe](Int size) {
    const Int field = stripe % size;
    stripe /= size;
    return field;
  };
  const Int burst = config.hash_bank_groups         ? std::min(kHashedBurst, columns)
                    : config.interleave_bank_groups ? 1
                                                    : columns;
  take(burst);
  const Int turns = config.units * config.bank_groups;
  Int turn = take(turns);
  for (Int above = stripe; config.hash_bank_groups && turns > 1 && above > 0; above /= turns) turn ^= above % turns;
  take(columns / burst);
  return TurnBank(config, turn, take(config.banks_per_group));
}

}  // namespace

AddressMap::AddressMap(const DramConfig& config)
    : channels_(config.channels),
      channel_bits_(std::has_single_bit(static_cast<std::uint64_t>(channels_)) ? Log2(channels_) : -1),
      hashes_(kHashedStripes) {
  if (config.xor_channels && channel_bits_ > 0) {
    for (Int stripe = 0; stripe < kHashedStripes; ++stripe) {
      hashes_[stripe] = Remainder(stripe << channel_bits_, channel_bits_);
    }
  }
  const Int columns = std::max<Int>(1, config.page_bytes / config.request_bytes);
  banks_.resize(columns * config.units * config.bank_groups * config.banks_per_group);
  row_shift_ = Log2(std::ssize(banks_));
  for (Int stripe = 0; stripe < std::ssize(banks_); ++stripe) banks_[stripe] = Bank(config, columns, stripe);
  bank_hashes_.resize(kHashedRows);
  const Int turns = config.units * config.bank_groups;
  for (Int row = 0; config.hash_bank_groups && row < kHashedRows; ++row) {
    const Int hash = Remainder(row, std::min(10, Log2(turns * config.banks_per_group)));
    bank_hashes_[row] = TurnBank(config, hash % turns, hash / turns);
  }
}

// Ranges of channels are first marked by their ends, and then summed.
void AddressMap::Count(std::span<const BlockRun> runs, std::vector<Int>& counts) const {
  counts.assign(channels_ + 1, 0);
  const auto mark = [&](Int stripe, Int begin, Int end) {
    while (begin < end) {
      // The hash takes an aligned power of two of indices to such a range of channels.
      const Int fitting = std::bit_floor(static_cast<std::uint64_t>(end - begin));
      const Int size = begin == 0 ? fitting : std::min(fitting, begin & -begin);
      const Int first = Channel(stripe, begin) & -size;
      ++counts[first];
      --counts[first + size];
      begin += size;
    }
  };
  for (const BlockRun& run : runs) {
    const Int first = Stripe(run.first), last = Stripe(run.first + run.count);
    const Int begin = run.first - first * channels_, end = run.first + run.count - last * channels_;
    if (first == last) {
      mark(first, begin, end);
      continue;
    }
    if (begin > 0) mark(first, begin, channels_);
    counts[0] += last - first - (begin > 0);
    mark(last, 0, end);
  }
  counts.pop_back();
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
}

}  // namespace togsim
