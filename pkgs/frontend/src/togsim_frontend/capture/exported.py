"""A program from `torch.export` as a module, whose ops keep the lines and the modules that they came from."""

import weakref

import torch
from torch._dynamo.code_context import code_context
from torch.fx._lazy_graph_module import _LazyGraphModule


def exported_module(program: torch.export.ExportedProgram) -> torch.fx.GraphModule:
    """It does not check its inputs' shapes, which would be ops of their own."""
    module = program.module(check_guards=False)
    assert isinstance(module, torch.fx.GraphModule)
    for node in module.graph.nodes:
        # Dynamo's paths start at a variable.
        stack = node.meta.get("nn_module_stack", {})
        node.meta["nn_module_stack"] = {key: (f"L['self'].{path}", kind) for key, (path, kind) in stack.items()}
    _LazyGraphModule.force_recompile(module)
    # With this, Dynamo copies each node's origin to the node that it traces from it.
    code_context.get_context(module.forward.__code__)["orig_graphmodule"] = weakref.ref(module)
    return module
