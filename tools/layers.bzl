"""The architecture: which package under pkgs/ may use which. Each may use only packages that are listed before it."""

_MAY_USE = dict(
    target = [],
    native_support = [],
    ir = ["target"],
    isa_gemmini = ["target"],
    graph_ir = ["target", "ir"],
    quantisation = ["target", "graph_ir"],
    graph_passes = ["target", "ir", "graph_ir", "quantisation"],
    cost_model = ["target", "ir", "graph_ir"],
    loops = ["target", "ir", "graph_ir", "cost_model"],
    codegen = ["target", "ir", "graph_ir", "graph_passes", "cost_model", "loops"],
    rules = ["graph_ir"],
    device = [],
    frontend = ["target", "ir", "graph_ir", "quantisation", "rules", "device"],
    tile_lang = ["target", "ir", "graph_ir", "cost_model", "loops"],
    passes = ["target", "ir", "isa_gemmini"],
    spike_harness = ["target", "isa_gemmini", "native_support"],
    togsim_runtime = ["target", "native_support"],
    toolchain = ["target", "ir", "isa_gemmini", "graph_ir", "tile_lang", "passes", "spike_harness", "togsim_runtime"],
    energy = ["target"],
    report = ["target", "energy"],
    executor = ["target", "ir", "graph_ir", "graph_passes", "codegen", "passes", "spike_harness", "togsim_runtime", "toolchain", "energy", "report"],
    sweep = ["target", "graph_ir", "toolchain", "energy", "report", "executor"],
    driver = ["target", "graph_ir", "rules", "device", "frontend", "tile_lang", "togsim_runtime", "toolchain", "report", "executor", "sweep"],
    debugging = ["target", "graph_ir", "device", "frontend", "tile_lang", "spike_harness", "togsim_runtime", "toolchain", "report", "executor", "driver"],
    serving = ["target"],
    llm = ["target", "frontend", "toolchain", "report", "executor", "sweep", "driver", "serving"],
    validation = ["target", "driver"],
)

# The command is on top of them all.
_TOP = "cli"

def layer_visibility():
    """Who may depend on a library of the current Bazel package.

    Returns:
      A visibility list, or None outside pkgs/.
    """
    path = native.package_name().split("/")
    if path[0] != "pkgs":
        return None
    layer = path[1]
    if layer == _TOP:
        return ["//:above_all_layers"]
    if layer not in _MAY_USE:
        fail("add pkgs/{} to tools/layers.bzl".format(layer))
    layers = list(_MAY_USE)
    for used in _MAY_USE[layer]:
        if layers.index(used) > layers.index(layer):
            fail("{} may not use {}, which comes after it in tools/layers.bzl".format(layer, used))
    users = [layer] + [user for user, used in _MAY_USE.items() if layer in used]
    return ["//:above_all_layers"] + ["//pkgs/{}:__subpackages__".format(user) for user in users]
