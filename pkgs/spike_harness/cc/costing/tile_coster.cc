#include "pkgs/spike_harness/cc/costing/tile_coster.h"

#include <algorithm>
#include <utility>

#include "pkgs/spike_harness/cc/special_functions/special_functions.h"

namespace togsim::spike {
namespace {

// The limit takes some seconds of host time, and is 100 times the length of a tile that fills the scratchpad.
constexpr int64_t kMaxInstructions = 100'000'000;
constexpr unsigned kReturnRegister = 1;
// The port of the traffic that stands for a `compute`.
constexpr int64_t kDrain = kPorts;

template <class Instruction>
bool Is(Word word) {
  return (word.bits & Instruction::kMask) == Instruction::kMatch;
}

}  // namespace

TileCoster::TileCoster(const CostConfig& config)
    : config_(config),
      hart_(config.hart),
      scalar_model_(config.scalar),
      vector_model_(config.vector),
      added_(config.added) {}

void TileCoster::FailUnknownInstruction(Word word) const {
  Fail("the pipeline model has no cost for instruction %#010x (%s)", word.bits, hart_.Disassemble(word).c_str());
}

TileCoster::DecodedInstruction TileCoster::Decode() {
  const FetchedInstruction fetched = hart_.Fetch(pc_);
  const Word word = fetched.word;
  if (IsSpecialFunction(word.bits)) return {Kind::kSpecial, fetched};
  if (added_.Find(word)) return {Kind::kAdded, fetched};
  if (Is<isa::WeightPush>(word)) return {Kind::kWeightPush, fetched};
  if (Is<isa::InputPush>(word)) return {Kind::kInputPush, fetched};
  if (Is<isa::Pop>(word)) return {Kind::kPop, fetched};
  if (Is<isa::Compute>(word)) return {Kind::kCompute, fetched};
  if (Is<isa::ConfigArray>(word)) return {Kind::kSetFormat, fetched};
  if (Is<isa::WeightSidePush>(word)) return {Kind::kWeightSidePush, fetched};
  if (Is<isa::InputSidePush>(word)) return {Kind::kInputSidePush, fetched};
  if (Is<isa::ConfigDesc>(word)) return {Kind::kConfigure, fetched};
  if (Is<isa::Mvin>(word) || Is<isa::Mvin2>(word) || Is<isa::Mvin3>(word) || Is<isa::Mvout>(word)) {
    return {Kind::kTransfer, fetched};
  }
  if (!word.is_vector_arithmetic() && !word.is_vector_memory()) return {Kind::kScalar, fetched};

  const std::string_view mnemonic = VectorMnemonic(word);
  if (mnemonic.empty()) FailUnknownInstruction(word);
  if (word.is_vector_memory()) return {Kind::kMemory, fetched};
  const std::optional<VectorClass> vector_class = Classify(mnemonic);
  if (!vector_class) FailUnknownInstruction(word);
  return {Kind::kArithmetic, fetched, *vector_class, mnemonic == "vfirst_m" ? UINT64_MAX : 0};
}

void TileCoster::RunScalar(const DecodedInstruction& decoded, Pipeline& pipeline) {
  const Word word = decoded.fetched.word;
  const std::optional<ResourceUsage> usage = scalar_model_.UsageOf(word, hart_.state().XPR[word.rs1()]);
  if (!usage) FailUnknownInstruction(word);
  pipeline.Issue(*usage);
  const uint64_t next = hart_.Execute(decoded.fetched, pc_);
  if (next != pc_ + 4) pipeline.TakeBranch();
  pc_ = next;
}

unsigned TileCoster::PortUnit(Port port, unsigned array) const {
  if (array >= open_runs_.size()) Fail("it names array %u, and the target has %zu", array, open_runs_.size());
  return kArrayPorts + kPorts * array + port;
}

void TileCoster::TimeSidePush(Port port, unsigned array, unsigned group, Pipeline& pipeline) {
  const VectorState state = VectorStateOf(hart_.processor());
  pipeline.Issue(vector_model_.Stream(PortUnit(port, array), {}, group, state));
  events_.CountOperands(1, state);
  if (port == kWeights) events_.weight_bytes += state.vl;
}

void TileCoster::TimeDrain(unsigned array, Pipeline& pipeline) {
  PortUnit(kInputs, array);
  const int64_t cycle = pipeline.Issue({});
  open_runs_[array] = {};
  traffic_.push_back({kDrain, array, 0, 1, cycle, cycle});
}

void TileCoster::TimePort(Port port, unsigned array, unsigned group, unsigned immediate, Pipeline& pipeline) {
  const VectorState state = VectorStateOf(hart_.processor());
  const unsigned unit = PortUnit(port, array);
  const ResourceUsage usage =
      port == kResults ? vector_model_.Stream(unit, group, {}, state) : vector_model_.Stream(unit, {}, group, state);
  const int64_t cycle = pipeline.Issue(usage), slot = port == kResults ? 0 : isa::ArrayImmediate::slot(immediate);

  events_.CountOperands(1, state);
  if (port == kWeights) events_.weight_bytes += state.vl * state.element_bytes;

  auto& open = open_runs_[array];
  const auto is_open = [&](Port which) { return open[which] && traffic_[*open[which]].slot == slot; };
  if (port == kWeights) {
    if (isa::ArrayImmediate::first(immediate)) open[kWeights].reset();
    // Later inputs meet other weights, so they cannot join the earlier ones.
    if (is_open(kInputs)) open[kInputs].reset();
  } else if (port == kInputs) {
    if (is_open(kWeights)) open[kWeights].reset();
    // A run of pops never takes rows from a run of inputs that starts after it.
    if (!is_open(kInputs)) open[kResults].reset();
  }
  const int64_t element = isa::ArrayImmediate::element(immediate);
  if (!is_open(port) || traffic_[*open[port]].element != element || traffic_[*open[port]].format != format_) {
    open[port] = traffic_.size();
    traffic_.push_back({port, array, slot, 0, cycle, 0, element, format_});
  }
  ArrayTraffic& run = traffic_[*open[port]];
  run.rows += vector_model_.Rows(state.vl);
  run.last_cycle = cycle + usage.occupancy - 1;
}

void TileCoster::TimeVector(const DecodedInstruction& decoded, Pipeline& pipeline) {
  const Word word = decoded.fetched.word;
  const uint32_t bits = word.bits;
  const VectorState state = VectorStateOf(hart_.processor());
  state_t& scalars = hart_.state();
  switch (decoded.kind) {
    case Kind::kArithmetic: {
      const ResourceUsage usage = vector_model_.Arithmetic(word, decoded.vector_class, state, &scalars.XPR[0]);
      pipeline.Issue(usage);
      events_.CountArithmetic(word, decoded.vector_class, usage, state);
      if (decoded.vector_class.result != OperandShape::kScalar) break;
      if (!word.is_float()) {
        scalars.XPR.write(word.rd(), decoded.scalar_result);
      } else {
        const uint64_t boxed_zero = state.element_bytes == 8 ? 0 : UINT64_MAX << 8 * state.element_bytes;
        scalars.FPR.write(word.rd(), {{boxed_zero, UINT64_MAX}});
      }
      break;
    }
    case Kind::kMemory: {
      const ResourceUsage usage = vector_model_.Memory(word, state, &scalars.XPR[0]);
      pipeline.Issue(usage);
      events_.CountMemory(word, usage, state);
      break;
    }
    case Kind::kSpecial:
      pipeline.Issue(vector_model_.Stream(kSpecialUnit, isa::Exp::result(bits), isa::Exp::source(bits), state));
      events_.CountSpecial(state);
      break;
    case Kind::kAdded: {
      const unsigned number = *added_.Find(word), unit = kArrayPorts + kPorts * open_runs_.size() + number;
      pipeline.Issue(vector_model_.Added(unit, added_[number], word, state));
      events_.CountOperands(added_[number].sources + 1, state);
      events_.added_elements[number] += state.vl;
      break;
    }
    case Kind::kWeightPush:
      TimePort(kWeights, isa::WeightPush::array(bits), isa::WeightPush::source(bits), isa::WeightPush::immediate(bits),
               pipeline);
      break;
    case Kind::kInputPush:
      TimePort(kInputs, isa::InputPush::array(bits), isa::InputPush::source(bits), isa::InputPush::immediate(bits),
               pipeline);
      break;
    case Kind::kPop:
      TimePort(kResults, isa::Pop::array(bits), isa::Pop::result(bits), isa::Pop::immediate(bits), pipeline);
      break;
    case Kind::kWeightSidePush:
      TimeSidePush(kWeights, isa::WeightSidePush::array(bits), isa::WeightSidePush::source(bits), pipeline);
      break;
    case Kind::kInputSidePush:
      TimeSidePush(kInputs, isa::InputSidePush::array(bits), isa::InputSidePush::source(bits), pipeline);
      break;
    case Kind::kCompute:
      TimeDrain(isa::Compute::array(bits), pipeline);
      break;
    case Kind::kSetFormat:
      format_ = bits;
      pipeline.Issue({});
      break;
    default:
      FailUnknownInstruction(word);
  }
  pc_ += 4;
}

void TileCoster::Start(const Image& image, uint64_t entry, std::span<const uint64_t> arguments) {
  // Scalar loads see zeros, and so do the arguments that a tile finds above its stack pointer.
  pc_ = kReturnAddress;
  hart_.Load(image);
  hart_.memory().ZeroScratchpad();
  decoded_.assign(hart_.instruction_count(), {});
  hart_.PrepareCall(arguments, 0);
  traffic_.clear();
  format_ = 0;
  events_ = {};
  open_runs_.assign(config_.pipeline.array_count, {});
  pc_ = entry;
}

const TileCoster::DecodedInstruction& TileCoster::Next() {
  DecodedInstruction& decoded = decoded_[hart_.InstructionIndex(pc_)];
  if (decoded.kind == Kind::kUndecoded) decoded = Decode();
  return decoded;
}

TileCost TileCoster::Cost(const Image& image, uint64_t entry) {
  Start(image, entry, {});
  Pipeline pipeline(config_.pipeline, config_.added.size());
  for (int64_t count = 0; pc_ != kReturnAddress; ++count) {
    if (count == kMaxInstructions) Fail("it has not returned after %ld instructions", count);
    const DecodedInstruction& decoded = Next();
    ++events_.instructions;
    if (decoded.kind == Kind::kScalar) {
      RunScalar(decoded, pipeline);
    } else {
      TimeVector(decoded, pipeline);
    }
  }
  return {pipeline.end(), traffic_, events_, pipeline.CyclesByCause()};
}

std::vector<int64_t> TileCoster::ScalarCycles(const Image& image, uint64_t entry, std::span<const uint64_t> arguments,
                                              std::span<const uint64_t> tiles, size_t most_events) {
  Start(image, entry, arguments);
  Pipeline pipeline(config_.pipeline, config_.added.size());
  std::vector<int64_t> cycles;
  int64_t last_event = 0;
  const auto event = [&](int64_t cycle) { cycles.push_back(cycle - std::exchange(last_event, cycle)); };
  for (int64_t count = 0; pc_ != kReturnAddress && cycles.size() < most_events; ++count) {
    if (count == kMaxInstructions) Fail("it has not returned after %ld instructions", count);
    const DecodedInstruction& decoded = Next();
    const Word word = decoded.fetched.word;
    if (decoded.kind == Kind::kScalar) {
      if (word.marks_value()) hart_.state().XPR.write(word.rs1(), INT32_MAX);
      const uint64_t following = pc_ + 4;
      RunScalar(decoded, pipeline);
      if (pc_ == following || std::ranges::find(tiles, pc_) == tiles.end()) continue;
      event(pipeline.cycle());
      pc_ = hart_.state().XPR[kReturnRegister];
    } else if (decoded.kind == Kind::kConfigure || decoded.kind == Kind::kTransfer) {
      ResourceUsage usage;
      usage.Read(kIntegers + word.rs1());
      usage.Read(kIntegers + word.rs2());
      const int64_t cycle = pipeline.Issue(usage);
      if (decoded.kind == Kind::kTransfer) event(cycle);
      pc_ += 4;
    } else {
      TimeVector(decoded, pipeline);
    }
  }
  // What follows the last event ends the launch just as well before it.
  if (!cycles.empty()) cycles.back() += pipeline.cycle() - last_event;
  return cycles;
}

}  // namespace togsim::spike
