"""Where in the program a call was made."""

import linecache
import os
import re
import sysconfig
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import NamedTuple

_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\]")
_NOT_THE_USERS = ("<frozen", sysconfig.get_path("stdlib"), os.path.dirname(__file__))
# The frame that starts a watched program; see `program.BOOT`.
BOOT_NAME = "<string>"


class Place(NamedTuple):
    """The innermost line of the user's own code, and the library's line if it made the call."""

    file: str
    line: int
    library_file: str = ""
    library_line: int = 0

    @property
    def source(self) -> str:
        return linecache.getline(self.library_file or self.file, self.library_line or self.line)

    def __str__(self) -> str:
        users_line = f"{_short(self.file)}:{self.line}"
        if not self.library_file:
            return users_line
        return f"{users_line}, in {_short(self.library_file)}:{self.library_line}"


@lru_cache(maxsize=4096)
def _is_library(file: str) -> bool:
    return file.startswith(_NOT_THE_USERS) or file == BOOT_NAME or bool(_INSTALLED.match(file))


def place_of(caller: FrameType) -> Place:
    file, line = caller.f_code.co_filename, caller.f_lineno
    frame: FrameType | None = caller
    while frame is not None and _is_library(frame.f_code.co_filename):
        frame = frame.f_back
    if frame is None or frame is caller:
        return Place(file, line)
    return Place(frame.f_code.co_filename, frame.f_lineno, file, line)


def place_in(traceback: str) -> Place | None:
    """The last line of the user's own that a printed traceback names."""
    frames = [Place(file, int(n)) for file, n in re.findall(r'File "(.*)", line (\d+)', traceback)]
    return next((place for place in reversed(frames) if not _is_library(place.file)), None)


@lru_cache(maxsize=4096)
def _short(file: str) -> str:
    """The shortest path that still finds the file, since it goes into a report."""
    if installed := _INSTALLED.match(file):
        return Path(file[installed.end() :]).as_posix()
    try:
        return Path(file).relative_to(Path.cwd()).as_posix()
    except (ValueError, OSError):
        return Path(file).name
