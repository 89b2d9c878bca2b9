"""The architecture: which package under pkgs/ may use which."""

_MAY_USE = {
    "frontend": ["target", "ir"],
    "ir": ["target"],
    "isa_gemmini": ["target"],
    "passes": ["target", "ir", "isa_gemmini"],
    "report": ["target"],
    "spike_harness": ["target", "isa_gemmini"],
    "target": [],
    "tile_lang": ["target", "ir"],
    "togsim_runtime": ["target"],
}

def layer_visibility():
    """Who may depend on a library of the current Bazel package.

    Returns:
      A visibility list, or None outside pkgs/.
    """
    path = native.package_name().split("/")
    if path[0] != "pkgs":
        return None
    layer = path[1]
    if layer != "driver" and layer not in _MAY_USE:
        fail("add pkgs/{} to tools/layers.bzl".format(layer))
    users = [layer] + [user for user, used in _MAY_USE.items() if layer in used]
    return ["//:above_all_layers"] + ["//pkgs/{}:__subpackages__".format(user) for user in users]
