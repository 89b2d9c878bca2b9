"""Runs pytest as a Bazel test: results as XML, shards, --test_filter, and golden files."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import pytest


class BazelPlugin:
    def pytest_addoption(self, parser: pytest.Parser) -> None:
        parser.addoption("--update-goldens", action="store_true", help="rewrite golden files (under `bazel run`)")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if shards := int(os.environ.get("TEST_TOTAL_SHARDS", 0)):
            Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()
            items[:] = items[int(os.environ["TEST_SHARD_INDEX"]) :: shards]

    @pytest.fixture
    def golden(self, request: pytest.FixtureRequest) -> Callable[[Path, str], None]:
        """`golden(path, text)` asserts that the file holds the text, or writes it there with --update-goldens."""

        def check(path: Path, text: str) -> None:
            name = path.absolute().relative_to(request.config.rootpath)
            refresh = f"tools/bazel run {os.environ.get('TEST_TARGET', 'TARGET')} -- --update-goldens"
            if request.config.getoption("--update-goldens"):
                assert "BUILD_WORKSPACE_DIRECTORY" in os.environ, f"only `{refresh}` can write to the sources"
                Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], name).write_text(text)
            else:
                assert path.exists(), f"{name} is missing; `{refresh}` writes it"
                assert text == path.read_text(), f"{name} differs; `{refresh}` rewrites it"

        return check


def main() -> int:
    arguments = sys.argv[1:]
    if results := os.environ.get("XML_OUTPUT_FILE"):
        arguments.append(f"--junitxml={results}")
    if selection := os.environ.get("TESTBRIDGE_TEST_ONLY"):
        arguments += ["-k", selection]
    if scratch := os.environ.get("TEST_TMPDIR"):
        # A test neither sees nor fills the user's caches.
        os.environ["TOGSIM_CACHE_DIR"] = f"{scratch}/togsim"
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{scratch}/inductor"
    return pytest.main(arguments, plugins=[BazelPlugin()])


if __name__ == "__main__":
    sys.exit(main())
