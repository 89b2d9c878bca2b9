// The two address spaces: what the core can reach, and DRAM.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

#include "pkgs/isa_gemmini/isa.h"

namespace togsim::spike {

// Host bytes at a simulated address: a section of the ELF, or a tensor in DRAM. A tensor without `data` is blank:
// transfers of it are checked, and move nothing.
struct Region {
  uint64_t address;
  uint8_t* data;
  uint64_t size;
  bool writable;
  bool executable;

  bool Holds(uint64_t start, uint64_t bytes) const {
    return start - address <= size && bytes <= size - (start - address);
  }
  uint8_t* At(uint64_t start) const { return data + (start - address); }
};

// A parsed ELF.
struct Image {
  std::span<const Region> sections;
  uint64_t stack_top;
  uint64_t scratchpad_end;
};

// Fresh storage holds this pattern. It is a NaN in every float type, and far out of range as an index.
inline constexpr uint64_t kPoison = 0x7fff7fff7fff7fff;
// Repeats the low 32 bits of the pattern.
void Poison(void* start, size_t bytes, uint64_t pattern = kPoison);

// Zeroed bytes that start on a cache line. Pages cost nothing until they are touched.
class AlignedBytes {
 public:
  explicit AlignedBytes(size_t bytes);
  uint8_t* get() const { return start_; }

 private:
  std::unique_ptr<void, decltype(&std::free)> allocation_;
  uint8_t* start_;
};

class CoreMemory {
 public:
  explicit CoreMemory(uint64_t scratchpad_bytes);
  CoreMemory(const CoreMemory&) = delete;
  ~CoreMemory();

  // Takes a fresh copy of the sections, and opens as much scratchpad as the image declares.
  void Load(const Image& image);
  void PoisonScratchpad(uint64_t pattern);
  void ZeroScratchpad();

  // Returns the host address of a range, or null unless it lies wholly in the scratchpad or in one section.
  uint8_t* Find(uint64_t address, uint64_t bytes, bool write) const;

  const Region& scratchpad() const { return scratchpad_; }
  // The text runs from the first executable byte to the last.
  uint64_t text_start() const { return text_start_; }
  uint64_t text_bytes() const { return text_end_ - text_start_; }
  bool IsText(uint64_t address, uint64_t bytes) const;

 private:
  uint64_t capacity_;
  Region scratchpad_{isa::kSpadBase, nullptr, 0, true, false};
  std::vector<Region> sections_;
  std::vector<std::vector<uint8_t>> copies_;
  uint64_t text_start_ = 0, text_end_ = 0;
};

}  // namespace togsim::spike
