// Operand forms, masks and register-group rules, shared by every elementwise kernel.
#include <algorithm>

#include "pkgs/spike_harness/cc/kernel.h"

namespace togsim::spike {
namespace {

// A scalar operand is splatted to this many elements, which stay in the host's L1 cache.
constexpr size_t kSplatElements = 256;

// RVV's rules for a source that shares registers with the destination.
bool MayRead(const TunedUnit& unit, const Kernel& kernel, unsigned destination, unsigned source, unsigned bytes) {
  if (!unit.IsGroup(source, bytes)) return false;
  if (kernel.yields_mask) return destination == source || !unit.Overlap(destination, 0, source, bytes);
  if (bytes == kernel.result_bytes || !unit.Overlap(destination, kernel.result_bytes, source, bytes)) return true;
  if (bytes > kernel.result_bytes) return destination == source;
  const unsigned size = unit.GroupSize(bytes);
  return size > 0 && source + size == destination + unit.GroupSize(kernel.result_bytes);
}

template <bool kUnsignedImmediate>
bool RunKernel(const TunedOp& op, const TunedUnit& unit) {
  const auto kernel = std::ranges::find_if(op.kernels, [&](const Kernel& each) {
    return each.sew_bytes == unit.element_bytes && each.roundings >> unit.rounding & 1;
  });
  if (kernel == op.kernels.end()) return false;
  const Word word = op.word;
  const bool splat = word.form() != Form::kVector, reads_right = kernel->right_bytes != 0 && !splat;
  if (!kernel->yields_mask && !unit.IsDestination(word, kernel->result_bytes)) return false;
  if (!MayRead(unit, *kernel, word.rd(), word.rs2(), kernel->left_bytes)) return false;
  if (reads_right && !MayRead(unit, *kernel, word.rd(), word.rs1(), kernel->right_bytes)) return false;

  // The loops work in place only element for element, so a result of another width over its source is staged.
  const auto clobbers = [&](unsigned source, unsigned bytes) {
    return bytes != kernel->result_bytes && unit.Overlap(word.rd(), kernel->result_bytes, source, bytes);
  };
  const bool staged = word.masked() || kernel->yields_mask || clobbers(word.rs2(), kernel->left_bytes) ||
                      (reads_right && clobbers(word.rs1(), kernel->right_bytes));
  uint8_t *destination = unit.Register(word.rd()), *result = staged ? unit.staging : destination;
  const uint8_t* left = unit.Register(word.rs2());
  KernelLoop* loop = kernel->loop[unit.tuning];
  if (splat) {
    const std::optional<uint64_t> scalar = unit.Scalar(word, kUnsignedImmediate);
    if (!scalar) return false;
    alignas(64) uint8_t right[kSplatElements * sizeof(uint64_t)];
    unit.Splat(right, *scalar, kernel->right_bytes, std::min(unit.vl, kSplatElements));
    for (size_t i = 0; i < unit.vl; i += kSplatElements) {
      const size_t offset = i * kernel->result_bytes;
      loop(result + offset, left + i * kernel->left_bytes, right, destination + offset,
           std::min(unit.vl - i, kSplatElements));
    }
  } else {
    loop(result, left, unit.Register(word.rs1()), destination, unit.vl);
  }

  if (kernel->yields_mask) {
    unit.PackMask(destination, result, word.masked());
  } else if (word.masked()) {
    unit.Commit(word, kernel->result_bytes);
  } else if (staged) {
    std::memcpy(destination, result, unit.vl * kernel->result_bytes);
  }
  return true;
}

}  // namespace

TunedOp FindElementwise(Word word, std::string_view mnemonic) {
  static const KernelTable kTable = [] {
    KernelTable table;
    AddIntegerKernels(table);
    AddFloatKernels(table);
    AddConversionKernels(table);
    return table;
  }();
  auto found = kTable.find(mnemonic);
  if (found == kTable.end()) found = kTable.find(mnemonic.substr(0, mnemonic.size() - 1));
  if (found == kTable.end()) return {};
  const bool shift = mnemonic.starts_with("vsll") || mnemonic.starts_with("vsr") || mnemonic.starts_with("vnsr");
  return {shift ? RunKernel<true> : RunKernel<false>, word, found->second};
}

}  // namespace togsim::spike
