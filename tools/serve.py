"""The entry point of //tools:serve."""

import sys

from togsim_command import main
from tools.invocation import enter_user_directory

if __name__ == "__main__":
    enter_user_directory()
    sys.exit(main(["serve", *sys.argv[1:]]))
