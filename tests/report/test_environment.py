import os
import subprocess

import pytest

from indexspec.report import environment
from indexspec.report.environment import scrub


def test_a_message_loses_the_folders_of_this_machine():
    said = 'in /home/ann/data: File "/srv/checkout/adapters/spelling.py", line 3'
    assert scrub(said) == 'in ~/data: File "spelling.py", line 3'


@pytest.mark.parametrize(
    ("home", "said", "kept"),
    [
        (r"C:\Users\Ann Lee", r"in C:\Users\Ann Lee\data", r"in ~\data"),
        (r"C:\Users\Ann Lee", r"no file 'C:\\Users\\Ann Lee\\data'", r"no file '~\\data'"),
        (r"C:\Users\Ann Lee", r"no file 'D:\\Users\\bob\\data'", r"no file '~\\data'"),
        ("/Users/ann", "in /Users/ann.lee/data", "in ~/data"),
        ("/srv/ann", "not in /srv/ann.", "not in ~."),
    ],
)
def test_no_part_of_a_user_name_is_left(monkeypatch, home, said, kept):
    monkeypatch.setattr(os.path, "expanduser", lambda path: home)
    assert scrub(said) == kept


@pytest.mark.parametrize(("told", "real"), [("10.16", "26.1"), ("16.0", "26.1"), ("15.5", "15.5")])
def test_macos_is_not_recorded_by_its_compatibility_version(monkeypatch, told, real):
    monkeypatch.setattr(environment, "_sysctl", lambda name: told.encode())
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "26.1\n")
    assert environment._macos_version() == real


def test_a_compilers_cache_does_not_name_the_user():
    said = "what(): kernel, /var/tmp/torchinductor_someone/dt/cdt.cpp:27, index out of bounds"
    assert scrub(said) == "what(): kernel, torchinductor/dt/cdt.cpp:27, index out of bounds"


def test_a_compilers_diagnostic_loses_its_folders():
    said = "UNKNOWN: /srv/checkout/adapter.py:113:15: error, see https://example.org/a/b.py:1"
    assert scrub(said) == "UNKNOWN: adapter.py:113:15: error, see https://example.org/a/b.py:1"
    assert scrub("note: called from\n/srv/check") == "note: called from"


def test_the_folder_of_an_installed_package_is_scrubbed():
    frame = "(0x7fb2 in /srv/job/.venv/lib/python3.11/site-packages/torch/lib/libtorch.so)"
    assert environment.scrub(frame) == "(0x7fb2 in torch/lib/libtorch.so)"
