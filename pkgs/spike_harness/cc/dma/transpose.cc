#include "pkgs/spike_harness/cc/dma/transpose.h"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "pkgs/spike_harness/cc/common/elements.h"

namespace togsim::spike {
namespace {

// Each host ISA below reads and writes the elements that a bit mask selects, each in a 32-bit part of a vector.
template <class T>
struct Avx512 {
  using Element = T;
  using Vector = __v16si;
  static constexpr int kWidth = 16;

  [[TOGSIM_AVX512]] static void Read(Vector& vector, const void* from, uint32_t mask) {
    if constexpr (sizeof(T) == 4) vector = Vector(_mm512_maskz_loadu_epi32(mask, from));
    if constexpr (sizeof(T) == 2)
      vector = Vector(_mm512_maskz_cvtepu16_epi32(mask, _mm256_maskz_loadu_epi16(mask, from)));
    if constexpr (sizeof(T) == 1) vector = Vector(_mm512_maskz_cvtepu8_epi32(mask, _mm_maskz_loadu_epi8(mask, from)));
  }
  [[TOGSIM_AVX512]] static void Write(void* to, const Vector& vector, uint32_t mask) {
    if constexpr (sizeof(T) == 4) _mm512_mask_storeu_epi32(to, mask, __m512i(vector));
    if constexpr (sizeof(T) == 2) _mm512_mask_cvtepi32_storeu_epi16(to, mask, __m512i(vector));
    if constexpr (sizeof(T) == 1) _mm512_mask_cvtepi32_storeu_epi8(to, mask, __m512i(vector));
  }
};

struct Avx2 {
  using Element = uint32_t;
  using Vector = __v8si;
  static constexpr int kWidth = 8;

  [[TOGSIM_AVX2]] static __m256i Signs(uint32_t mask) {
    return _mm256_sllv_epi32(_mm256_set1_epi32(mask), _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24));
  }
  [[TOGSIM_AVX2]] static void Read(Vector& vector, const void* from, uint32_t mask) {
    vector = Vector(_mm256_maskload_epi32(static_cast<const int*>(from), Signs(mask)));
  }
  [[TOGSIM_AVX2]] static void Write(void* to, const Vector& vector, uint32_t mask) {
    // A masked store is many times slower on some hosts.
    if (mask == 0xff) return _mm256_storeu_si256(static_cast<__m256i*>(to), __m256i(vector));
    _mm256_maskstore_epi32(static_cast<int*>(to), Signs(mask), __m256i(vector));
  }
};

// Interleaving the two halves of a square log2(n) times transposes it.
template <class Vector, int... kIndex>
void Transpose(Vector* square, std::integer_sequence<int, kIndex...>) {
  constexpr int kWidth = sizeof...(kIndex), kHalf = kWidth / 2, kRounds = std::countr_zero(unsigned{kWidth});
#pragma GCC unroll 4
  for (int round = 0; round < kRounds; ++round) {
    const Vector old[] = {square[kIndex]...};
#pragma GCC unroll 8
    for (int i = 0; i < kHalf; ++i) {
      square[2 * i] = __builtin_shufflevector(old[i], old[i + kHalf], (kIndex / 2 + kIndex % 2 * kWidth)...);
      square[2 * i + 1] =
          __builtin_shufflevector(old[i], old[i + kHalf], (kHalf + kIndex / 2 + kIndex % 2 * kWidth)...);
    }
  }
}

// In these two, `dram` and `spad` point at the first of `lanes` lanes, and `pitch` counts bytes.
template <class T, bool kStore>
void MoveElements(const Window& window, uint8_t* dram, uint8_t* spad, int lanes, int64_t pitch) {
  for (uint32_t rest = window.present; rest != 0; rest &= rest - 1) {
    const int i = std::countr_zero(rest);
    uint8_t *in_dram = dram + i * sizeof(T), *in_spad = spad + window.spad_index[i] * sizeof(T);
    for (int lane = 0; lane < lanes; ++lane, in_dram += pitch, in_spad += sizeof(T)) {
      Store(kStore ? in_dram : in_spad, Load<T>(kStore ? in_spad : in_dram));
    }
  }
}

template <class Host, bool kStore>
void MoveSquare(const Window& window, uint8_t* dram, uint8_t* spad, int lanes, int64_t pitch) {
  constexpr int64_t kBytes = sizeof(typename Host::Element);
  const uint32_t present = window.present, lane_mask = (1u << lanes) - 1;
  typename Host::Vector square[Host::kWidth] = {};
#pragma GCC unroll 16
  for (int i = 0; i < Host::kWidth; ++i) {
    if (kStore && present >> i & 1) Host::Read(square[i], spad + window.spad_index[i] * kBytes, lane_mask);
    if (!kStore && i < lanes) Host::Read(square[i], dram + i * pitch, present);
  }
  Transpose(square, std::make_integer_sequence<int, Host::kWidth>());
#pragma GCC unroll 16
  for (int i = 0; i < Host::kWidth; ++i) {
    if (kStore && i < lanes) Host::Write(dram + i * pitch, square[i], present);
    if (!kStore && present >> i & 1) Host::Write(spad + window.spad_index[i] * kBytes, square[i], lane_mask);
  }
}

template <class T>
struct Scalar {
  using Element = T;
  static constexpr int kWidth = 16;
};

template <class Host, bool kStore>
void Move(const Windows& batch) {
  using T = typename Host::Element;
  const auto [windows, count, dram, spad, all_lanes, lane_dram_stride] = batch;
  const int64_t pitch = lane_dram_stride * static_cast<int64_t>(sizeof(T));
  for (int64_t lane = 0; lane < all_lanes; lane += Host::kWidth) {
    const int lanes = std::min<int64_t>(Host::kWidth, all_lanes - lane);
    for (const Window* window = windows; window < windows + count; ++window) {
      uint8_t *in_dram = dram + lane * pitch + window->dram_index * sizeof(T), *in_spad = spad + lane * sizeof(T);
      if constexpr (requires { typename Host::Vector; }) {
        // A nearly empty block is copied element by element, which is faster than shuffling it.
        if (std::popcount(window->present) * lanes > 2 * Host::kWidth) {
          MoveSquare<Host, kStore>(*window, in_dram, in_spad, lanes, pitch);
          continue;
        }
      }
      MoveElements<T, kStore>(*window, in_dram, in_spad, lanes, pitch);
    }
  }
}

template <class T, bool kStore>
[[TOGSIM_AVX512]] void MoveAvx512(const Windows& batch) {
  Move<Avx512<T>, kStore>(batch);
}

template <bool kStore>
[[TOGSIM_AVX2]] void MoveAvx2(const Windows& batch) {
  Move<Avx2, kStore>(batch);
}

template <class T, bool kStore>
Transposer Choose(SimdLevel simd_level) {
  if constexpr (sizeof(T) <= 4) {
    if (simd_level == SimdLevel::kAvx512) return {Avx512<T>::kWidth, MoveAvx512<T, kStore>};
  }
  if (sizeof(T) == 4 && simd_level == SimdLevel::kAvx2) return {Avx2::kWidth, MoveAvx2<kStore>};
  return {Scalar<T>::kWidth, Move<Scalar<T>, kStore>};
}

}  // namespace

Transposer ChooseTransposer(unsigned element_bytes, bool store, SimdLevel simd_level) {
  return WithUnsigned(element_bytes,
                      [&]<class T>(T) { return store ? Choose<T, true>(simd_level) : Choose<T, false>(simd_level); });
}

}  // namespace togsim::spike
