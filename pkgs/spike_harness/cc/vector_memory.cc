// Tuned vector loads and stores. One that could fault is declined, so that Spike finds the element at fault.
#include <algorithm>

#include "pkgs/spike_harness/cc/elements.h"
#include "pkgs/spike_harness/cc/tuned_unit.h"

namespace togsim::spike {
namespace {

bool IsStore(Word word) { return word.opcode() == kStoreFloat; }

uint8_t* Reach(Word word, const TunedUnit& unit, uint64_t address, uint64_t bytes, unsigned alignment) {
  return (address & (alignment - 1)) == 0 ? unit.memory->Find(address, bytes, IsStore(word)) : nullptr;
}

bool IsData(Word word, const TunedUnit& unit, unsigned bytes) {
  return IsStore(word) ? unit.IsGroup(word.rd(), bytes) : unit.IsDestination(word, bytes);
}

bool Contiguous(Word word, const TunedUnit& unit, size_t bytes, unsigned element_bytes) {
  uint8_t *memory = Reach(word, unit, unit.integers[word.rs1()], bytes, element_bytes),
          *group = unit.Register(word.rd());
  if (!memory) return false;
  uint8_t *to = IsStore(word) ? memory : group, *from = IsStore(word) ? group : memory;
  if (word.masked()) {
    unit.Select(to, from, to, element_bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
  return true;
}

bool UnitStride(const TunedOp& op, const TunedUnit& unit) {
  const unsigned bytes = op.word.memory_element_bytes();
  return IsData(op.word, unit, bytes) && Contiguous(op.word, unit, unit.vl * bytes, bytes);
}

bool WholeRegisters(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  return word.rd() % word.fields() == 0 &&
         Contiguous(word, unit, word.fields() * unit.register_bytes, word.memory_element_bytes());
}

bool MaskBits(const TunedOp& op, const TunedUnit& unit) { return Contiguous(op.word, unit, (unit.vl + 7) / 8, 1); }

// Moves element i to or from `base + offset(i)`, in order.
template <class T, class Offset>
void Scattered(Word word, const TunedUnit& unit, uint8_t* base, Offset offset) {
  const size_t count = unit.vl;
  if (IsStore(word)) {
    const uint8_t *mask = unit.Register(0), *group = unit.Register(word.rd());
    for (size_t i = 0; i < count; ++i) {
      if (!word.masked() || mask[i / 8] >> i % 8 & 1) Store(base + offset(i), Load<T>(group + i * sizeof(T)));
    }
    return;
  }
  uint8_t* result = unit.Begin(word);
  for (size_t i = 0; i < count; ++i) Store(result + i * sizeof(T), Load<T>(base + offset(i)));
  unit.Commit(word, sizeof(T));
}

bool Strided(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const unsigned bytes = word.memory_element_bytes();
  const int64_t stride = unit.integers[word.rs2()];
  if (!IsData(word, unit, bytes) || stride % bytes != 0 || stride != static_cast<int32_t>(stride)) return false;
  const int64_t last = stride * static_cast<int64_t>(unit.vl - 1), least = std::min<int64_t>(last, 0);
  uint8_t* memory = Reach(word, unit, unit.integers[word.rs1()] + least, std::abs(last) + bytes, bytes);
  if (!memory) return false;
  WithUnsigned(bytes, [&]<class T>(T) {
    if (stride != 0 || IsStore(word))
      return Scattered<T>(word, unit, memory - least, [&](int64_t i) { return i * stride; });
    unit.Splat(unit.Begin(word), Load<T>(memory), bytes, unit.vl);
    unit.Commit(word, bytes);
  });
  return true;
}

bool Indexed(const TunedOp& op, const TunedUnit& unit) {
  const Word word = op.word;
  const unsigned bytes = unit.element_bytes, index_bytes = word.memory_element_bytes();
  if (!IsData(word, unit, bytes) || !unit.IsGroup(word.rs2(), index_bytes)) return false;
  if (!IsStore(word) && bytes != index_bytes && unit.Overlap(word.rd(), bytes, word.rs2(), index_bytes)) return false;
  return WithUnsigned(index_bytes, [&]<class Index>(Index) {
    const Index* indices = reinterpret_cast<const Index*>(unit.Register(word.rs2()));
    Index least = indices[0], greatest = indices[0], any_bits = 0;
    for (size_t i = 0; i < unit.vl; ++i) {
      least = std::min(least, indices[i]);
      greatest = std::max(greatest, indices[i]);
      any_bits |= indices[i];
    }
    const uint64_t reach = greatest - least;
    if (any_bits % bytes != 0 || reach > UINT32_MAX) return false;
    uint8_t* memory = Reach(word, unit, unit.integers[word.rs1()] + least, reach + bytes, bytes);
    if (!memory) return false;
    WithUnsigned(bytes,
                 [&]<class T>(T) { Scattered<T>(word, unit, memory, [&](size_t i) { return indices[i] - least; }); });
    return true;
  });
}

}  // namespace

TunedOp FindMemoryAccess(Word word, std::string_view mnemonic) {
  if (!word.is_vector_memory()) return {};
  if (word.addressing() == Addressing::kWholeRegisters) return {WholeRegisters, word};
  if (word.fields() != 1 || mnemonic.ends_with("ff_v")) return {};
  switch (word.addressing()) {
    case Addressing::kMask:
      return {MaskBits, word};
    case Addressing::kStrided:
      return {Strided, word};
    case Addressing::kIndexed:
      return {Indexed, word};
    default:
      return {UnitStride, word};
  }
}

}  // namespace togsim::spike
