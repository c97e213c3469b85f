"""Build the Java bridge into the user's cache on first use, and say how to start it."""

import contextlib
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from indexspec.adapters.djl import native, toolchain
from indexspec.adapters.djl.toolchain import StepFailed
from indexspec.model.errors import InputError, Unavailable
from indexspec.supervisor import progress

DEFAULT_VERSION = "0.36.0"
PROJECT = Path(__file__).parent / "java"

_JVM_OPTIONS = (
    "--enable-native-access=ALL-UNNAMED",
    # Standard output belongs to the protocol.
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
    "-Xlog:all=warning:stderr",
    "-XX:-CreateCoredumpOnCrash",
    # The optimising compiler would take one of the cores, and never earn it back.
    "-XX:TieredStopAtLevel=1",
    # Only a collection frees DJL's direct buffers, so the young generation is kept small.
    "-XX:+UseSerialGC",
    "-Xmn32m",
    "-Xms64m",
    "-Xmx2g",
    "-XX:MaxDirectMemorySize=256m",
)


@dataclass(frozen=True)
class Runtime:
    java: str
    class_path: str
    environment: Mapping[str, str]

    def command(self, *main: str) -> list[str]:
        """The JVM's command line. `main` is a class or a source file, then its arguments."""
        crash_log = f"-XX:ErrorFile={toolchain.cache() / 'last-crash.log'}"
        return [self.java, *_JVM_OPTIONS, crash_log, "-cp", self.class_path, *main]


def version() -> str:
    chosen = os.environ.get("INDEXSPEC_DJL_VERSION", "").strip() or DEFAULT_VERSION
    if not re.fullmatch(r"\d+\.\d+\.\d+(-SNAPSHOT)?", chosen):
        raise InputError(
            f"INDEXSPEC_DJL_VERSION is {chosen!r}, not a version like {DEFAULT_VERSION}"
        )
    return chosen


def _build_folder() -> Path:
    return toolchain.cache() / f"{version()}-{_fingerprint()}"


def is_built() -> bool:
    return _build_folder().exists()


def runtime(device: str = "cpu") -> Runtime:
    djl, java, cache = version(), toolchain.java(), toolchain.cache()
    build = _build_folder()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with _lock(cache / "lock"):
            if not build.exists():
                _build(djl, build)
            jar, variables = native.provide(build, cache / "libtorch", device)
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(
            f"cannot set DJL up in {cache}: {error}. Set INDEXSPEC_CACHE to a writable folder."
        ) from None
    paths = [build / "target" / "classes", *sorted((build / "lib").glob("*.jar")), jar]
    class_path = os.pathsep.join(map(str, filter(None, paths)))
    # Left over from other work, these would send DJL looking for another libtorch.
    stale = ("PYTORCH_VERSION", "PYTORCH_FLAVOR", "PYTORCH_LIBRARY_PATH")
    inherited = {name: text for name, text in toolchain.environment().items() if name not in stale}
    # libtorch's idle threads would spin on the gate's core.
    return Runtime(java, class_path, {"OMP_WAIT_POLICY": "PASSIVE"} | inherited | variables)


def _sources() -> list[Path]:
    return [PROJECT / "pom.xml", *sorted((PROJECT / "src").rglob("*.java"))]


def _fingerprint() -> str:
    return blake2b(b"".join(path.read_bytes() for path in _sources()), digest_size=5).hexdigest()


def copy_project(folder: Path) -> None:
    """The installed package may be read-only, and a plain copy would be so too."""
    for path in _sources():
        copy = folder / path.relative_to(PROJECT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())


def _build(djl: str, build: Path) -> None:
    staged = build.with_name("staged")
    shutil.rmtree(staged, ignore_errors=True)
    copy_project(staged)
    progress(f"building the bridge for DJL {djl} with Maven, once, in {build}")
    doing = "building the DJL bridge"
    try:
        goals = "compile", "dependency:copy-dependencies", "-DoutputDirectory=lib"
        toolchain.maven(doing, staged, f"-Ddjl.version={djl}", *goals)
        native.fetch(doing, staged, f"pytorch-jni:{native.torch_version(staged)}-{djl}", "lib")
    except StepFailed as failure:
        raise Unavailable(
            f"Maven could not build the bridge for DJL {djl}:\n{failure}\nIt needs a full JDK "
            f"{toolchain.JAVA_RELEASE} or later, and a Maven repository that has that DJL."
        ) from None
    staged.replace(build)


@contextlib.contextmanager
def _lock(path: Path) -> Iterator[None]:
    """SQLite's is the standard library's one file lock that is portable and dies with its owner."""
    wait = toolchain.HEARTBEAT_SECONDS
    with contextlib.closing(
        sqlite3.connect(path, timeout=wait, isolation_level=None)
    ) as connection:
        while True:
            try:
                connection.execute("BEGIN EXCLUSIVE")
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error):
                    raise
                progress("waiting for another process to set DJL up")
        yield
