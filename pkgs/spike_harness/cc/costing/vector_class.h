// What the cost model knows of each vector arithmetic instruction: its unit, and the shape of its operands.
#pragma once

#include <optional>
#include <string_view>

#include "pkgs/spike_harness/cc/common/word.h"
#include "pkgs/spike_harness/cc/costing/pipeline.h"

namespace togsim::spike {

// What a register field holds. The groups' elements have SEW bits times the factor in the name.
enum class OperandShape {
  kNone,
  kEighth,
  kQuarter,
  kHalf,
  kSingle,
  kDouble,
  kIndices16,
  kMask,
  kFirstElement,
  kScalar
};

// Instructions whose cost needs more than their shapes.
enum class AccessPattern { kNone, kSlideUp, kSlideDown, kGather, kOrderedSum, kWholeRegisters };

struct VectorClass {
  Unit unit;
  // vd, vs2 and, in a .vv form, vs1.
  OperandShape result, left, right;
  bool reads_result = false;
  AccessPattern pattern = AccessPattern::kNone;
};

// Returns nothing for an instruction that the model does not know.
std::optional<VectorClass> Classify(std::string_view mnemonic);

}  // namespace togsim::spike
