"""How the engine's C++ is compiled."""

_COPTS = [
    "-fvisibility=hidden",
    # A fused multiply-add rounds differently, and cycles must not depend on the host.
    "-ffp-contract=off",
]

def engine_library(name, **kwargs):
    """A cc_library for one unit of the engine, which only this package may use."""
    native.cc_library(
        name = name,
        copts = _COPTS,
        linkstatic = True,
        visibility = ["//pkgs/togsim_runtime:__subpackages__"],
        **kwargs
    )
