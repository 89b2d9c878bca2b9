// Holds the DMA, at every SIMD level, to the banking formula applied one position at a time.
#include "pkgs/spike_harness/cc/dma/dma.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <optional>

#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/testing/random_data.h"

namespace togsim::spike {
namespace {

constexpr int64_t kDramBase = 0x10'0000;

struct Memories {
  std::vector<uint8_t> spad, dram;

  bool operator==(const Memories&) const = default;
};

using Position = std::array<int64_t, 4>;

template <class Visit>
void ForEachPosition(const isa::Descriptor& d, Visit visit) {
  const int32_t* e = d.extents;
  for (int64_t n = 0; n < int64_t{e[0]} * e[1] * e[2] * e[3]; ++n) {
    visit(Position{n / e[3] / e[2] / e[1], n / e[3] / e[2] % e[1], n / e[3] % e[2], n % e[3]});
  }
}

int64_t Banked(const Transfer& t, const Position& c) {
  const isa::Descriptor& d = t.descriptor;
  const int64_t a = d.lane_axis, v = d.lane_stride, active = t.lanes - d.idle_lanes;
  int64_t slot = d.spad_strides[a] * (c[a] / (v * active) * v + c[a] % v);
  for (int i = 0; i < 4; ++i) slot += i == a ? 0 : d.spad_strides[i] * c[i];
  return slot * t.lanes + c[a] / v % active;
}

template <class T>
void Add(uint8_t* to, const uint8_t* from) {
  Store(to, Narrow<T>(Widen(Load<T>(to)) + Widen(Load<T>(from))));
}

// Returns nothing if any position strays.
std::optional<Memories> Reference(const Transfer& t, const Memories& before) {
  const isa::Descriptor& d = t.descriptor;
  const int64_t bytes = d.element_bytes;
  Memories after = before;
  bool strays = false;
  const auto within = [&](int64_t at, int64_t size, const auto& memory) {
    strays |= at < 0 || at + size > std::ssize(memory);
    return !strays;
  };
  ForEachPosition(d, [&](Position c) {
    bool valid = true;
    int64_t index = 0;
    for (int i = 0; i < 4; ++i) {
      valid &= !t.has(isa::kMasked) || (d.lows[i] <= c[i] && c[i] < d.highs[i]);
      index += d.dram_strides[i] * c[i];
    }
    const int64_t spad = t.spad_address - isa::kSpadBase + Banked(t, c) * bytes;
    if ((!valid && t.is_store()) || !within(spad, bytes, after.spad)) return;
    if (!valid) return void(std::memcpy(&after.spad[spad], &d.fill, bytes));
    if (t.has(isa::kIndirect)) {
      for (int i = 0; i < 4; ++i) c[i] *= !(d.shared_axes >> i & 1);
      const int64_t at = d.offset_address - isa::kSpadBase + Banked(t, c) * d.offset_element_bytes;
      if (!within(at, d.offset_element_bytes, after.spad)) return;
      index += d.offset_stride * WithUnsigned(d.offset_element_bytes, [&]<class T>(T) -> int64_t {
                 return Load<std::make_signed_t<T>>(&before.spad[at]);
               });
    }
    const int64_t dram = t.dram_address - kDramBase + index * bytes;
    if (!within(dram, bytes, after.dram)) return;
    uint8_t *in_dram = &after.dram[dram], *in_spad = &after.spad[spad];
    if (!t.has(isa::kAccumulate)) {
      std::memcpy(t.is_store() ? in_dram : in_spad, t.is_store() ? in_spad : in_dram, bytes);
    } else if (t.has(isa::kAsBfloat)) {
      Add<BFloat>(in_dram, in_spad);
    } else if (t.has(isa::kAsFloat)) {
      (bytes == 2 ? Add<Half> : bytes == 4 ? Add<float> : Add<double>)(in_dram, in_spad);
    } else {
      WithUnsigned(bytes, [&]<class T>(T) { Add<T>(in_dram, in_spad); });
    }
  });
  return strays ? std::nullopt : std::optional(after);
}

std::array<int, 4> RandomOrder(Random& random) {
  std::array order{0, 1, 2, 3};
  for (int i = 3; i > 0; --i) std::swap(order[i], order[random.Between(0, i)]);
  return order;
}

// Layouts as a compiler makes them, with now and then a stride that repeats, overlaps or runs backwards.
Transfer RandomTransfer(Random& random) {
  Transfer t{{}, random.Of({0, 1, 2, 3, 3, 3}), 0, 0, random.Of({2, 8, 16, 32})};
  isa::Descriptor& d = t.descriptor;
  d.channel = t.channel;
  d.element_bytes = random.Of({1, 2, 4, 4, 4, 8});
  d.lane_axis = random.Between(0, 3);
  d.lane_stride = random.Of({1, 1, 1, 1, 1, 2, 3});
  if (d.lane_stride == 1 && random.OneIn(4)) d.idle_lanes = random.Between(1, t.lanes - 1);
  d.fill = random.Bits();
  for (int i = 0; i < 4; ++i) {
    d.extents[i] =
        i == d.lane_axis ? random.Of({random.Between(1, 70), t.lanes, 2 * t.lanes}) : random.Of({1, 1, 2, 3, 4, 7});
    d.lows[i] = random.OneIn(3) ? random.Between(-1, d.extents[i] / 2) : 0;
    d.highs[i] = d.extents[i] - (random.OneIn(3) ? random.Between(-1, d.extents[i] / 2) : 0);
  }
  if (int32_t& extent = d.extents[(d.lane_axis + 1) % 4]; random.OneIn(4))
    d.highs[(d.lane_axis + 1) % 4] = extent += 16;
  const int64_t round = d.lane_stride * (t.lanes - d.idle_lanes),
                slots = (d.extents[d.lane_axis] + round - 1) / round * d.lane_stride;
  int64_t spad = 1, dram = random.Of({1, 1, 1, 2});
  for (const int i : RandomOrder(random)) {
    d.spad_strides[i] = random.OneIn(12) ? random.Of<int64_t>({0, 1, -spad}) : spad;
    spad *= i == d.lane_axis ? slots : d.extents[i];
  }
  for (const int i : RandomOrder(random)) {
    d.dram_strides[i] = random.OneIn(8) ? random.Of<int64_t>({0, 1, -dram}) : dram;
    dram *= d.extents[i] + random.OneIn(4);
  }
  d.flags = (random.OneIn(2) ? isa::kMasked : 0) | (random.OneIn(3) ? isa::kIndirect : 0);
  if (t.is_store() && random.OneIn(4)) {
    d.flags |= isa::kAccumulate | (d.element_bytes > 1 && random.OneIn(2) ? isa::kAsFloat : 0) |
               (d.element_bytes == 2 && random.OneIn(2) ? isa::kAsBfloat : 0);
  }
  d.shared_axes = random.Between(0, 15);
  d.offset_stride = random.Between(0, 9);
  d.offset_element_bytes = random.Of({1, 2, 4, 8});
  return t;
}

// Places the transfer in memories that just fit it, or now and then miss by one element.
Memories Place(Transfer& t, Random& random) {
  isa::Descriptor& d = t.descriptor;
  int64_t spad_low = 0, spad_high = 0, dram_low = 0, dram_high = 0;
  ForEachPosition(d, [&](const Position& c) {
    int64_t index = 0;
    for (int i = 0; i < 4; ++i) index += d.dram_strides[i] * c[i];
    spad_low = std::min(spad_low, Banked(t, c)), spad_high = std::max(spad_high, Banked(t, c));
    dram_low = std::min(dram_low, index), dram_high = std::max(dram_high, index);
  });
  const int64_t reach = t.has(isa::kIndirect) ? 3 * d.offset_stride : 0, bytes = d.element_bytes;
  const int64_t slots = spad_high - spad_low + 1,
                offset_bytes = t.has(isa::kIndirect) ? slots * d.offset_element_bytes : 0;
  const auto miss = [&] { return random.OneIn(12) ? random.Of({-bytes, bytes}) : 0; };
  Memories memories{std::vector<uint8_t>(offset_bytes + slots * bytes),
                    std::vector<uint8_t>((dram_high - dram_low + 2 * reach + 1) * bytes)};
  random.Fill(memories.dram.data(), memories.dram.size(), bytes);
  random.Fill(memories.spad.data() + offset_bytes, slots * bytes, bytes);
  for (int64_t at = 0; at < offset_bytes; at += d.offset_element_bytes) {
    const int64_t offset = random.Between(-3, 3);
    std::memcpy(&memories.spad[at], &offset, d.offset_element_bytes);
  }
  d.offset_address =
      isa::kSpadBase - spad_low * d.offset_element_bytes - (random.OneIn(20) ? d.offset_element_bytes : 0);
  t.spad_address = isa::kSpadBase + offset_bytes - spad_low * bytes + miss();
  t.dram_address = kDramBase + (reach - dram_low) * bytes + miss();
  return memories;
}

TEST(Dma, AgreesWithTheFormula) {
  constexpr int kTrials = 5000;
  Random random;
  int refused = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Transfer transfer = RandomTransfer(random);
    const Memories before = Place(transfer, random);
    const std::optional<Memories> expected = Reference(transfer, before);
    refused += !expected;
    for (const SimdLevel simd_level : SimdLevelsFrom(SimdLevel::kReference)) {
      Memories memories = before;
      const Region spad{isa::kSpadBase, memories.spad.data(), memories.spad.size(), true, false};
      const Region dram{kDramBase, memories.dram.data(), memories.dram.size(), true, false};
      bool faulted = false;
      try {
        RunTransfer(transfer, spad, {&dram, 1}, simd_level);
      } catch (const Fault&) {
        faulted = true;
      }
      ASSERT_EQ(faulted, !expected) << "trial " << trial;
      ASSERT_TRUE(memories == (expected ? *expected : before))
          << "trial " << trial << ", SIMD level " << static_cast<int>(simd_level);
    }
  }
  EXPECT_GT(refused, kTrials / 20);
  EXPECT_LT(refused, kTrials / 4);
}

}  // namespace
}  // namespace togsim::spike
