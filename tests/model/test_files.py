import errno
import os

import pytest

from indexspec.model import files, limits, notation
from indexspec.model.errors import InputError
from indexspec.model.stored import StoredCase, encode, restored
from indexspec.report import schema


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    path = tmp_path / "report.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((InputError, KeyboardInterrupt)):
        files.write(path, "new")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("report.json", "old")]


def test_a_path_under_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot write"):
        files.check_writable(tmp_path / "file" / "report.json")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "not valid JSON"),
        (b"[]", "expected an object"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": 99, "novel": 1}', "upgrade indexspec"),
        (b'{"format": 1}', "missing required field"),
        (b'{"format": "\xe9"}', "not UTF-8"),
    ],
    ids=range(6),
)
def test_a_bad_report_is_refused_by_name(tmp_path, content, said):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.json.*{said}"):
        schema.load(tmp_path / "bad.json")


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="past the limit"):
        schema.load(tmp_path / "huge.json")


def test_a_stored_program_opens_with_steps_of_every_kind(tmp_path):
    case = notation.parse("x = count((3,)); (x + 1).flip(0)[0]")
    (path := tmp_path / "case.json").write_bytes(encode(case))
    assert restored(files.load(path, StoredCase, "json")) == case
