import os
import stat
import threading

import pytest

from kerasimpute.core.atomic import replacing
from kerasimpute.errors import DataError


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


def test_the_file_appears_only_when_the_block_ends(tmp_path):
    path = tmp_path / "out.csv.gz"
    with replacing(path) as draft:
        draft.write_text("new")
        assert draft.name == path.name
        assert not path.exists()
    assert path.read_text() == "new"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_earlier_file_and_no_litter(tmp_path, failure):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(failure), replacing(path) as draft:
        draft.write_text("half")
        raise failure
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_permissions_are_the_earlier_files_or_else_the_usual_ones(tmp_path):
    usual, new, private = (tmp_path / name for name in ("usual", "new", "private"))
    usual.touch()
    private.touch(0o600)
    write(new, "new")
    write(private, "new")
    assert new.stat().st_mode == usual.stat().st_mode
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_link_keeps_pointing_at_the_replaced_file(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.write_text("old")
    link.symlink_to(real)
    write(link, "new")
    assert link.is_symlink()
    assert real.read_text() == "new"


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_text()), daemon=True)
    reader.start()
    write(pipe, "new")
    reader.join(10)
    assert received == ["new"]
    assert pipe.is_fifo()


@pytest.mark.parametrize(("name", "cause"), [("absent/out.csv", "exists"), (".", "is a folder")])
def test_an_impossible_place_is_named(tmp_path, name, cause):
    with pytest.raises(DataError, match=f"cannot write {tmp_path}.*{cause}"):
        write(tmp_path / name, "new")
