#include "pkgs/spike_harness/cc/costing/tile_events.h"

#include <algorithm>

namespace togsim::spike {
namespace {

unsigned ElementBits(OperandShape shape, const VectorState& state) {
  const unsigned single = 8 * state.element_bytes;
  switch (shape) {
    case OperandShape::kEighth:
      return single / 8;
    case OperandShape::kQuarter:
      return single / 4;
    case OperandShape::kHalf:
      return single / 2;
    case OperandShape::kSingle:
      return single;
    case OperandShape::kDouble:
      return single * 2;
    case OperandShape::kIndices16:
      return 16;
    case OperandShape::kMask:
      return 1;
    default:
      return 0;
  }
}

}  // namespace

void TileEvents::CountArithmetic(Word word, const VectorClass& vector_class, const ResourceUsage& usage,
                                 const VectorState& state) {
  if (vector_class.pattern == AccessPattern::kWholeRegisters) {
    register_bytes += 2 * (word.rs1() + 1) * state.register_bytes;
    return;
  }
  const unsigned result = ElementBits(vector_class.result, state), left = ElementBits(vector_class.left, state);
  const unsigned right = word.form() == Form::kVector ? ElementBits(vector_class.right, state) : 0;
  register_bytes += (state.vl * (result * (vector_class.reads_result ? 2 : 1) + left + right) + 7) / 8;
  // An instruction that only moves a first element has no operation to count. One on masks counts as 8 bits wide.
  if (result == 0 && left == 0) return;
  const unsigned bits = std::max({result, left, 8u});
  vector_elements[{UnitName(usage.unit), word.is_float(), bits}] += state.vl;
  // A multiply-add and a reduction also add.
  if (vector_class.reads_result || vector_class.result == OperandShape::kFirstElement) {
    vector_elements[{UnitName(kAddUnit), word.is_float(), bits}] += state.vl;
  }
}

void TileEvents::CountMemory(Word word, const ResourceUsage& usage, const VectorState& state) {
  const Addressing addressing = word.addressing();
  const size_t element_bytes = addressing == Addressing::kIndexed ? state.element_bytes : word.memory_element_bytes();
  const bool scattered = addressing == Addressing::kStrided || addressing == Addressing::kIndexed;
  const size_t bytes = scattered ? state.vl * word.fields() * element_bytes : usage.bytes;
  scratchpad_bytes += bytes;
  register_bytes += bytes + (addressing == Addressing::kIndexed ? state.vl * word.memory_element_bytes() : 0);
  if (usage.unit == kCrossLaneUnit) {
    vector_elements[{UnitName(kCrossLaneUnit), false, 8 * element_bytes}] += bytes / element_bytes;
  }
}

void TileEvents::CountSpecial(const VectorState& state) {
  CountOperands(2, state);
  vector_elements[{UnitName(kSpecialUnit), true, 8 * state.element_bytes}] += state.vl;
}

void TileEvents::CountOperands(unsigned vectors, const VectorState& state) {
  register_bytes += vectors * state.vl * state.element_bytes;
}

}  // namespace togsim::spike
