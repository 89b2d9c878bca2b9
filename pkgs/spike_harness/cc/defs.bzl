"""How the harness's C++ is compiled."""

_COPTS = [
    "-O3",
    "-fvisibility=hidden",
    # Results must not depend on the host: a multiply and an add fuse only where the source says so.
    "-ffp-contract=off",
    # Nothing reads errno or the host's float flags, and loops that keep them do not vectorise.
    "-fno-math-errno",
    "-fno-trapping-math",
    # Registers are bytes seen at every width, and their arithmetic wraps.
    "-fno-strict-aliasing",
    "-fwrapv",
    # A loop's ragged end is rare, and a second vector loop for it doubles the build time.
    "--param=vect-epilogues-nomask=0",
]

def harness_library(name, **kwargs):
    """A cc_library for one unit of the harness, which only this package may use."""
    native.cc_library(
        name = name,
        copts = _COPTS,
        linkstatic = True,
        visibility = ["//pkgs/spike_harness:__subpackages__"],
        **kwargs
    )
