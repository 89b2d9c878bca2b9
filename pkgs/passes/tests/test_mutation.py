"""No IR text crashes the process, or ends in anything but a result or an Error."""

import re
import subprocess
import sys
from pathlib import Path


def test_mutants_of_the_goldens():
    command = [sys.executable, Path(__file__).with_name("mutation.py"), "0", "300"]
    *failures, summary = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert failures == []
    assert int(re.fullmatch(r"(\d+) of 300 mutants are valid", summary)[1]) > 30
