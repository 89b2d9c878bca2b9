"""The entry point of //tools:explore."""

import sys

from togsim_command import main
from tools.invocation import enter_user_directory

if __name__ == "__main__":
    enter_user_directory()
    sys.exit(main(["explore", *sys.argv[1:]]))
