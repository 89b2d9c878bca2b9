"""The entry point of //tools:sweep."""

import sys

from togsim_command import main
from tools.invocation import enter_user_directory

if __name__ == "__main__":
    enter_user_directory()
    sys.exit(main(["sweep", *sys.argv[1:]]))
