"""An output folder holds one whole run, and the user's files are safe in it."""

import pytest

from togsim_target import Error
from togsim_toolchain import OutputFolder


def keep(folder, tool="report", inputs=(), **files):
    with OutputFolder(folder, tool, inputs=inputs) as output:
        for name, text in files.items():
            output.write(name.replace("_", "/"), text)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_run_replaces_only_its_own_earlier_files(tmp_path):
    keep(tmp_path, a="1", k_old_x="1", k_mine_x="1")
    keep(tmp_path, "sweep", table="2")
    (tmp_path / "k/mine/notes").write_text("mine")
    keep(tmp_path, a="3", k_new_x="3")
    assert contents(tmp_path) == {"a": "3", "k/new/x": "3", "k/mine/notes": "mine", "table": "2"}
    assert not (tmp_path / "k/old").exists()


def test_a_failed_run_leaves_the_earlier_one(tmp_path):
    keep(tmp_path, a="1")
    with pytest.raises(KeyboardInterrupt), OutputFolder(tmp_path, "report") as output:
        output.write("a", "2")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "1"}


def test_a_file_that_was_edited_or_is_read_is_never_overwritten(tmp_path):
    keep(tmp_path, a="1", b="1")
    with pytest.raises(Error, match="this run reads it"):
        keep(tmp_path, inputs=[tmp_path / "a"], a="2")
    (tmp_path / "b").write_text("edited")
    with pytest.raises(Error, match="not as togsim left it"):
        keep(tmp_path, a="2", b="2")
    assert contents(tmp_path) == {"a": "1", "b": "edited"}
