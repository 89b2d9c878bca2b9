// A set-associative, sectored cache in front of each channel. It decides what reaches DRAM, and keeps no time.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "pkgs/togsim_runtime/cc/dram/address_map.h"

namespace togsim {

class L2Cache {
 public:
  struct Outcome {
    std::vector<BlockRun> passed;   // read misses, and writes that go through
    std::vector<BlockRun> evicted;  // dirty sectors written back
    std::vector<BlockRun> fetched;  // sectors read for write misses
    Int hits = 0;
  };

  L2Cache(const CacheConfig& config, const AddressMap& map);

  // Lines of these blocks are never evicted once they are in. Returns false, and changes nothing, if some set might be
  // left without a way for other data.
  bool KeepResident(Int first_block, Int end_block);

  // The outcome is valid until the next call.
  const Outcome& Access(std::span<const BlockRun> runs);

 private:
  // A member of its set's ring, which runs from the next victim to the newest line. A resident line is in no ring.
  struct Line {
    Line *older = this, *newer = this;
    Line** entry = nullptr;
    Int number = 0;
    std::uint32_t valid = 0, dirty = 0;  // by sector
  };
  struct Set {
    Line ring;
    Int lines = 0;
  };
  struct Range {
    Int first, last;  // line numbers
  };
  static constexpr Int kPageLines = 64;

  Line** LookupEntries(Int number);
  void Touch(Line*& entry, Int number, Int channel, Set& set, bool resident);
  void Evict(Line& line, Int channel);

  CacheConfig config_;
  const AddressMap& map_;
  int sector_bits_;
  std::vector<Set> sets_;  // by set, then channel
  std::deque<Line> lines_;
  // Where each line is, by number and then channel. Looking it up here avoids searching hundreds of ways.
  std::unordered_map<Int, std::vector<Line*>> pages_;
  Int last_page_ = -1;
  Line** last_entries_ = nullptr;
  std::vector<Range> resident_;  // disjoint
  Outcome outcome_;
};

}  // namespace togsim
