#include "pkgs/spike_harness/cc/costing/scalar_model.h"

#include <riscv/encoding.h>

namespace togsim::spike {
namespace {

// The top five bits of a float instruction say what it does, at any precision.
constexpr unsigned Operation(uint32_t match) { return match >> 27; }

}  // namespace

ScalarModel::ScalarModel(const ScalarConfig& config)
    : mul_latency_(config.mul_latency_cycles),
      div_latency_(config.div_latency_cycles),
      load_latency_(config.load_latency_cycles),
      float_latency_(config.float_latency_cycles) {}

// A divider is not pipelined.
void ScalarModel::Divide(ResourceUsage& usage) const {
  usage.occupancy = div_latency_;
  usage.latency = 1;
}

void ScalarModel::FloatOperation(Word word, ResourceUsage& usage) const {
  const unsigned operation = Operation(word.bits);
  const auto is = [&](auto... matches) { return ((operation == Operation(matches)) || ...); };
  usage.latency = float_latency_;
  if (is(MATCH_FDIV_S, MATCH_FSQRT_S)) Divide(usage);
  usage.result = {(is(MATCH_FEQ_S, MATCH_FCVT_W_S, MATCH_FMV_X_W) ? kIntegers : kFloats) + word.rd(), 1};
  usage.Read((is(MATCH_FCVT_S_W, MATCH_FMV_W_X) ? kIntegers : kFloats) + word.rs1());
  if (is(MATCH_FADD_S, MATCH_FSUB_S, MATCH_FMUL_S, MATCH_FDIV_S, MATCH_FSGNJ_S, MATCH_FMIN_S, MATCH_FEQ_S)) {
    usage.Read(kFloats + word.rs2());
  }
}

std::optional<ResourceUsage> ScalarModel::UsageOf(Word word, uint64_t base) const {
  ResourceUsage usage;
  usage.result = {kIntegers + word.rd(), 1};
  const int32_t immediate = static_cast<int32_t>(word.bits) >> 20;
  switch (word.opcode()) {
    case kLui:
    case kAuipc:
    case kJal:
      break;
    case kOp:
    case kOp32:
      usage.Read(word.rs2());
      if (word.funct7() == Word{MATCH_MUL}.funct7()) {
        usage.latency = mul_latency_;
        if (word.funct3() >= Word{MATCH_DIV}.funct3()) Divide(usage);
      }
      [[fallthrough]];
    case kOpImmediate:
    case kOpImmediate32:
    case kJalr:
      usage.Read(word.rs1());
      break;
    case kBranch:
      usage.result = {};
      usage.Read(word.rs1());
      usage.Read(word.rs2());
      break;
    case kLoadFloat:
      usage.result.first += kFloats;
      [[fallthrough]];
    case kLoad:
      usage.latency = load_latency_;
      usage.Read(word.rs1());
      usage.address = base + immediate;
      usage.bytes = word.memory_element_bytes();
      break;
    case kStore:
    case kStoreFloat:
      usage.result = {};
      usage.Read(word.rs1());
      usage.Read((word.opcode() == kStore ? kIntegers : kFloats) + word.rs2());
      usage.address = base + ((immediate & ~31) | static_cast<int32_t>(word.rd()));
      usage.bytes = word.memory_element_bytes();
      usage.stores = true;
      break;
    case kFmadd:
    case kFmsub:
    case kFnmsub:
    case kFnmadd:
      usage.latency = float_latency_;
      usage.result.first += kFloats;
      for (const unsigned source : {word.rs1(), word.rs2(), word.rs3()}) usage.Read(kFloats + source);
      break;
    case kOpFloat:
      FloatOperation(word, usage);
      break;
    case kSystem:
      // The upper half of funct3 is the CSR instructions that take an immediate.
      if (word.funct3() < 4) usage.Read(word.rs1());
      if (word.csr() == CSR_VL || word.csr() == CSR_VTYPE) usage.Read(kVectorConfig);
      break;
    case kOpVector:
      if ((word.bits & MASK_VSETIVLI) != MATCH_VSETIVLI) usage.Read(word.rs1());
      if ((word.bits & MASK_VSETVL) == MATCH_VSETVL) usage.Read(word.rs2());
      usage.configures = true;
      break;
    default:
      return std::nullopt;
  }
  return usage;
}

}  // namespace togsim::spike
