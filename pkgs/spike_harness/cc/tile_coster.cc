#include "pkgs/spike_harness/cc/tile_coster.h"

#include "pkgs/spike_harness/cc/special_functions.h"

namespace togsim::spike {
namespace {

// Some seconds of host time, and a hundred times what a tile that fills the scratchpad runs.
constexpr int64_t kMaxInstructions = 100'000'000;

template <class Instruction>
bool Is(Word word) {
  return (word.bits & Instruction::kMask) == Instruction::kMatch;
}

}  // namespace

TileCoster::TileCoster(const Settings& settings)
    : settings_(settings), hart_(settings), scalar_model_(settings), vector_model_(settings), added_(settings) {}

void TileCoster::Unknown(Word word) const {
  Fail("the pipeline model has no cost for instruction %#010x (%s)", word.bits, hart_.Disassemble(word).c_str());
}

TileCoster::Step TileCoster::Decode() {
  const Fetched fetched = hart_.Fetch(pc_);
  const Word word = fetched.word;
  if (IsSpecialFunction(word.bits)) return {Kind::kSpecial, fetched};
  if (added_.Find(word)) return {Kind::kAdded, fetched};
  if (Is<isa::WeightPush>(word)) return {Kind::kWeightPush, fetched};
  if (Is<isa::InputPush>(word)) return {Kind::kInputPush, fetched};
  if (Is<isa::Pop>(word)) return {Kind::kPop, fetched};
  if (Is<isa::Compute>(word)) return {Kind::kCompute, fetched};
  if (!word.is_vector_arithmetic() && !word.is_vector_memory()) return {Kind::kScalar, fetched};

  const std::string_view mnemonic = VectorMnemonic(word);
  if (mnemonic.empty()) Unknown(word);
  if (word.is_vector_memory()) return {Kind::kMemory, fetched};
  const std::optional<VectorClass> of = Classify(mnemonic);
  if (!of) Unknown(word);
  return {Kind::kArithmetic, fetched, *of, mnemonic == "vfirst_m" ? UINT64_MAX : 0};
}

void TileCoster::RunScalar(const Step& step, Pipeline& pipeline) {
  const Word word = step.fetched.word;
  const std::optional<Demand> demand = scalar_model_.DemandOf(word, hart_.state().XPR[word.rs1()]);
  if (!demand) Unknown(word);
  pipeline.Issue(*demand);
  const uint64_t next = hart_.Execute(step.fetched, pc_);
  if (next != pc_ + 4) pipeline.Redirect();
  pc_ = next;
}

void TileCoster::TimePort(Port port, unsigned array, unsigned group, unsigned immediate, Pipeline& pipeline) {
  if (array >= open_runs_.size()) Fail("it names array %u, and the target has %zu", array, open_runs_.size());
  const VectorState state = VectorStateOf(hart_.processor());
  const unsigned unit = kArrayPorts + kPorts * array + port;
  const Demand demand =
      port == kResults ? vector_model_.Stream(unit, group, {}, state) : vector_model_.Stream(unit, {}, group, state);
  const int64_t cycle = pipeline.Issue(demand), slot = port == kResults ? 0 : isa::ArrayImmediate::slot(immediate);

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
  if (!is_open(port)) {
    open[port] = traffic_.size();
    traffic_.push_back({port, array, slot, 0, cycle, 0});
  }
  Traffic& run = traffic_[*open[port]];
  run.rows += vector_model_.Rows(state.vl);
  run.last_cycle = cycle + demand.occupancy - 1;
}

void TileCoster::TimeVector(const Step& step, Pipeline& pipeline) {
  const Word word = step.fetched.word;
  const uint32_t bits = word.bits;
  const VectorState state = VectorStateOf(hart_.processor());
  state_t& scalars = hart_.state();
  switch (step.kind) {
    case Kind::kArithmetic:
      pipeline.Issue(vector_model_.Arithmetic(word, step.of, state, &scalars.XPR[0]));
      if (step.of.result != Shape::kScalar) break;
      if (!word.is_float()) {
        scalars.XPR.write(word.rd(), step.scalar_result);
      } else {
        const uint64_t boxed_zero = state.element_bytes == 8 ? 0 : UINT64_MAX << 8 * state.element_bytes;
        scalars.FPR.write(word.rd(), {{boxed_zero, UINT64_MAX}});
      }
      break;
    case Kind::kMemory:
      pipeline.Issue(vector_model_.Memory(word, state, &scalars.XPR[0]));
      break;
    case Kind::kSpecial:
      pipeline.Issue(vector_model_.Stream(kSpecialUnit, isa::Exp::result(bits), isa::Exp::source(bits), state));
      break;
    case Kind::kAdded: {
      const unsigned number = *added_.Find(word), unit = kArrayPorts + kPorts * open_runs_.size() + number;
      pipeline.Issue(vector_model_.Added(unit, added_[number], word, state));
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
    default:
      // `compute` takes an issue slot, like any instruction that does nothing.
      pipeline.Issue({});
  }
  pc_ += 4;
}

TileCost TileCoster::Cost(const Image& image, uint64_t entry) {
  // Scalar loads see zeros, and so do the arguments that a tile finds above its stack pointer.
  hart_.Load(image);
  hart_.memory().ZeroScratchpad();
  steps_.assign(hart_.instruction_count(), {});
  hart_.PrepareCall({}, 0);
  Pipeline pipeline(settings_);
  traffic_.clear();
  open_runs_.assign(settings_["num_systolic_array_per_core"], {});
  pc_ = entry;
  for (int64_t count = 0; pc_ != kReturnAddress; ++count) {
    if (count == kMaxInstructions) Fail("it has not returned after %ld instructions", count);
    Step& step = steps_[hart_.InstructionIndex(pc_)];
    if (step.kind == Kind::kUndecoded) step = Decode();
    if (step.kind == Kind::kScalar) {
      RunScalar(step, pipeline);
    } else {
      TimeVector(step, pipeline);
    }
  }
  return {pipeline.end(), traffic_};
}

}  // namespace togsim::spike
