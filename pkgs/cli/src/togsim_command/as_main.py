"""Runs a Python file as Python itself would."""

import builtins
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from togsim_target import Error


def run_as_main(path: Path, arguments: Sequence[str]) -> int:
    """The status with which Python would exit. A refusal of togsim's that the file does not catch is raised."""
    threads = set(threading.enumerate())
    with _as_main(path, arguments) as module:
        try:
            exec(compile(path.read_bytes(), str(path.absolute()), "exec"), vars(module))
            status = 0
        except SystemExit as request:
            if not isinstance(request.code, int | None):
                print(request.code, file=sys.stderr)
            status = int(request.code or 0) if isinstance(request.code, int | None) else 1
        except Error:
            raise
        except Exception as error:
            traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
            status = 1
        for thread in set(threading.enumerate()) - threads:
            # A pool's idle workers end only as Python does.
            if not thread.daemon and not thread.name.startswith("ThreadPoolExecutor"):
                thread.join()
    return status


@contextmanager
def _as_main(path: Path, arguments: Sequence[str]) -> Iterator[ModuleType]:
    module = ModuleType("__main__")
    vars(module).update(__file__=str(path.absolute()), __builtins__=builtins, __cached__=None)
    saved = sys.modules["__main__"], sys.argv, sys.path, sys.stdout, sys.stderr
    sys.modules["__main__"], sys.argv = module, [str(path), *arguments]
    sys.path = [str(path.resolve().parent), *sys.path]
    try:
        yield module
    finally:
        sys.modules["__main__"], sys.argv, sys.path, sys.stdout, sys.stderr = saved
