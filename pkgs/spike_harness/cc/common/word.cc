#include "pkgs/spike_harness/cc/common/word.h"

#include <riscv/encoding.h>

namespace togsim::spike {
namespace {

struct Encoding {
  std::string_view name;
  uint32_t match, mask;
};

constexpr Encoding kEncodings[] = {
#define DECLARE_INSN(name, match, mask) {#name, match, mask},
#include <riscv/encoding.h>
#undef DECLARE_INSN
};

}  // namespace

std::string_view VectorMnemonic(Word word) {
  if (word.opcode() != kOpVector && !word.is_vector_memory()) return {};
  for (const Encoding& each : kEncodings) {
    if ((word.bits & each.mask) == each.match && each.name.starts_with('v')) return each.name;
  }
  return {};
}

}  // namespace togsim::spike
