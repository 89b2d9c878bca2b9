#include "pkgs/spike_harness/cc/common/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cwchar>
#include <new>

#include "pkgs/spike_harness/cc/common/fault.h"

namespace togsim::spike {

constexpr size_t kLineBytes = 64;
// Code with 32-bit displacements cannot address more scratchpad than this.
constexpr uint64_t kMaxScratchpadBytes = uint64_t{1} << 32;

void Poison(void* start, size_t bytes, uint64_t pattern) {
  const size_t words = bytes / sizeof(wchar_t);
  std::wmemset(static_cast<wchar_t*>(start), static_cast<wchar_t>(pattern), words);
  for (size_t i = words * sizeof(wchar_t); i < bytes; ++i) static_cast<uint8_t*>(start)[i] = pattern >> i % 4 * 8;
}

AlignedBytes::AlignedBytes(size_t bytes) : allocation_(std::calloc(bytes + kLineBytes, 1), &std::free) {
  if (!allocation_) throw std::bad_alloc();
  start_ = static_cast<uint8_t*>(allocation_.get()) + -reinterpret_cast<uintptr_t>(allocation_.get()) % kLineBytes;
}

// The scratchpad is mapped lazily, so a kernel pays only for the pages that it declares.
CoreMemory::CoreMemory(uint64_t scratchpad_bytes) : capacity_(std::min(scratchpad_bytes, kMaxScratchpadBytes)) {
  void* start = mmap(nullptr, capacity_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  scratchpad_.data = static_cast<uint8_t*>(start);
}

CoreMemory::~CoreMemory() { munmap(scratchpad_.data, capacity_); }

void CoreMemory::Load(const Image& image) {
  const uint64_t needed = image.scratchpad_end - isa::kSpadBase;
  if (needed > capacity_) {
    Fail(
        "it needs %lu bytes of scratchpad, and the target has %lu; use smaller tiles or raise "
        "vpu_spad_size_kb_per_lane",
        needed, capacity_);
  }
  scratchpad_.size = needed;

  sections_.assign(image.sections.begin(), image.sections.end());
  copies_.resize(sections_.size());
  text_start_ = UINT64_MAX;
  text_end_ = 0;
  for (size_t i = 0; i < sections_.size(); ++i) {
    Region& section = sections_[i];
    copies_[i].assign(section.data, section.data + section.size);
    section.data = copies_[i].data();
    if (!section.executable) continue;
    section.writable = false;
    text_start_ = std::min(text_start_, section.address);
    text_end_ = std::max(text_end_, section.address + section.size);
  }
  text_start_ = std::min(text_start_, text_end_);
}

// All of it is about to be touched, and faults on small pages would cost more than a short kernel.
void CoreMemory::PoisonScratchpad(uint64_t pattern) {
  madvise(scratchpad_.data, scratchpad_.size, MADV_HUGEPAGE);
  Poison(scratchpad_.data, scratchpad_.size, pattern);
}

void CoreMemory::ZeroScratchpad() { madvise(scratchpad_.data, scratchpad_.size, MADV_DONTNEED); }

uint8_t* CoreMemory::Find(uint64_t address, uint64_t bytes, bool write) const {
  if (scratchpad_.Holds(address, bytes)) return scratchpad_.At(address);
  for (const Region& section : sections_) {
    if (section.Holds(address, bytes) && (section.writable || !write)) return section.At(address);
  }
  return nullptr;
}

bool CoreMemory::IsText(uint64_t address, uint64_t bytes) const {
  return std::ranges::any_of(sections_,
                             [&](const Region& each) { return each.executable && each.Holds(address, bytes); });
}

}  // namespace togsim::spike
