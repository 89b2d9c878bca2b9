"""The pinned Python, with every togsim package importable. It takes the interpreter's own arguments."""

import os
import sys

from tools.invocation import enter_user_directory

if __name__ == "__main__":
    enter_user_directory()
    # Bazel sets this, and it would keep a script from importing the modules beside it.
    os.environ.pop("PYTHONSAFEPATH", None)
    os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
