#include "pkgs/spike_harness/cc/dma/block_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/dma/transpose.h"

namespace togsim::spike {
namespace {

// Orders the loops so that DRAM is walked upwards, with its smallest stride innermost, and folds into the row any loop
// that continues it on both sides.
void Normalize(Block& block, uint8_t*& dram, uint8_t*& spad) {
  for (Block::Loop& loop : block.loops) {
    if (loop.dram_stride >= 0) continue;
    dram += (loop.count - 1) * loop.dram_stride * block.element_bytes;
    spad += (loop.count - 1) * loop.spad_stride * block.element_bytes;
    loop = {loop.count, -loop.dram_stride, -loop.spad_stride};
  }
  // Loops that stand still in DRAM go outermost, where they do not break up its runs.
  std::ranges::sort(block.loops, {}, [](const Block::Loop& loop) {
    return std::pair(static_cast<uint64_t>(loop.dram_stride) - 1, loop.count == 1 ? INT64_MAX : loop.spad_stride);
  });
  if (block.lane_dram_stride != 0 && block.lane_dram_stride != 1) return;
  for (Block::Loop& loop : block.loops) {
    if (loop.spad_stride != block.lanes || loop.dram_stride != block.lanes * block.lane_dram_stride) continue;
    block.lanes *= loop.count;
    loop = {};
  }
}

// Calls `visit(dram index, spad index)` for each row, with the first loop innermost.
template <class Visit>
void ForEachRow(const Block& block, Visit visit) {
  const auto [a, b, c, d] = block.loops;
  for (int64_t l = 0; l < d.count; ++l) {
    for (int64_t k = 0; k < c.count; ++k) {
      for (int64_t j = 0; j < b.count; ++j) {
        const int64_t dram = l * d.dram_stride + k * c.dram_stride + j * b.dram_stride;
        const int64_t spad = l * d.spad_stride + k * c.spad_stride + j * b.spad_stride;
        for (int64_t i = 0; i < a.count; ++i) visit(dram + i * a.dram_stride, spad + i * a.spad_stride);
      }
    }
  }
}

template <class T>
void Broadcast(const Block& block, const uint8_t* dram, uint8_t* spad) {
  const int64_t lanes = block.lanes;
  ForEachRow(block, [&](int64_t from, int64_t to) {
    const T value = Load<T>(dram + from * sizeof(T));
    for (int64_t lane = 0; lane < lanes; ++lane) Store(spad + (to + lane) * sizeof(T), value);
  });
}

template <class T>
void AddRows(const Block& block, uint8_t* dram, const uint8_t* spad) {
  const int64_t lanes = block.lanes, stride = block.lane_dram_stride;
  ForEachRow(block, [&](int64_t to, int64_t from) {
    const auto add = [&](int64_t lane, int64_t offset) {
      uint8_t* sum = dram + (to + offset) * static_cast<int64_t>(sizeof(T));
      Store(sum,
            Narrow<T>(Widen(Load<T>(sum)) + Widen(Load<T>(spad + (from + lane) * static_cast<int64_t>(sizeof(T))))));
    };
    if (stride == 1) {
      for (int64_t lane = 0; lane < lanes; ++lane) add(lane, lane);
    } else {
      for (int64_t lane = 0; lane < lanes; ++lane) add(lane, lane * stride);
    }
  });
}

void CopyRows(const Block& block, uint8_t* dram, uint8_t* spad, bool store) {
  const int64_t bytes = block.element_bytes;
  ForEachRow(block, [&](int64_t dram_index, int64_t spad_index) {
    uint8_t *in_dram = dram + dram_index * bytes, *in_spad = spad + spad_index * bytes;
    std::memcpy(store ? in_dram : in_spad, store ? in_spad : in_dram, block.lanes * bytes);
  });
}

// Gathers rows that are neighbours in DRAM into windows, whichever loops they come from. So the 3 x 3 filter positions
// of several channels, short image rows and every second pixel all fill the transposes equally well.
void CopyTransposing(const Block& block, uint8_t* dram, uint8_t* spad, bool store, SimdLevel simd_level) {
  const Transposer transposer = ChooseTransposer(block.element_bytes, store, simd_level);
  // A batch is large enough that each lane reads a long run of DRAM, and small enough that its rows stay in cache.
  std::array<Window, 32> windows;
  size_t count = 0;
  const auto flush = [&] { transposer.move({windows.data(), count, dram, spad, block.lanes, block.lane_dram_stride}); };
  int64_t start = 0, previous = INT64_MAX;
  ForEachRow(block, [&](int64_t dram_index, int64_t spad_index) {
    if (dram_index <= previous || dram_index - start >= transposer.width) {
      if (count == windows.size()) {
        flush();
        count = 0;
      }
      windows[count].dram_index = start = dram_index;
      windows[count++].present = 0;
    }
    Window& window = windows[count - 1];
    window.present |= 1u << (dram_index - start);
    window.spad_index[dram_index - start] = spad_index;
    previous = dram_index;
  });
  flush();
}

}  // namespace

void CopyBlock(Block block, uint8_t* dram, uint8_t* spad, bool store, SimdLevel simd_level) {
  Normalize(block, dram, spad);
  if (block.lane_dram_stride == 1) {
    CopyRows(block, dram, spad, store);
  } else if (block.lane_dram_stride == 0 && !store) {
    WithUnsigned(block.element_bytes, [&]<class T>(T) { kVariantsOf<Broadcast<T>>[simd_level](block, dram, spad); });
  } else {
    CopyTransposing(block, dram, spad, store, simd_level);
  }
}

template <class T>
void AccumulateBlock(Block block, uint8_t* dram, uint8_t* spad, SimdLevel simd_level) {
  Normalize(block, dram, spad);
  kVariantsOf<AddRows<T>>[simd_level](block, dram, spad);
}

template void AccumulateBlock<uint8_t>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<uint16_t>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<uint32_t>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<uint64_t>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<Half>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<BFloat>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<float>(Block, uint8_t*, uint8_t*, SimdLevel);
template void AccumulateBlock<double>(Block, uint8_t*, uint8_t*, SimdLevel);

void FillBlock(Block block, uint8_t* spad, uint64_t fill, SimdLevel simd_level) {
  block.lane_dram_stride = 0;
  for (Block::Loop& loop : block.loops) loop.dram_stride = 0;
  CopyBlock(block, reinterpret_cast<uint8_t*>(&fill), spad, false, simd_level);
}

}  // namespace togsim::spike
