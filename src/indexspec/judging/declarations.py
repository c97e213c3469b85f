"""What profiles and known deviations share: where they are found, and where an entry holds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from indexspec import adapters
from indexspec.model.case import Record
from indexspec.model.errors import InputError, unknown
from indexspec.report.schema import Environment


class Limited(Record, frozen=True, kw_only=True):
    """An entry that holds only where all of its limits are met."""

    versions: str | None = None
    backends: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    os_versions: str | None = None
    chip: tuple[str, ...] = ()
    architecture: tuple[str, ...] = ()

    def holds(self, backend: str, environment: Environment, package: str | None = None) -> bool:
        """`package` is the one that the entry's file is about, if that is a shipped file."""
        version = _version(environment, package)
        for system in self.os:
            if word(system) not in ("linux", "macos", "windows"):
                raise InputError(unknown("os", system, ("linux", "macos", "windows")))
        met = [
            _in_range(version, self.versions),
            _in_range(environment.os_version, self.os_versions),
            _matches(backend, self.backends),
            _matches(environment.os, self.os),
            _matches(environment.chip, self.chip),
            _matches(
                _architecture(environment.interpreter), tuple(map(_architecture, self.architecture))
            ),
        ]
        return all(met)


def _version(environment: Environment, package: str | None) -> str:
    if package == "numpy":
        return environment.numpy
    # A backend that names no framework has "numpy" for one, and its user's entries are its own.
    for name in (package, environment.framework):
        if name != "numpy" and name in environment.details:
            return environment.details[name]
    return environment.version


def word(text: str) -> str:
    return text.strip().lower()


def _architecture(name: str) -> str:
    return {"amd64": "x86_64", "aarch64": "arm64"}.get(word(name), name)


def _matches(value: str, patterns: tuple[str, ...]) -> bool:
    return not patterns or any(fnmatchcase(value.lower(), word(p)) for p in patterns)


def _in_range(version: str, specifiers: str | None) -> bool:
    """Base versions are compared, so that a build of 2.14.0a0+git counts as 2.14.0."""
    if specifiers is None:
        return True
    try:
        wanted = SpecifierSet(specifiers)
    except InvalidSpecifier:
        raise InputError(f'{specifiers!r} is not a version range such as ">=2.2,<2.9"') from None
    base = re.match(r"\d+(\.\d+)*", version)
    return base is not None and base[0] in wanted


def shipped(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in (Path(adapters.__file__).parent / folder).glob("*.toml")}


def package_of(path: Path) -> str | None:
    """The package that a shipped file is about."""
    ships = path.resolve().parent.parent == Path(adapters.__file__).resolve().parent
    return path.stem.removesuffix("-compile") if ships else None


def locate(given: str | Path, folder: str) -> Path:
    """A file, or one of those shipped in `folder` by its name."""
    names = shipped(folder)
    if isinstance(given, str) and word(given) in names:
        return names[word(given)]
    if re.fullmatch(r"[\w-]+", str(given)) and not Path(given).exists():
        raise InputError(f"no such file, and {unknown('shipped name', str(given), names)}")
    return Path(given).expanduser()


@contextmanager
def at(path: Path, place: str) -> Iterator[None]:
    """Say where in a file an error lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {place}: {error}") from None
