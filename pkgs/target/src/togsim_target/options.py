"""The settings of the compiler and of the simulator, which describe no hardware."""

from typing import Annotated, Literal, get_args

from attrs import frozen

from togsim_target.profile import PROFILES, Optimization, Profile
from togsim_target.settings import Count, Cycles, Megahertz, Period, Range, Settings


@frozen(kw_only=True, slots=False)
class CompilerOptions(Settings):
    """Which optimisations the compiler makes, and who chooses tile sizes."""

    codegen_mapping_strategy: Literal[
        "heuristic", "autotune", "external", "external-then-heuristic", "external-then-autotune"
    ] = "heuristic"
    codegen_external_mapping_file: str = ""
    codegen_autotune_max_retry: Cycles = 10
    codegen_autotune_template_topk: Count = 4
    codegen_autotune_seconds: Annotated[float, Range(0, 1e6)] = 60
    codegen_compiler_optimization: tuple[Optimization, ...] = get_args(Optimization)
    codegen_profile: Literal["default", "xla", "gemmini"] = "default"
    codegen_freq_mhz: Megahertz = 940

    @property
    def autotunes(self) -> bool:
        return self.codegen_mapping_strategy.endswith("autotune")

    @property
    def profile(self) -> Profile:
        return PROFILES[self.codegen_profile]

    def optimizes(self, name: Optimization) -> bool:
        """Whether `codegen_compiler_optimization` turns this optimisation on, and the profile has it."""
        return name in self.codegen_compiler_optimization and name not in self.profile.lacks


@frozen(kw_only=True, slots=False)
class SimulatorOptions(Settings):
    """How a run is simulated. The last six are PyTorchSim's keys, which are accepted and have no effect."""

    dram_model: Literal["fast", "exact"] = "fast"
    reuse_layers: bool = True
    scheduler: Literal["simple"] = "simple"
    pytorchsim_functional_mode: Annotated[int, Range(0, 1)] = 1
    pytorchsim_timing_mode: Annotated[int, Range(0, 1)] = 1
    core_stats_print_period_cycles: Period = 0
    dram_stats_print_period_cycles: Period = 0
    icnt_stats_print_period_cycles: Period = 0
