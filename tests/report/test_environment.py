import os
import subprocess

import pytest

from indexspec.adapters import registry
from indexspec.model.outcome import Description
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


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("adapter:/data/Ann Lee/x.py:C", "adapter:x.py:C"),
        ("adapter:~/work/x.py:C", "adapter:x.py:C"),
        ("adapter:../lee/x.py:C", "adapter:x.py:C"),
        ("adapter:ann/x.py:C", "adapter:x.py:C"),
        (r"adapter:D:\lee\x.py:C", "adapter:x.py:C"),
        ("adapter:examples/x.py:C", "adapter:examples/x.py:C"),
        ("--spec-profile=/scratch/lee/mine.toml", "--spec-profile=mine.toml"),
        ("bridge:/opt/lee/bin/python '/data/Ann Lee/b.py' -v", "bridge:python b.py -v"),
        (
            "bridge:java -cp /a/b.jar:/c/d.jar --at=/data/ann",
            "bridge:java -cp b.jar:d.jar --at=USER",
        ),
        ("bridge:ssh lee@box.example.org run", "bridge:ssh USER@HOST run"),
        ("bridge:python examples/b.py", "bridge:python examples/b.py"),
        ("cannot open /scratch/ann/lib/k.so: too short", "cannot open k.so: too short"),
        ("no <lib.Array object at 0x7f3a5c0d1e50> here", "no <lib.Array object> here"),
    ],
)
def test_names_options_and_messages_hold_no_private_folder(monkeypatch, given, kept):
    monkeypatch.setenv("USER", "ann")
    assert (scrub(given), scrub(kept)) == (kept, kept)


def test_a_backends_account_of_itself_holds_no_address_and_no_folder():
    details = {"context": "Context(0x55d0c0a1b2c0)", "known": "/data/Ann Lee/known.toml"}
    details["library"] = "loaded from /opt/lee/lib/libdevice.so"
    told = Description("1.0", "<device object at 0x7f3a5c0d1e50>", (), details)
    described = environment.describe(registry.resolve("numpy"), told)
    assert described.device == "<device object>"
    assert list(described.details.values()) == [
        "Context()",
        "known.toml",
        "loaded from libdevice.so",
    ]
