"""How the real chips behind the presets were measured, and how near togsim comes. docs/validation.md has the method."""

from collections.abc import Mapping

from attrs import frozen

from togsim_target.chip import Chip
from togsim_target.load import load_target
from togsim_target.options import CompilerOptions
from togsim_target.target import Target


@frozen
class Measurement:
    """The compiler profile and the type that a chip's measurements call for, and the error on each kind of work."""

    profile: str
    dtype: str
    errors: Mapping[str, float]
    # What was measured, unless it was a real chip of the preset's name.
    subject: str = ""


_UNMEASURED = Measurement("xla", "fp32", {})
_MEASURED: Mapping[str, Measurement] = {
    **dict.fromkeys(("tpuv3_chip", "tpuv4_chip", "tpuv5e", "tpuv5p"), Measurement("xla", "bf16", {})),
    "edge64": Measurement("default", "int8", {}),
    "gemmini16": Measurement("gemmini", "int8", {"GEMMs and convolutions": 0.143}, "Gemmini's RTL"),
    "tpuv3": Measurement("xla", "fp32", {"ten kernels and models": 0.15}),
    "tpuv6e": Measurement(
        "xla",
        "bf16",
        {
            "GEMMs": 0.046,
            "feed-forward layers": 0.079,
            "decoder layers": 0.098,
            "fused attention": 0.35,
            "written-out attention": 0.261,
        },
    ),
}


def measurement_of(target: Target) -> Measurement:
    """By the target's name, which a file that starts from a preset may keep."""
    return _MEASURED.get(target.name, _UNMEASURED)


def provenance_of(target: Target) -> tuple[str, ...]:
    """What holds for every run on this target."""
    chip, options = target.only(Chip), target.only(CompilerOptions)
    name = next(
        (name for name, each in _MEASURED.items() if each.errors and load_target(name).only(Chip) == chip), None
    )
    if name is None:
        *others, last = (name for name, each in _MEASURED.items() if each.errors)
        validated = f"{', '.join(others)} and {last}"
        return (
            f"This chip has not been validated against hardware. Only the presets {validated} have, as they stand.",
        )
    measured = _MEASURED[name]
    subject = measured.subject or f"a real {name}"
    errors = ", ".join(f"{error:.1%} on {work}" for work, error in measured.errors.items())
    found = f"in {measured.dtype} under codegen_profile {measured.profile}, with a mean absolute error of {errors}"
    if options == load_target(name, {"codegen_profile": measured.profile}).only(CompilerOptions):
        return (f"This chip and compiler profile have been validated against {subject}: {found}.",)
    return (
        f"This chip has been validated against {subject} {found}. These compiler settings have not been: they "
        "make other code than was measured, which may be much faster.",
    )


def fp32_provenance(chip: Chip) -> str:
    """Chips differ most in this, and their makers seldom say."""
    fp32, bf16 = map(chip.macs_per_cell, ("fp32", "bf16"))
    if not fp32:
        return "The arrays have no fp32, so an fp32 product runs on the vector unit."
    cost = f"An fp32 product is taken to cost a cell {1 / fp32:.3g} cycle{'s' * (fp32 != 1)} (sa_macs_per_cell)"
    if fp32 < bf16:
        return f"{cost}, as {bf16 / fp32:.3g} passes in bf16 do."
    return f"{cost}, no more than a bf16 one. A TPU has that rate only if it rounds to bf16." if bf16 else f"{cost}."
