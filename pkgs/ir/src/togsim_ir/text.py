"""Modules from text and back, and copies of them."""

from mlir import ir

from togsim_ir.context import kept, new_module, require_context, require_module
from togsim_ir.diagnostics import DEFAULT_FILE_NAME, mlir_errors, text_location
from togsim_ir.operations import attributes_of, children_of
from togsim_ir.screening import screened
from togsim_ir.verifier import verify, verify_limits
from togsim_target import Core, Error


def parse(text: str, target: Core, *, file_name: str | None = DEFAULT_FILE_NAME) -> ir.Module:
    """The verified module that the text describes, in the open `mlir_context`.

    Errors about its ops, now and in any pass, name `file_name` and the line. Pass None for generated text that no user
    sees, and they name only the source line in the op's `loc(...)`.
    """
    require_context()
    if not isinstance(text, str):
        raise Error(f"expected the text of a module, not a {type(text).__name__}")
    with mlir_errors(file_name):
        parsed = ir.Module.parse(screened(text.encode(errors="replace").decode(), file_name))
        module = new_module(ir.Location.unknown() if file_name is None else text_location(file_name))
        for name, value in attributes_of(parsed.operation).items():
            if name != "sym_name":
                module.operation.attributes[name] = value
    for op in children_of(parsed.body):
        module.body.append(op)
    verify(module, target)
    return module


def parse_generated(text: str, target: Core) -> ir.Module:
    """Like `parse`, for what `KernelBuilder` wrote. Its ops are well formed, so only their limits are checked."""
    with mlir_errors(None):
        module = kept(ir.Module.parse(text))
    verify_limits(module, target)
    return module


def to_text(module: ir.Module) -> str:
    """The module's text, without locations."""
    require_module(module)
    return str(module.operation.get_asm())


def copy_module(module: ir.Module) -> ir.Module:
    """A copy of a verified module, with its locations."""
    require_module(module)
    copy = new_module(module.operation.location)
    with ir.InsertionPoint(copy.body):
        for op in children_of(module.body):
            op.clone()
    return copy
