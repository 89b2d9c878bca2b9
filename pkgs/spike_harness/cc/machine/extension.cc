#include "pkgs/spike_harness/cc/machine/extension.h"

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/common/fault.h"
#include "pkgs/spike_harness/cc/special_functions/special_functions.h"

namespace togsim::spike {
namespace {

// Tensors in the scratchpad have addresses from 2^56 on, and a masked position may lie a little before its tensor.
constexpr int64_t kOnChipFrom = int64_t{1} << 55;

template <void (NpuExtension::*kMethod)(uint32_t)>
reg_t Handle(processor_t* processor, insn_t instruction, reg_t pc) {
  (static_cast<NpuExtension*>(processor->get_extension())->*kMethod)(instruction.bits());
  return pc + 4;
}

template <class Instruction, void (NpuExtension::*kMethod)(uint32_t)>
insn_desc_t Entry() {
  constexpr insn_func_t kOurs = Handle<kMethod>, kNone = ::illegal_instruction;
  return {Instruction::kMatch, Instruction::kMask, kNone, kOurs, kNone, kNone, kNone, kOurs, kNone, kNone};
}

void RequireGroup(const VectorState& state, unsigned group) {
  if (!state.legal_config) Fail("an NPU instruction needs a legal vtype and a vstart of zero");
  if (!state.IsGroup(group, state.element_bytes)) Fail("v%u does not start a register group at this LMUL", group);
}

}  // namespace

NpuExtension::NpuExtension(const ArrayConfig& array, int64_t array_count, Hart& hart, SimdLevel simd_level)
    : hart_(hart), simd_level_(simd_level), lanes_(array.lanes) {
  for (int64_t i = 0; i < array_count; ++i) arrays_.emplace_back(array, simd_level);
  hart.processor().register_extension(this);
  hart.processor().build_opcode_map();
}

std::vector<insn_desc_t> NpuExtension::get_instructions(const processor_t&) {
  using Self = NpuExtension;
  return {
      Entry<isa::ConfigDesc, &Self::Configure>(),
      Entry<isa::Mvin, &Self::Move<isa::Mvin>>(),
      Entry<isa::Mvin2, &Self::Move<isa::Mvin2>>(),
      Entry<isa::Mvin3, &Self::Move<isa::Mvin3>>(),
      Entry<isa::Mvout, &Self::Move<isa::Mvout>>(),
      Entry<isa::ConfigArray, &Self::SetFormat>(),
      Entry<isa::WeightSidePush, &Self::PushWeightSide>(),
      Entry<isa::InputSidePush, &Self::PushInputSide>(),
      Entry<isa::WeightPush, &Self::PushWeights>(),
      Entry<isa::InputPush, &Self::PushInputs>(),
      Entry<isa::Compute, &Self::Compute>(),
      Entry<isa::Pop, &Self::Pop>(),
      Entry<isa::Erf, &Self::Special>(),
      Entry<isa::Tanh, &Self::Special>(),
      Entry<isa::Sin, &Self::Special>(),
      Entry<isa::Exp, &Self::Special>(),
  };
}

void NpuExtension::BeginKernel(std::span<const Region> dram, bool record_offsets) {
  dram_.assign(dram.begin(), dram.end());
  record_offsets_ = record_offsets;
  offsets_.clear();
  descriptor_address_.reset();
  format_ = {};
  for (SystolicArray& array : arrays_) array.Reset();
}

void NpuExtension::EndKernel() const {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (const size_t rows = arrays_[i].unpopped_rows())
      Fail("it returns with %zu result rows left in array %zu", rows, i);
  }
}

void NpuExtension::Configure(uint32_t word) {
  descriptor_address_ = hart_.state().XPR[isa::ConfigDesc::descriptor(word)];
}

template <class Instruction>
void NpuExtension::Move(uint32_t word) {
  if (!descriptor_address_) Fail("a transfer comes before any config_desc");
  const uint8_t* bytes = hart_.memory().Find(*descriptor_address_, sizeof(isa::Descriptor), false);
  if (!bytes) Fail("the descriptor at %#lx lies outside the kernel's image and scratchpad", *descriptor_address_);
  const auto& x = hart_.state().XPR;
  const Transfer transfer{.descriptor = Load<isa::Descriptor>(bytes),
                          .channel = Instruction::kChannel,
                          .dram_address = x[Instruction::dram(word)],
                          .spad_address = x[Instruction::spad(word)],
                          .lanes = static_cast<int64_t>(lanes_)};
  const int64_t moved =
      RunTransfer(transfer, hart_.memory().scratchpad(), dram_, simd_level_, record_offsets_ ? &offsets_ : nullptr);
  if (static_cast<int64_t>(transfer.dram_address) < kOnChipFrom) dram_bytes_ += moved;
}

SystolicArray& NpuExtension::Array(unsigned number) {
  if (number >= arrays_.size()) Fail("it names array %u, and the target has %zu", number, arrays_.size());
  return arrays_[number];
}

Rows NpuExtension::RowsOf(unsigned group, unsigned immediate, bool results) const {
  const VectorState state = VectorStateOf(hart_.processor());
  RequireGroup(state, group);
  const auto type = static_cast<isa::ArrayType>(isa::ArrayImmediate::element(immediate));
  const unsigned bytes = results ? sizeof(float) : ElementBytes(type);
  if (state.element_bytes != bytes) Fail("this push or pop needs SEW %u, not %u", 8 * bytes, 8 * state.element_bytes);
  if (state.vl % lanes_ != 0) Fail("a push or pop carries whole rows of %zu lanes, and vl is %zu", lanes_, state.vl);
  return {state.Register(group), state.vl / lanes_, type};
}

Rows NpuExtension::SideRowsOf(unsigned group) const {
  return RowsOf(group, static_cast<unsigned>(isa::ArrayType::kI8), false);
}

void NpuExtension::SetFormat(uint32_t word) { format_ = RowFormat::Of(word); }

void NpuExtension::PushWeightSide(uint32_t word) {
  const unsigned immediate = isa::WeightSidePush::immediate(word);
  Array(isa::WeightSidePush::array(word))
      .PushWeightSide(SideRowsOf(isa::WeightSidePush::source(word)), isa::ArrayImmediate::slot(immediate),
                      isa::ArrayImmediate::first(immediate));
}

void NpuExtension::PushInputSide(uint32_t word) {
  Array(isa::InputSidePush::array(word)).PushInputSide(SideRowsOf(isa::InputSidePush::source(word)));
}

void NpuExtension::PushWeights(uint32_t word) {
  const unsigned immediate = isa::WeightPush::immediate(word);
  Array(isa::WeightPush::array(word))
      .PushWeights(RowsOf(isa::WeightPush::source(word), immediate, false), isa::ArrayImmediate::slot(immediate),
                   isa::ArrayImmediate::first(immediate), format_);
}

void NpuExtension::PushInputs(uint32_t word) {
  const unsigned immediate = isa::InputPush::immediate(word);
  Array(isa::InputPush::array(word))
      .PushInputs(RowsOf(isa::InputPush::source(word), immediate, false), isa::ArrayImmediate::slot(immediate),
                  format_);
}

void NpuExtension::Compute(uint32_t word) { Array(isa::Compute::array(word)).Compute(); }

void NpuExtension::Pop(uint32_t word) {
  Array(isa::Pop::array(word)).Pop(RowsOf(isa::Pop::result(word), isa::Pop::immediate(word), true));
}

// The four families have their operands in the same fields.
void NpuExtension::Special(uint32_t word) {
  const VectorState state = VectorStateOf(hart_.processor());
  const unsigned result = isa::Exp::result(word), source = isa::Exp::source(word);
  RequireGroup(state, result);
  RequireGroup(state, source);
  ApplySpecialFunction(word, state.element_bytes, state.Register(result), state.Register(source), state.vl,
                       simd_level_);
}

}  // namespace togsim::spike
