// Fast handlers for vector loads and stores. One that could fault is declined, so that Spike finds the element at
// fault.
#include <algorithm>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/vector/handlers.h"

namespace togsim::spike {
namespace {

bool IsStore(Word word) { return word.opcode() == kStoreFloat; }

uint8_t* HostAddress(Word word, const HandlerContext& context, uint64_t address, uint64_t bytes, unsigned alignment) {
  return (address & (alignment - 1)) == 0 ? context.memory->Find(address, bytes, IsStore(word)) : nullptr;
}

bool IsDataGroup(Word word, const HandlerContext& context, unsigned bytes) {
  return IsStore(word) ? context.IsGroup(word.rd(), bytes) : context.IsDestination(word, bytes);
}

bool Contiguous(Word word, const HandlerContext& context, size_t bytes, unsigned element_bytes) {
  uint8_t *memory = HostAddress(word, context, context.integers[word.rs1()], bytes, element_bytes),
          *group = context.Register(word.rd());
  if (!memory) return false;
  uint8_t *to = IsStore(word) ? memory : group, *from = IsStore(word) ? group : memory;
  if (word.masked()) {
    context.Select(to, from, to, element_bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
  return true;
}

bool UnitStride(const FastOp& op, const HandlerContext& context) {
  const unsigned bytes = op.word.memory_element_bytes();
  return IsDataGroup(op.word, context, bytes) && Contiguous(op.word, context, context.vl * bytes, bytes);
}

bool WholeRegisters(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  return word.rd() % word.fields() == 0 &&
         Contiguous(word, context, word.fields() * context.register_bytes, word.memory_element_bytes());
}

bool MaskBits(const FastOp& op, const HandlerContext& context) {
  return Contiguous(op.word, context, (context.vl + 7) / 8, 1);
}

// Moves element i to or from `base + offset(i)`, in order.
template <class T, class Offset>
void MoveEachElement(Word word, const HandlerContext& context, uint8_t* base, Offset offset) {
  const size_t count = context.vl;
  if (IsStore(word)) {
    const uint8_t *mask = context.Register(0), *group = context.Register(word.rd());
    for (size_t i = 0; i < count; ++i) {
      if (!word.masked() || mask[i / 8] >> i % 8 & 1) Store(base + offset(i), Load<T>(group + i * sizeof(T)));
    }
    return;
  }
  uint8_t* result = context.Begin(word);
  for (size_t i = 0; i < count; ++i) Store(result + i * sizeof(T), Load<T>(base + offset(i)));
  context.Commit(word, sizeof(T));
}

bool Strided(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const unsigned bytes = word.memory_element_bytes();
  const int64_t stride = context.integers[word.rs2()];
  if (!IsDataGroup(word, context, bytes) || stride % bytes != 0 || stride != static_cast<int32_t>(stride)) return false;
  const int64_t last = stride * static_cast<int64_t>(context.vl - 1), least = std::min<int64_t>(last, 0);
  uint8_t* memory = HostAddress(word, context, context.integers[word.rs1()] + least, std::abs(last) + bytes, bytes);
  if (!memory) return false;
  WithUnsigned(bytes, [&]<class T>(T) {
    if (stride != 0 || IsStore(word))
      return MoveEachElement<T>(word, context, memory - least, [&](int64_t i) { return i * stride; });
    context.Splat(context.Begin(word), Load<T>(memory), bytes, context.vl);
    context.Commit(word, bytes);
  });
  return true;
}

bool Indexed(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const unsigned bytes = context.element_bytes, index_bytes = word.memory_element_bytes();
  if (!IsDataGroup(word, context, bytes) || !context.IsGroup(word.rs2(), index_bytes)) return false;
  if (!IsStore(word) && bytes != index_bytes && context.Overlap(word.rd(), bytes, word.rs2(), index_bytes))
    return false;
  return WithUnsigned(index_bytes, [&]<class Index>(Index) {
    const Index* indices = reinterpret_cast<const Index*>(context.Register(word.rs2()));
    Index least = indices[0], greatest = indices[0], any_bits = 0;
    for (size_t i = 0; i < context.vl; ++i) {
      least = std::min(least, indices[i]);
      greatest = std::max(greatest, indices[i]);
      any_bits |= indices[i];
    }
    const uint64_t reach = greatest - least;
    if (any_bits % bytes != 0 || reach > UINT32_MAX) return false;
    uint8_t* memory = HostAddress(word, context, context.integers[word.rs1()] + least, reach + bytes, bytes);
    if (!memory) return false;
    WithUnsigned(bytes, [&]<class T>(T) {
      MoveEachElement<T>(word, context, memory, [&](size_t i) { return indices[i] - least; });
    });
    return true;
  });
}

}  // namespace

FastOp FindMemoryAccess(Word word, std::string_view mnemonic) {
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
