"""What the subcommands share: their common options, their exit statuses, and how they end on an error."""

import argparse
import errno
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from enum import IntEnum
from pathlib import Path

from togsim_energy import read_replacements
from togsim_target import PRESET_NAMES, Error, Target, Variants, load_variants
from togsim_toolchain import OutputFolder

MODEL_HELP = (
    "a Python file with `model` and `inputs`, or with `Model` and `get_inputs()`; a .pt2 from torch.export; or a "
    "SCALE-Sim topology, as .csv"
)


class ExitStatus(IntEnum):
    GOOD = 0
    WRONG_VALUES = 1
    REFUSED = 2
    FAULT = 3
    INTERRUPTED = 130


def parser_for(
    command: str, description: str, epilog: str | None = None, runs_a_model: bool = True
) -> argparse.ArgumentParser:
    """A parser with the options that choose the target."""
    program = (
        f"tools/bazel run //tools:{command} --" if "BUILD_WORKING_DIRECTORY" in os.environ else f"togsim {command}"
    )
    parser = argparse.ArgumentParser(prog=program, description=description, epilog=epilog)
    add = parser.add_argument
    add("--target", default="tpuv3", metavar="NAME|FILE.yml", help=f"{', '.join(PRESET_NAMES)} (default: tpuv3)")
    add("--set", action="append", default=[], type=setting, metavar="KEY=VALUE", help="override a target setting")
    add("--allow-plugins", action="store_true", help="run the Python files that the hardware file names as plugins")
    if runs_a_model:
        add("--allow-host-ops", action="store_true", help="run on the host what the NPU cannot, and list it")
    return parser


def target_of(options: argparse.Namespace) -> Target:
    return variants_of(options)({})


def variants_of(options: argparse.Namespace) -> Variants:
    """A faulty target or energy table is refused here, before any work."""
    variants = load_variants(options.target, dict(options.set), allow_plugins=options.allow_plugins)
    read_replacements(variants({}))
    return variants


def output_folder(
    options: argparse.Namespace, tool: str, names: Iterable[str], target: Target, *inputs: str | Path
) -> AbstractContextManager[OutputFolder | None]:
    """That of `--out`, if it is given. `inputs` are the files that the run reads, beside the target's."""
    read = (*inputs, options.target or "", target.codegen_external_mapping_file, target.energy_table, *target.plugins)
    return nullcontext() if options.out is None else OutputFolder(options.out, tool, names, read)


def setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must be KEY=VALUE, as in vpu_num_lanes=32")
    return key.strip(), value.strip()


def status_of(command: Callable[[], ExitStatus]) -> ExitStatus:
    """Runs a command. Only a fault of togsim's own shows a traceback."""
    try:
        status = command()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return ExitStatus.INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitStatus.GOOD
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error = Error(f"cannot write {error.filename or 'the output'}: {error.strerror}")
        if isinstance(error, Error):
            print(f"error: {error}", file=sys.stderr)
            return ExitStatus.REFUSED
        # Python's own status for an uncaught exception would read as wrong values.
        traceback.print_exc()
        print("error: this is a fault in togsim, not in your model", file=sys.stderr)
        return ExitStatus.FAULT


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Keeps whatever the model prints, from Python or below it, out of the report."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
