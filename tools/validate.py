"""The entry point of //tools:validate."""

import sys

from togsim.validation.command import main
from tools.invocation import enter_user_directory

if __name__ == "__main__":
    enter_user_directory()
    sys.exit(main(sys.argv[1:]))
