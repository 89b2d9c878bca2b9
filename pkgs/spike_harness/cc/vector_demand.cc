#include "pkgs/spike_harness/cc/vector_demand.h"

#include <algorithm>
#include <numeric>

namespace togsim::spike {
namespace {

// The registers of the group at `first` that hold its bits [start, end): always at least one.
Registers Holding(unsigned first, size_t start, size_t end, const VectorState& state) {
  const size_t vlen = 8 * state.register_bytes, skipped = start / vlen;
  const size_t count = std::max((end + vlen - 1) / vlen, skipped + 1) - skipped;
  if (first + skipped + count > kRegisters) Fail("a register group at v%u runs past v31", first);
  return {static_cast<unsigned>(kVectors + first + skipped), static_cast<unsigned>(count)};
}

Registers Operand(unsigned first, Shape shape, const VectorState& state) {
  const size_t single = 8 * state.element_bytes * state.vl;
  const auto of = [&](size_t bits) { return Holding(first, 0, bits, state); };
  switch (shape) {
    case Shape::kEighth:
      return of(single / 8);
    case Shape::kQuarter:
      return of(single / 4);
    case Shape::kHalf:
      return of(single / 2);
    case Shape::kSingle:
      return of(single);
    case Shape::kDouble:
      return of(single * 2);
    case Shape::kIndices16:
      return of(16 * state.vl);
    case Shape::kMask:
    case Shape::kFirstElement:
      return of(1);
    default:
      return {};
  }
}

void Read(Demand& demand, Registers registers) { demand.Read(registers.first, registers.count); }

void RequireVtype(const VectorState& state) {
  if (!state.ordinary) Fail("a vector instruction runs without a legal vtype");
}

}  // namespace

VectorModel::VectorModel(const Settings& settings)
    : lanes_(settings["lanes"]),
      div_cycles_per_register_(settings["vpu_div_cycles_per_register"]),
      // In the order of `Unit`.
      latency_{1,
               settings["vpu_add_latency_cycles"],
               settings["vpu_mul_latency_cycles"],
               settings["vpu_div_latency_cycles"],
               settings["vpu_convert_latency_cycles"],
               settings["vpu_memory_latency_cycles"],
               settings["vpu_cross_lane_latency_cycles"],
               settings["vpu_special_latency_cycles"]} {}

Demand VectorModel::On(unsigned unit, int64_t occupancy) const {
  Demand demand;
  demand.unit = unit;
  demand.occupancy = std::max<int64_t>(occupancy, 1) * (unit == kDivUnit ? div_cycles_per_register_ : 1);
  demand.latency = unit < kArrayPorts ? latency_[unit] : 1;
  return demand;
}

// The network between the lanes carries one row a cycle.
Demand VectorModel::CrossLane(size_t elements, int64_t cycles_per_row) const {
  Demand demand = On(kCrossLaneUnit, Rows(elements) * cycles_per_row);
  demand.chained = false;
  return demand;
}

Demand VectorModel::Arithmetic(Word word, const VectorClass& of, const VectorState& state,
                               const uint64_t* integers) const {
  if (of.motion == Motion::kWholeRegisters) {
    const size_t bits = (word.rs1() + 1) * 8 * state.register_bytes;
    Demand demand = On(of.unit, word.rs1() + 1);
    demand.result = Holding(word.rd(), 0, bits, state);
    Read(demand, Holding(word.rs2(), 0, bits, state));
    return demand;
  }
  RequireVtype(state);
  Registers result = Operand(word.rd(), of.result, state), left = Operand(word.rs2(), of.left, state);
  const Registers right = word.form() == Form::kVector ? Operand(word.rs1(), of.right, state) : Registers{};
  const int64_t widest = std::max({result.count, left.count, right.count});
  Demand demand = of.unit == kCrossLaneUnit ? CrossLane(state.vl) : On(of.unit, widest);

  const size_t sew = 8 * state.element_bytes;
  if (of.motion == Motion::kSlideUp || of.motion == Motion::kSlideDown) {
    const uint64_t offset = word.form() == Form::kImmediate ? word.rs1() : integers[word.rs1()];
    if (offset % lanes_ == 0) demand = On(kAddUnit, widest);
    if (of.motion == Motion::kSlideDown && offset < state.vlmax) {
      left = Holding(word.rs2(), offset * sew, std::min(offset + state.vl, state.vlmax) * sew, state);
    } else if (of.motion == Motion::kSlideUp && offset < state.vl) {
      left = Holding(word.rs2(), 0, (state.vl - offset) * sew, state);
      result = Holding(word.rd(), offset * sew, state.vl * sew, state);
    }
  } else if (of.motion == Motion::kGather) {
    left = Holding(word.rs2(), 0, state.vlmax * sew, state);
  } else if (of.motion == Motion::kOrderedSum) {
    demand.occupancy = std::max<int64_t>(state.vl, 1) * latency_[kAddUnit];
  }

  demand.result =
      of.result == Shape::kScalar ? Registers{(word.is_float() ? kFloats : kIntegers) + word.rd(), 1} : result;
  demand.Read(kVectorConfig);
  Read(demand, left);
  Read(demand, right);
  if (of.reads_result) Read(demand, result);
  if (word.form() == Form::kInteger) demand.Read(kIntegers + word.rs1());
  if (word.form() == Form::kFloat) demand.Read(kFloats + word.rs1());
  if (word.masked()) demand.Read(kVectors);
  return demand;
}

Demand VectorModel::Memory(Word word, const VectorState& state, const uint64_t* integers) const {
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
  const Registers data = Holding(word.rd(), 0, 8 * (earlier_fields + bytes), state);

  Demand demand;
  if (addressing == Addressing::kStrided) {
    // Elements that share a bank take turns. A stride of zero reads one element for all.
    const uint64_t stride = integers[word.rs2()] / element_bytes;
    const uint64_t turns = stride == 0 ? 1 : std::min<uint64_t>(std::gcd<uint64_t>(stride, lanes_), state.vl);
    demand = CrossLane(state.vl, turns * fields);
    demand.Read(kIntegers + word.rs2());
  } else if (addressing == Addressing::kIndexed) {
    demand = CrossLane(state.vl, fields);
    Read(demand, Holding(word.rs2(), 0, 8 * word.memory_element_bytes() * state.vl, state));
  } else {
    demand = fields > 1 ? CrossLane(state.vl, fields) : On(kMemoryUnit, data.count);
    demand.bytes = bytes * fields;
  }
  if (demand.unit == kCrossLaneUnit) demand.latency += latency_[kMemoryUnit];

  demand.address = integers[word.rs1()];
  if (addressing == Addressing::kStrided && state.vl > 0) {
    const int64_t last = integers[word.rs2()] * (state.vl - 1);
    demand.address += std::min<int64_t>(last, 0);
    demand.bytes = std::abs(last) + element_bytes * fields;
  }
  demand.stores = word.opcode() == kStoreFloat;
  if (demand.stores) {
    Read(demand, data);
  } else {
    demand.result = data;
  }
  demand.Read(kIntegers + word.rs1());
  if (!whole) demand.Read(kVectorConfig);
  if (word.masked()) demand.Read(kVectors);
  return demand;
}

Demand VectorModel::Stream(unsigned unit, std::optional<unsigned> result, std::optional<unsigned> source,
                           const VectorState& state) const {
  RequireVtype(state);
  Demand demand = On(unit, Operand(0, Shape::kSingle, state).count);
  if (result) demand.result = Operand(*result, Shape::kSingle, state);
  if (source) Read(demand, Operand(*source, Shape::kSingle, state));
  demand.Read(kVectorConfig);
  return demand;
}

Demand VectorModel::Added(unsigned unit, const AddedInstruction& added, Word word, const VectorState& state) const {
  Demand demand = Stream(unit, word.rd(), {}, state);
  demand.occupancy *= added.cycles_per_register;
  demand.latency = added.latency_cycles;
  for (unsigned i = 0; i < added.sources; ++i) {
    Read(demand, Operand(AddedInstruction::SourcesOf(word)[i], Shape::kSingle, state));
  }
  return demand;
}

}  // namespace togsim::spike
