// Operand forms, masks and register-group rules, shared by every elementwise loop.
#include <algorithm>

#include "pkgs/spike_harness/cc/vector/elementwise_loop.h"

namespace togsim::spike {
namespace {

// A scalar operand is splatted to this many elements, which stay in the host's L1 cache.
constexpr size_t kSplatElements = 256;

// RVV's rules for a source that shares registers with the destination.
bool IsLegalSource(const HandlerContext& context, const ElementwiseLoop& loop, unsigned destination, unsigned source,
                   unsigned bytes) {
  if (!context.IsGroup(source, bytes)) return false;
  if (loop.yields_mask) return destination == source || !context.Overlap(destination, 0, source, bytes);
  if (bytes == loop.result_bytes || !context.Overlap(destination, loop.result_bytes, source, bytes)) return true;
  if (bytes > loop.result_bytes) return destination == source;
  const unsigned size = context.GroupSize(bytes);
  return size > 0 && source + size == destination + context.GroupSize(loop.result_bytes);
}

template <bool kUnsignedImmediate>
bool RunElementwise(const FastOp& op, const HandlerContext& context) {
  const auto loop = std::ranges::find_if(op.loops, [&](const ElementwiseLoop& each) {
    return each.sew_bytes == context.element_bytes && each.roundings >> context.rounding & 1;
  });
  if (loop == op.loops.end()) return false;
  const Word word = op.word;
  const bool splat = word.form() != Form::kVector, reads_right = loop->right_bytes != 0 && !splat;
  if (!loop->yields_mask && !context.IsDestination(word, loop->result_bytes)) return false;
  if (!IsLegalSource(context, *loop, word.rd(), word.rs2(), loop->left_bytes)) return false;
  if (reads_right && !IsLegalSource(context, *loop, word.rd(), word.rs1(), loop->right_bytes)) return false;

  // The loops work in place only element for element, so a result of another width over its source is staged.
  const auto clobbers = [&](unsigned source, unsigned bytes) {
    return bytes != loop->result_bytes && context.Overlap(word.rd(), loop->result_bytes, source, bytes);
  };
  const bool staged = word.masked() || loop->yields_mask || clobbers(word.rs2(), loop->left_bytes) ||
                      (reads_right && clobbers(word.rs1(), loop->right_bytes));
  uint8_t *destination = context.Register(word.rd()), *result = staged ? context.staging : destination;
  const uint8_t* left = context.Register(word.rs2());
  LoopFunction* run = loop->variants[context.simd_level];
  if (splat) {
    const std::optional<uint64_t> scalar = context.Scalar(word, kUnsignedImmediate);
    if (!scalar) return false;
    alignas(64) uint8_t right[kSplatElements * sizeof(uint64_t)];
    context.Splat(right, *scalar, loop->right_bytes, std::min(context.vl, kSplatElements));
    for (size_t i = 0; i < context.vl; i += kSplatElements) {
      const size_t offset = i * loop->result_bytes;
      run(result + offset, left + i * loop->left_bytes, right, destination + offset,
          std::min(context.vl - i, kSplatElements));
    }
  } else {
    run(result, left, context.Register(word.rs1()), destination, context.vl);
  }

  if (loop->yields_mask) {
    context.PackMask(destination, result, word.masked());
  } else if (word.masked()) {
    context.Commit(word, loop->result_bytes);
  } else if (staged) {
    std::memcpy(destination, result, context.vl * loop->result_bytes);
  }
  return true;
}

}  // namespace

FastOp FindElementwise(Word word, std::string_view mnemonic) {
  static const LoopTable kTable = [] {
    LoopTable table;
    AddIntegerLoops(table);
    AddFloatLoops(table);
    AddConversionLoops(table);
    return table;
  }();
  auto found = kTable.find(mnemonic);
  if (found == kTable.end()) found = kTable.find(mnemonic.substr(0, mnemonic.size() - 1));
  if (found == kTable.end()) return {};
  const bool shift = mnemonic.starts_with("vsll") || mnemonic.starts_with("vsr") || mnemonic.starts_with("vnsr");
  return {shift ? RunElementwise<true> : RunElementwise<false>, word, found->second};
}

}  // namespace togsim::spike
