"""What a report says of the machine. It holds no user name, host name, folder or address."""

import ctypes
import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from indexspec import __version__
from indexspec.adapters import Backend
from indexspec.model.outcome import Description
from indexspec.report.schema import Environment

_RELEVANT = re.compile(r"(PYTORCH|TORCH|TORCHINDUCTOR|JAX|XLA|MLX|CUDA|CUPY|DJL|NPY|MTL)_|OMP_NUM")
_PRIVATE = re.compile(r"TOKEN|SECRET|KEY|PASS|AUTH|HOST|ADDR|USER|URL|PROXY")
_TRACEBACK_FOLDERS = re.compile(r'File "[^"\n]*[/\\]')
# As a compiler names a place: /folder/file.py:12. A long message can be cut in the middle of one.
_SOURCE_FOLDERS = re.compile(
    r"(?<![\w/.:])/(?:[^\s/:'\"]+/)+(?=[^\s/:]+\.(?:py|main\.cpp):\d)|\n/\S*\Z"
)
_INSTALLATIONS = re.compile(r"(?<![\w.:])[^\s'\"(]*[/\\](?:site|dist)-packages[/\\]+")
_USER_CACHES = re.compile(r"[^\s'\"]*torchinductor_[^/\\\s]+")
_HOMES = re.compile(r"(/home/|/Users/|[A-Za-z]:\\+Users\\+)[^/\\\s'\"]+")
_PLACES = re.compile(r"\b[a-z+]+://\S+|(?<![\w/)\]])(?:~|[A-Za-z]:)?(?:[/\\][\w.@+-]+){2,}")
_FOLDERS = re.compile(r"(?<![^\s'\"(\[<=])[^\s'\"(\[<=]*[/\\]")
# A path that starts outside the current folder, alone or after an option such as -I.
_OUTSIDE = re.compile(r"(-\w|[A-Za-z]:)?[/\\]|~|(.*[/\\])?\.\.[/\\]")
_OBJECT_ADDRESSES = re.compile(r" at 0x[0-9a-fA-F]{6,}(?=[>;,])")
_ADDRESSES = re.compile(r"( at | ?@ ?| )?\b0x[0-9a-fA-F]{9,}\b")


def scrub(text: str) -> str:
    """A message, a backend's name or an option, less what tells of the user or the process."""
    if named := re.fullmatch(r"(?s)(adapter:|--spec-profile=)(.*)", text):
        return named[1] + _public_path(named[2])
    if named := re.fullmatch(r"(bridge:|julia:)(\S.*)", text):
        return named[1] + _public_command(named[2])
    text = _without_known_folders(_OBJECT_ADDRESSES.sub("", text))
    return _FOLDERS.sub(lambda found: "" if _names_user(found[0]) else found[0], text)


def _logins() -> list[str]:
    return list(filter(None, map(os.environ.get, ("USER", "LOGNAME", "USERNAME"))))


def _whole_word(name: str) -> str:
    return rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])"


def _names_user(text: str) -> bool:
    return any(re.search(_whole_word(name), text) for name in _logins())


def _public_path(path: str) -> str:
    """Only the file's name, unless the path is relative and so means the same to others."""
    if not (_OUTSIDE.match(path) or _names_user(path)):
        return path
    return re.split(r"[/\\]", _without_homes(path).rstrip("/\\"))[-1]


def _public_command(command: str) -> str:
    try:
        words = shlex.split(command, posix=os.name != "nt")
    except ValueError:
        words = command.split()
    public = list(map(_public_word, words))
    return command if public == words else shlex.join(public)


def _public_word(word: str) -> str:
    """A word of a command, such as an option or a list of paths, less private paths and logins."""
    word = re.sub(r"[^=:;\"]+", lambda part: _public_path(part[0]), word)
    word = re.sub(r"[\w.-]+@[\w.-]+", "USER@HOST", word)
    return re.sub(r"[^=:;]+", lambda part: "USER" if part[0] in _logins() else part[0], word)


def _public_detail(text: str) -> str:
    """What a backend says of itself is the same in every process, and names no folder."""
    if _OUTSIDE.match(text):
        text = _public_word(text)
    text = _ADDRESSES.sub("", scrub(text))
    return _PLACES.sub(lambda place: _public_path(place[0]), text)


def _without_known_folders(text: str) -> str:
    """Take out home folders, caches named for the user, and the folders of source and packages."""
    text = _INSTALLATIONS.sub("", _SOURCE_FOLDERS.sub("", text))
    text = _USER_CACHES.sub("torchinductor", _TRACEBACK_FOLDERS.sub('File "', text))
    return _without_homes(text)


def _without_homes(text: str) -> str:
    # The user's own goes first, since its name may hold a space. A repr doubles its backslashes.
    if len(home := os.path.expanduser("~").rstrip("/\\")) > 1:
        pattern = r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", home)))
        text = re.sub(rf"{pattern}(?![\w-]|\.\w)", "~", text)
    return _HOMES.sub("~", text)


def impersonal(text: str) -> str:
    """A framework's own account of the machine, less names, paths, processes and secrets."""
    text = re.sub(r"node='[^']*', ", "", re.split(r"\n[^\n]*\n\| Processes:", text)[0])
    kept: list[str] = []
    for line in _without_known_folders(text).splitlines():
        if setting := re.fullmatch(r"([A-Z][A-Z0-9_]*)=(.*)", line):
            kept += map("=".join, _variables({setting[1]: setting[2]}).items())
        else:
            kept.append(_PLACES.sub("(a path)", line))
    text = "\n".join(kept)
    for name in (platform.node(), platform.node().partition(".")[0], *_logins()):
        # A shorter one is likelier to be a word of the report than to tell anyone apart.
        if len(name) > 3:
            text = re.sub(_whole_word(name), "(a name)", text)
    return text.strip()


def _sysctl(name: str) -> bytes:
    """A sysctl's value, asked in this process: a child could run outside Rosetta."""
    value, size = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
    failed = ctypes.CDLL(None).sysctlbyname(name.encode(), value, ctypes.byref(size), None, 0)
    return b"" if failed else value.raw[: size.value].rstrip(b"\0")


def _macos_version() -> str:
    """The true version of macOS. A Python built with an old SDK is told 10.16 or 16.0."""
    version = _sysctl("kern.osproductversion").decode() or platform.mac_ver()[0]
    if version in ("10.16", "16.0"):
        command, plain = ["/usr/bin/sw_vers", "-productVersion"], {"SYSTEM_VERSION_COMPAT": "0"}
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.check_output(command, env=plain, text=True, timeout=10).strip()
    return version


def _platform() -> tuple[str, str, str, bool]:
    """The system, its version, the chip, and whether Rosetta translates this process."""
    if platform.system() == "Darwin":
        chip = _sysctl("machdep.cpu.brand_string").decode()
        return "macos", _macos_version(), chip, _sysctl("sysctl.proc_translated") == b"\x01"
    if platform.system() == "Linux":
        cpuinfo = Path("/proc/cpuinfo")
        found = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
        # The rest of a kernel's release is free text, and can name its builder.
        return "linux", re.split(r"[^\d.]", platform.release())[0], found[1] if found else "", False
    return platform.system().lower(), platform.version(), platform.processor(), False


def _variables(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: "(a path)" if re.search(r"[/\\]", value) else value[:200]
        for name, value in sorted(variables.items())
        if _RELEVANT.match(name) and not _PRIVATE.search(name)
    }


def describe(backend: Backend, description: Description) -> Environment:
    system, version, chip, rosetta = _platform()
    interpreter = platform.machine().lower()
    return Environment(
        indexspec=__version__,
        framework=backend.framework,
        version=_public_detail(description.version),
        device=_public_detail(description.device),
        dtypes=description.dtypes,
        details={name: _public_detail(value) for name, value in description.details.items()},
        python=f"{sys.implementation.name} {platform.python_version()}",
        numpy=np.__version__,
        os=system,
        os_version=version,
        chip=chip,
        machine="arm64" if rosetta else interpreter,
        interpreter=interpreter,
        rosetta=rosetta,
        variables=_variables({**os.environ, **backend.variables}),
    )
