#include "pkgs/togsim_runtime/cc/memory/l2_cache.h"

#include <algorithm>
#include <bit>

namespace togsim {

L2Cache::L2Cache(const CacheConfig& config, const AddressMap& map)
    : config_(config),
      map_(map),
      sector_bits_(std::countr_zero(static_cast<unsigned>(config.sectors_per_line))),
      sets_(config.sets * map.channels()) {}

bool L2Cache::KeepResident(Int first_block, Int end_block) {
  Range added{map_.Stripe(first_block) >> sector_bits_, map_.Stripe(end_block - 1) >> sector_bits_};
  std::vector<Range> ranges;
  for (const Range& range : resident_) {
    if (range.last + 1 < added.first || added.last + 1 < range.first) {
      ranges.push_back(range);
    } else {
      added = {std::min(added.first, range.first), std::max(added.last, range.last)};
    }
  }
  ranges.push_back(added);
  for (Int set = 0; set < config_.sets; ++set) {
    const auto lines_below = [&](Int number) { return CeilDiv(number - set, config_.sets); };
    Int ways = 0;
    for (const Range& range : ranges) ways += lines_below(range.last + 1) - lines_below(range.first);
    if (ways >= config_.ways) return false;
  }
  resident_ = std::move(ranges);
  return true;
}

L2Cache::Line** L2Cache::LookupEntries(Int number) {
  if (number / kPageLines != last_page_) {
    last_page_ = number / kPageLines;
    last_entries_ = pages_.try_emplace(last_page_, kPageLines * map_.channels()).first->second.data();
  }
  return last_entries_ + number % kPageLines * map_.channels();
}

const L2Cache::Outcome& L2Cache::Access(std::span<const BlockRun> runs) {
  outcome_.passed.clear();
  outcome_.evicted.clear();
  outcome_.fetched.clear();
  outcome_.hits = 0;
  for (const BlockRun& run : runs) {
    map_.ForEachStripe(run, [&](Int stripe, Int begin, Int end) {
      const Int number = stripe >> sector_bits_;
      const std::uint32_t sector = 1u << (stripe & (config_.sectors_per_line - 1));
      const bool resident =
          std::ranges::any_of(resident_, [&](Range r) { return r.first <= number && number <= r.last; });
      Line** entries = LookupEntries(number);
      Set* sets = &sets_[number % config_.sets * map_.channels()];
      for (Int index = begin; index < end; ++index) {
        const Int channel = map_.Channel(stripe, index);
        Line*& line = entries[channel];
        const bool hit = line != nullptr && (line->valid & sector);
        const bool kept = hit || !run.write || config_.write_allocate;
        const bool fetches = run.write && !hit && config_.fetch_on_write_miss;
        const bool absorbed = run.write ? kept && config_.write_back && !fetches : hit;
        if (fetches) Append(outcome_.fetched, {stripe * map_.channels() + index, 1, false});
        outcome_.hits += hit;
        if (!absorbed) Append(outcome_.passed, {stripe * map_.channels() + index, 1, run.write});
        if (!kept) continue;
        Touch(line, number, channel, sets[channel], resident);
        line->valid |= sector;
        if (run.write && absorbed) line->dirty |= sector;
      }
    });
  }
  return outcome_;
}

// Afterwards `entry` points to the line, at its place in the replacement order.
void L2Cache::Touch(Line*& entry, Int number, Int channel, Set& set, bool resident) {
  Line* line = entry;
  if (line != nullptr) {
    if (!resident && (!config_.lru || set.ring.older == line)) return;
  } else {
    if (set.lines < config_.ways) {
      ++set.lines;
      line = &lines_.emplace_back();
    } else {
      line = set.ring.newer;
      Evict(*line, channel);
    }
    entry = line;
    line->entry = &entry;
    line->number = number;
  }
  line->older->newer = line->newer;
  line->newer->older = line->older;
  line->older = resident ? line : set.ring.older;
  line->newer = resident ? line : &set.ring;
  line->older->newer = line->newer->older = line;
}

void L2Cache::Evict(Line& line, Int channel) {
  for (; line.dirty != 0; line.dirty &= line.dirty - 1) {
    const Int stripe = (line.number << sector_bits_) + std::countr_zero(line.dirty);
    Append(outcome_.evicted, {stripe * map_.channels() + map_.Channel(stripe, channel), 1, true});
  }
  line.valid = 0;
  *line.entry = nullptr;
}

}  // namespace togsim
