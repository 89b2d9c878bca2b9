#include "pkgs/spike_harness/cc/costing/vector_class.h"

#include <map>
#include <ranges>

namespace togsim::spike {
namespace {

using enum OperandShape;

struct Row {
  VectorClass vector_class;
  // Whole mnemonics, or stems that stand for every operand form.
  std::string_view names;
};

constexpr Row kRows[] = {
    {{kAddUnit, kSingle, kSingle, kSingle},
     "vadd vsub vrsub vand vor vxor vsll vsrl vsra vssrl vssra vmin vminu vmax vmaxu vsadd vsaddu vssub vssubu vaadd "
     "vaaddu vasub vasubu vadc vsbc vmerge vfmerge vfadd vfsub vfrsub vfmin vfmax vfsgnj vfsgnjn vfsgnjx"},
    {{kAddUnit, kSingle, kSingle, kNone}, "vfclass"},
    {{kAddUnit, kSingle, kNone, kSingle}, "vmv_v_v vmv_v_x vmv_v_i vfmv_v_f"},
    {{kAddUnit, kSingle, kNone, kNone}, "vid"},
    {{kAddUnit, kDouble, kSingle, kSingle}, "vwadd vwaddu vwsub vwsubu vfwadd vfwsub"},
    {{kAddUnit, kMask, kSingle, kSingle},
     "vmseq vmsne vmslt vmsltu vmsle vmsleu vmsgt vmsgtu vmadc vmsbc vmfeq vmfne vmflt vmfle vmfgt vmfge"},
    {{kAddUnit, kMask, kMask, kMask}, "vmand vmnand vmandn vmor vmnor vmorn vmxor vmxnor"},
    {{kAddUnit, OperandShape::kScalar, kFirstElement, kNone}, "vmv_x_s vfmv_f_s"},
    {{kAddUnit, kFirstElement, kNone, kNone}, "vmv_s_x vfmv_s_f"},
    {{kAddUnit, kNone, kNone, kNone, false, AccessPattern::kWholeRegisters}, "vmv1r vmv2r vmv4r vmv8r"},

    {{kMulUnit, kSingle, kSingle, kSingle}, "vmul vmulh vmulhu vmulhsu vsmul vfmul"},
    {{kMulUnit, kSingle, kSingle, kSingle, true},
     "vmacc vnmsac vmadd vnmsub vfmacc vfnmacc vfmsac vfnmsac vfmadd vfnmadd vfmsub vfnmsub"},
    {{kMulUnit, kDouble, kSingle, kSingle}, "vwmul vwmulu vwmulsu vfwmul"},
    {{kMulUnit, kDouble, kSingle, kSingle, true}, "vwmacc vwmaccu vwmaccsu vwmaccus vfwmacc vfwnmacc vfwmsac vfwnmsac"},

    {{kDivUnit, kSingle, kSingle, kSingle}, "vdiv vdivu vrem vremu vfdiv vfrdiv"},
    {{kDivUnit, kSingle, kSingle, kNone}, "vfsqrt"},
    {{kSpecialUnit, kSingle, kSingle, kNone}, "vfrec7 vfrsqrt7"},

    {{kConvertUnit, kSingle, kSingle, kNone}, "vfcvt"},
    {{kConvertUnit, kDouble, kSingle, kNone}, "vfwcvt vfwcvtbf16"},
    {{kConvertUnit, kSingle, kDouble, kNone}, "vfncvt vfncvtbf16"},
    {{kConvertUnit, kSingle, kDouble, kSingle}, "vnsrl vnsra vnclip vnclipu"},
    {{kConvertUnit, kSingle, kHalf, kNone}, "vzext_vf2 vsext_vf2"},
    {{kConvertUnit, kSingle, kQuarter, kNone}, "vzext_vf4 vsext_vf4"},
    {{kConvertUnit, kSingle, kEighth, kNone}, "vzext_vf8 vsext_vf8"},

    {{kCrossLaneUnit, kSingle, kSingle, kNone, false, AccessPattern::kSlideUp}, "vslideup"},
    {{kCrossLaneUnit, kSingle, kSingle, kNone, false, AccessPattern::kSlideDown}, "vslidedown"},
    {{kCrossLaneUnit, kSingle, kSingle, kNone}, "vslide1up vslide1down vfslide1up vfslide1down"},
    {{kCrossLaneUnit, kSingle, kSingle, kSingle, false, AccessPattern::kGather}, "vrgather"},
    {{kCrossLaneUnit, kSingle, kSingle, kIndices16, false, AccessPattern::kGather}, "vrgatherei16"},
    {{kCrossLaneUnit, kSingle, kSingle, kMask}, "vcompress"},
    {{kCrossLaneUnit, kFirstElement, kSingle, kFirstElement},
     "vredsum vredand vredor vredxor vredmin vredminu vredmax vredmaxu vwredsum vwredsumu vfredusum vfwredusum "
     "vfredmin vfredmax"},
    {{kCrossLaneUnit, kFirstElement, kSingle, kFirstElement, false, AccessPattern::kOrderedSum},
     "vfredosum vfwredosum"},
    {{kCrossLaneUnit, OperandShape::kScalar, kMask, kNone}, "vcpop_m vfirst"},
    {{kCrossLaneUnit, kMask, kMask, kNone}, "vmsbf vmsif vmsof"},
    {{kCrossLaneUnit, kSingle, kMask, kNone}, "viota"},
};

}  // namespace

std::optional<VectorClass> Classify(std::string_view mnemonic) {
  static const auto kClasses = [] {
    std::map<std::string_view, VectorClass> classes;
    for (const Row& row : kRows) {
      for (const auto name : std::views::split(row.names, ' '))
        classes.emplace(std::string_view(name.begin(), name.end()), row.vector_class);
    }
    return classes;
  }();
  auto found = kClasses.find(mnemonic);
  if (found == kClasses.end()) found = kClasses.find(mnemonic.substr(0, mnemonic.find('_')));
  if (found == kClasses.end()) return std::nullopt;
  VectorClass result = found->second;
  // The .wv, .wx and .wf forms.
  if (mnemonic.substr(mnemonic.rfind('_')).starts_with("_w")) result.left = kDouble;
  return result;
}

}  // namespace togsim::spike
