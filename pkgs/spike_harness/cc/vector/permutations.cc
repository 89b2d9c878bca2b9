// Fast handlers for instructions that move elements without computing on them.
#include <algorithm>
#include <map>

#include "pkgs/spike_harness/cc/common/elements.h"
#include "pkgs/spike_harness/cc/vector/handlers.h"

namespace togsim::spike {
namespace {

bool AreGroups(Word word, const HandlerContext& context) {
  const unsigned bytes = context.element_bytes;
  return context.IsDestination(word, bytes) && context.IsGroup(word.rs2(), bytes);
}

bool MoveRegisters(const FastOp& op, const HandlerContext& context) {
  const unsigned count = op.word.rs1() + 1;
  if (op.word.rd() % count != 0 || op.word.rs2() % count != 0) return false;
  std::memmove(context.Register(op.word.rd()), context.Register(op.word.rs2()), count * context.register_bytes);
  return true;
}

// vmv.v.* is the unmasked encoding of vmerge.
bool Merge(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const unsigned bytes = context.element_bytes;
  if (!AreGroups(word, context)) return false;
  uint8_t* destination = context.Register(word.rd());
  const uint8_t* active = context.staging;
  if (word.form() == Form::kVector) {
    if (!context.IsGroup(word.rs1(), bytes)) return false;
    active = context.Register(word.rs1());
    if (!word.masked()) std::memmove(destination, active, context.vl * bytes);
  } else {
    const std::optional<uint64_t> scalar = context.Scalar(word);
    if (!scalar) return false;
    context.Splat(context.Begin(word), *scalar, bytes, context.vl);
  }
  if (word.masked()) context.Select(destination, active, context.Register(word.rs2()), bytes);
  return true;
}

template <class T>
void Iota(uint8_t* result, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) reinterpret_cast<T*>(result)[i] = i;
}

bool ElementIndex(const FastOp& op, const HandlerContext& context) {
  if (!context.IsDestination(op.word, context.element_bytes)) return false;
  WithUnsigned(context.element_bytes,
               [&]<class T>(T) { kVariantsOf<Iota<T>>[context.simd_level](context.Begin(op.word), context.vl); });
  context.Commit(op.word, context.element_bytes);
  return true;
}

bool SlideUp(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const uint64_t offset = *context.Scalar(word, true), bytes = context.element_bytes;
  if (!AreGroups(word, context) || word.rd() == word.rs2() || offset >= context.vl) return false;
  std::memcpy(context.Begin(word) + offset * bytes, context.Register(word.rs2()), (context.vl - offset) * bytes);
  context.Commit(word, bytes, offset);
  return true;
}

bool SlideDown(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const uint64_t offset = *context.Scalar(word, true), bytes = context.element_bytes;
  if (!AreGroups(word, context) || offset >= context.vlmax) return false;
  const size_t moved = std::min(context.vl, context.vlmax - offset);
  uint8_t* result = context.Begin(word);
  std::memmove(result, context.Register(word.rs2()) + offset * bytes, moved * bytes);
  std::memset(result + moved * bytes, 0, (context.vl - moved) * bytes);
  context.Commit(word, bytes);
  return true;
}

template <bool kUpwards>
bool SlideOne(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const std::optional<uint64_t> scalar = context.Scalar(word);
  if (!scalar || !AreGroups(word, context) || (kUpwards && word.rd() == word.rs2())) return false;
  const size_t bytes = context.element_bytes, moved = (context.vl - 1) * bytes;
  uint8_t* result = context.Begin(word);
  std::memmove(result + (kUpwards ? bytes : 0), context.Register(word.rs2()) + (kUpwards ? 0 : bytes), moved);
  std::memcpy(result + (kUpwards ? 0 : moved), &*scalar, bytes);
  context.Commit(word, bytes);
  return true;
}

bool GatherOne(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  if (!AreGroups(word, context) || word.rd() == word.rs2()) return false;
  const uint64_t index = *context.Scalar(word, true), bytes = context.element_bytes;
  uint64_t value = 0;
  if (index < context.vlmax) std::memcpy(&value, context.Register(word.rs2()) + index * bytes, bytes);
  context.Splat(context.Begin(word), value, bytes, context.vl);
  context.Commit(word, bytes);
  return true;
}

template <class T, class Index>
void GatherLoop(uint8_t* result, const uint8_t* source, const uint8_t* indices, size_t count, uint32_t vlmax) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) {
    const Index index = reinterpret_cast<const Index*>(indices)[i];
    reinterpret_cast<T*>(result)[i] = index < vlmax ? reinterpret_cast<const T*>(source)[index] : 0;
  }
}

template <bool kIndicesOf16Bits>
bool Gather(const FastOp& op, const HandlerContext& context) {
  const Word word = op.word;
  const unsigned bytes = context.element_bytes, index_bytes = kIndicesOf16Bits ? 2 : bytes;
  if (!AreGroups(word, context) || word.rd() == word.rs2() || !context.IsGroup(word.rs1(), index_bytes)) return false;
  if (context.Overlap(word.rd(), bytes, word.rs1(), index_bytes)) return false;
  WithUnsigned(bytes, [&]<class T>(T) {
    GatherLoop<T, std::conditional_t<kIndicesOf16Bits, uint16_t, T>>(
        context.Begin(word), context.Register(word.rs2()), context.Register(word.rs1()), context.vl, context.vlmax);
  });
  context.Commit(word, bytes);
  return true;
}

}  // namespace

FastOp FindPermutation(Word word, std::string_view mnemonic) {
  static const std::map<std::string_view, decltype(FastOp::handler)> kHandlers = {
      {"vmv1r_v", MoveRegisters},
      {"vmv2r_v", MoveRegisters},
      {"vmv4r_v", MoveRegisters},
      {"vmv8r_v", MoveRegisters},
      {"vmv_v_v", Merge},
      {"vmv_v_x", Merge},
      {"vmv_v_i", Merge},
      {"vfmv_v_f", Merge},
      {"vmerge_vvm", Merge},
      {"vmerge_vxm", Merge},
      {"vmerge_vim", Merge},
      {"vfmerge_vfm", Merge},
      {"vid_v", ElementIndex},
      {"vslideup_vx", SlideUp},
      {"vslideup_vi", SlideUp},
      {"vslidedown_vx", SlideDown},
      {"vslidedown_vi", SlideDown},
      {"vslide1up_vx", SlideOne<true>},
      {"vfslide1up_vf", SlideOne<true>},
      {"vslide1down_vx", SlideOne<false>},
      {"vfslide1down_vf", SlideOne<false>},
      {"vrgather_vx", GatherOne},
      {"vrgather_vi", GatherOne},
      {"vrgather_vv", Gather<false>},
      {"vrgatherei16_vv", Gather<true>},
  };
  const auto found = kHandlers.find(mnemonic);
  return found == kHandlers.end() ? FastOp{} : FastOp{found->second, word};
}

}  // namespace togsim::spike
