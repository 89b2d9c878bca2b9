"""The `togsim` command: hands its arguments to one of the tools.

A tool is imported only when it is asked for. So the command can explain an import that fails.
"""

import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module

from togsim_command.loading import loading
from togsim_target import VERSION, Error

__all__ = ["TOOLS", "main"]

# Each module has a `main(arguments)` that returns the exit status.
TOOLS = {
    "compile": ("togsim_command.compile", "compile a model, run it for its values, and simulate it for its cycles"),
    "script": ("togsim_command.script", "run a script that uses the npu device, and report on all that it did"),
    "sweep": ("togsim_command.sweep", "time a model on a grid of hardware settings"),
    "sensitivity": (
        "togsim_command.sensitivity",
        "double each resource in turn, and rank the speed-ups beside their cost",
    ),
    "explore": ("togsim_command.explore", "search a large space of hardware settings for its Pareto front"),
    "llm": ("togsim_command.llm", "time a language model's prefill and decode steps, from its config"),
    "serve": ("togsim_command.serve", "serve requests to a language model, for its latency and throughput under load"),
    "validate": ("togsim_command.validate", "compare simulated times with a table of measured ones"),
    "opt": ("togsim_command.opt", "run compiler passes on a file of kernel IR or graph IR"),
    "diff": ("togsim_command.diff", "show what differs between two reports"),
}
_REFUSED, _INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or [""]
    if name in TOOLS:
        return _run(TOOLS[name][0], rest)
    tools = "\n".join(f"  {tool:<13}{purpose}" for tool, (_, purpose) in TOOLS.items())
    usage = f"usage: togsim TOOL [ARGUMENT]...\n\n{tools}\n\n`togsim TOOL --help` lists a tool's arguments."
    if name in ("-h", "--help", "--version"):
        print(f"togsim {VERSION}" if name == "--version" else usage)
        return 0
    meant = [f"compile {name}"] if name.endswith(".py") else get_close_matches(name, TOOLS, n=1)
    hint = f" Did you mean `togsim {meant[0]}`?" if meant else ""
    print(f"error: {name!r} is no tool.{hint}\n{usage}" if name else usage, file=sys.stderr)
    return _REFUSED


def _run(module: str, arguments: Sequence[str]) -> int:
    try:
        with loading():
            tool = import_module(module)
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return _REFUSED
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED
    return int(tool.main(arguments))
