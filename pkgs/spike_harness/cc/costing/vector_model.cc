#include "pkgs/spike_harness/cc/costing/vector_model.h"

#include <algorithm>
#include <numeric>

namespace togsim::spike {
namespace {

// The registers of the group at `first` that hold its bits [start, end): always at least one.
Registers RegistersHolding(unsigned first, size_t start, size_t end, const VectorState& state) {
  const size_t vlen = 8 * state.register_bytes, skipped = start / vlen;
  const size_t count = std::max((end + vlen - 1) / vlen, skipped + 1) - skipped;
  if (first + skipped + count > kRegisters) Fail("a register group at v%u runs past v31", first);
  return {static_cast<unsigned>(kVectors + first + skipped), static_cast<unsigned>(count)};
}

Registers Operand(unsigned first, OperandShape shape, const VectorState& state) {
  const size_t single = 8 * state.element_bytes * state.vl;
  const auto vector_class = [&](size_t bits) { return RegistersHolding(first, 0, bits, state); };
  switch (shape) {
    case OperandShape::kEighth:
      return vector_class(single / 8);
    case OperandShape::kQuarter:
      return vector_class(single / 4);
    case OperandShape::kHalf:
      return vector_class(single / 2);
    case OperandShape::kSingle:
      return vector_class(single);
    case OperandShape::kDouble:
      return vector_class(single * 2);
    case OperandShape::kIndices16:
      return vector_class(16 * state.vl);
    case OperandShape::kMask:
    case OperandShape::kFirstElement:
      return vector_class(1);
    default:
      return {};
  }
}

void Read(ResourceUsage& usage, Registers registers) { usage.Read(registers.first, registers.count); }

void RequireVtype(const VectorState& state) {
  if (!state.legal_config) Fail("a vector instruction runs without a legal vtype");
}

}  // namespace

VectorModel::VectorModel(const VectorConfig& config)
    : lanes_(config.lanes), div_cycles_per_register_(config.div_cycles_per_register), latency_(config.latency_cycles) {}

ResourceUsage VectorModel::UsageOnUnit(unsigned unit, int64_t occupancy) const {
  ResourceUsage usage;
  usage.unit = unit;
  usage.occupancy = std::max<int64_t>(occupancy, 1) * (unit == kDivUnit ? div_cycles_per_register_ : 1);
  usage.latency = unit < kArrayPorts ? latency_[unit] : 1;
  return usage;
}

// The network between the lanes carries one row a cycle.
ResourceUsage VectorModel::CrossLane(size_t elements, int64_t cycles_per_row) const {
  ResourceUsage usage = UsageOnUnit(kCrossLaneUnit, Rows(elements) * cycles_per_row);
  usage.chained = false;
  return usage;
}

ResourceUsage VectorModel::Arithmetic(Word word, const VectorClass& vector_class, const VectorState& state,
                                      const uint64_t* integers) const {
  if (vector_class.pattern == AccessPattern::kWholeRegisters) {
    const size_t bits = (word.rs1() + 1) * 8 * state.register_bytes;
    ResourceUsage usage = UsageOnUnit(vector_class.unit, word.rs1() + 1);
    usage.result = RegistersHolding(word.rd(), 0, bits, state);
    Read(usage, RegistersHolding(word.rs2(), 0, bits, state));
    return usage;
  }
  RequireVtype(state);
  Registers result = Operand(word.rd(), vector_class.result, state),
            left = Operand(word.rs2(), vector_class.left, state);
  const Registers right = word.form() == Form::kVector ? Operand(word.rs1(), vector_class.right, state) : Registers{};
  const int64_t widest = std::max({result.count, left.count, right.count});
  ResourceUsage usage =
      vector_class.unit == kCrossLaneUnit ? CrossLane(state.vl) : UsageOnUnit(vector_class.unit, widest);

  const size_t sew = 8 * state.element_bytes;
  if (vector_class.pattern == AccessPattern::kSlideUp || vector_class.pattern == AccessPattern::kSlideDown) {
    const uint64_t offset = word.form() == Form::kImmediate ? word.rs1() : integers[word.rs1()];
    if (offset % lanes_ == 0) usage = UsageOnUnit(kAddUnit, widest);
    if (vector_class.pattern == AccessPattern::kSlideDown && offset < state.vlmax) {
      left = RegistersHolding(word.rs2(), offset * sew, std::min(offset + state.vl, state.vlmax) * sew, state);
    } else if (vector_class.pattern == AccessPattern::kSlideUp && offset < state.vl) {
      left = RegistersHolding(word.rs2(), 0, (state.vl - offset) * sew, state);
      result = RegistersHolding(word.rd(), offset * sew, state.vl * sew, state);
    }
  } else if (vector_class.pattern == AccessPattern::kGather) {
    left = RegistersHolding(word.rs2(), 0, state.vlmax * sew, state);
  } else if (vector_class.pattern == AccessPattern::kOrderedSum) {
    usage.occupancy = std::max<int64_t>(state.vl, 1) * latency_[kAddUnit];
  }

  usage.result = vector_class.result == OperandShape::kScalar
                     ? Registers{(word.is_float() ? kFloats : kIntegers) + word.rd(), 1}
                     : result;
  usage.Read(kVectorConfig);
  Read(usage, left);
  Read(usage, right);
  if (vector_class.reads_result) Read(usage, result);
  if (word.form() == Form::kInteger) usage.Read(kIntegers + word.rs1());
  if (word.form() == Form::kFloat) usage.Read(kFloats + word.rs1());
  if (word.masked()) usage.Read(kVectors);
  return usage;
}

ResourceUsage VectorModel::Memory(Word word, const VectorState& state, const uint64_t* integers) const {
  const Addressing addressing = word.addressing();
  const bool whole = addressing == Addressing::kWholeRegisters;
  if (!whole) RequireVtype(state);
  const size_t element_bytes = addressing == Addressing::kIndexed ? state.element_bytes : word.memory_element_bytes();
  const size_t fields = whole ? 1 : word.fields();
  const size_t bytes = whole                             ? word.fields() * state.register_bytes
                       : addressing == Addressing::kMask ? (state.vl + 7) / 8
                                                         : state.vl * element_bytes;
  // Each field of a segment has a group of its own.
  const size_t earlier_fields = (fields - 1) * std::max(state.GroupSize(element_bytes), 1u) * state.register_bytes;
  const Registers data = RegistersHolding(word.rd(), 0, 8 * (earlier_fields + bytes), state);

  ResourceUsage usage;
  if (addressing == Addressing::kStrided) {
    // Elements that share a bank take turns. A stride of zero reads one element for all.
    const uint64_t stride = integers[word.rs2()] / element_bytes;
    const uint64_t turns = stride == 0 ? 1 : std::min<uint64_t>(std::gcd<uint64_t>(stride, lanes_), state.vl);
    usage = CrossLane(state.vl, turns * fields);
    usage.Read(kIntegers + word.rs2());
  } else if (addressing == Addressing::kIndexed) {
    usage = CrossLane(state.vl, fields);
    Read(usage, RegistersHolding(word.rs2(), 0, 8 * word.memory_element_bytes() * state.vl, state));
  } else {
    usage = fields > 1 ? CrossLane(state.vl, fields) : UsageOnUnit(kMemoryUnit, data.count);
    usage.bytes = bytes * fields;
  }
  if (usage.unit == kCrossLaneUnit) usage.latency += latency_[kMemoryUnit];

  usage.address = integers[word.rs1()];
  if (addressing == Addressing::kStrided && state.vl > 0) {
    const int64_t last = integers[word.rs2()] * (state.vl - 1);
    usage.address += std::min<int64_t>(last, 0);
    usage.bytes = std::abs(last) + element_bytes * fields;
  }
  usage.stores = word.opcode() == kStoreFloat;
  if (usage.stores) {
    Read(usage, data);
  } else {
    usage.result = data;
  }
  usage.Read(kIntegers + word.rs1());
  if (!whole) usage.Read(kVectorConfig);
  if (word.masked()) usage.Read(kVectors);
  return usage;
}

ResourceUsage VectorModel::Stream(unsigned unit, std::optional<unsigned> result, std::optional<unsigned> source,
                                  const VectorState& state) const {
  RequireVtype(state);
  ResourceUsage usage = UsageOnUnit(unit, Operand(0, OperandShape::kSingle, state).count);
  if (result) usage.result = Operand(*result, OperandShape::kSingle, state);
  if (source) Read(usage, Operand(*source, OperandShape::kSingle, state));
  usage.Read(kVectorConfig);
  return usage;
}

ResourceUsage VectorModel::Added(unsigned unit, const AddedInstruction& added, Word word,
                                 const VectorState& state) const {
  ResourceUsage usage = Stream(unit, word.rd(), {}, state);
  usage.occupancy *= added.cycles_per_register;
  usage.latency = added.latency_cycles;
  for (unsigned i = 0; i < added.sources; ++i) {
    Read(usage, Operand(AddedInstruction::SourcesOf(word)[i], OperandShape::kSingle, state));
  }
  return usage;
}

}  // namespace togsim::spike
