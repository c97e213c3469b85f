"""libtorch for DJL, by the first route that works."""

import os
import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

from indexspec.adapters.djl.toolchain import StepFailed, maven, run
from indexspec.model.errors import Unavailable
from indexspec.supervisor import progress


def classifier() -> str:
    system = {"darwin": "osx", "win32": "win"}.get(sys.platform, sys.platform)
    machine = platform.machine().lower()
    return f"{system}-{({'amd64': 'x86_64', 'arm64': 'aarch64'}).get(machine, machine)}"


def torch_version(build: Path) -> str:
    """The release of libtorch that this DJL's engine was made for."""
    with zipfile.ZipFile(next((build / "lib").glob("pytorch-engine-*.jar"))) as jar:
        properties = jar.read("pytorch-engine.properties").decode()
    found = re.search(r"^pytorch_version=(\d+\.\d+\.\d+)", properties, re.MULTILINE)
    if not found:
        raise Unavailable("this DJL does not say which libtorch it needs; choose another version")
    return found[1]


def flavor(build: Path, device: str) -> str:
    """The build of libtorch, such as cpu or cu128, for which DJL has a JNI library here."""
    with zipfile.ZipFile(next((build / "lib").glob("pytorch-jni-*.jar"))) as jar:
        names = "\n".join(jar.namelist())
    wanted = r"cu\d+" if device == "gpu" else "cpu"
    found: list[str] = re.findall(rf"^jnilib/{classifier()}/({wanted})/", names, re.MULTILINE)
    if not found:
        kind = "CUDA " if device == "gpu" else ""
        raise Unavailable(f"this DJL has no {kind}JNI library for {classifier()}")
    return max(found)


def fetch(doing: str, build: Path, artifact: str, folder: str) -> None:
    options = f"-Dartifact=ai.djl.pytorch:{artifact}", f"-DoutputDirectory={folder}"
    maven(doing, build, "dependency:copy", *options)


def provide(build: Path, store: Path, device: str) -> tuple[Path | None, dict[str, str]]:
    """A jar for the class path, or else the variables that lead DJL to a folder of libraries."""
    version, kind = torch_version(build), flavor(build, device)
    named = {"PYTORCH_VERSION": version, "PYTORCH_FLAVOR": kind}
    if library_path := os.environ.get("PYTORCH_LIBRARY_PATH"):
        if not any(any(Path(folder).glob("*torch.*")) for folder in library_path.split(os.pathsep)):
            raise Unavailable(f"PYTORCH_LIBRARY_PATH is {library_path}, which holds no libtorch")
        chosen = {name: os.environ.get(name) or text for name, text in named.items()}
        return None, {**chosen, "PYTORCH_LIBRARY_PATH": library_path}

    jar = store / f"pytorch-native-{kind}-{version}-{classifier()}.jar"
    links = store / f"{version}-{kind}"
    if not jar.exists() and not links.exists():
        _install(build, version, kind, jar, links)
    if jar.exists():
        return jar, {}
    # conda-forge's libtorch may need a newer C++ runtime than the one that the JVM would load.
    runtime = _conda_prefix(links) / "lib" / "libstdc++.so.6"
    preload = {"LD_PRELOAD": runtime.name, "LD_LIBRARY_PATH": str(links)}
    return None, {
        **named,
        "PYTORCH_LIBRARY_PATH": str(links),
        **(preload if runtime.exists() else {}),
    }


def _install(build: Path, version: str, kind: str, jar: Path, links: Path) -> None:
    progress(f"fetching libtorch {version} ({kind}) with Maven, once")
    jar.parent.mkdir(exist_ok=True)
    try:
        artifact = f"pytorch-native-{kind}:{version}:jar:{classifier()}"
        fetch("fetching libtorch", build, artifact, "fetching")
        (build / "fetching" / jar.name).replace(jar)
        return
    except StepFailed as failure:
        by_maven = failure
    try:
        _from_conda(version, kind, links)
    except StepFailed as by_conda:
        raise Unavailable(
            f"DJL needs libtorch {version} ({kind}), and no route gave it.\n"
            f"  Maven: {by_maven}\n  conda-forge: {by_conda}\n"
            f"Set PYTORCH_LIBRARY_PATH to a folder with the libraries of libtorch {version}, such "
            f"as torch/lib in an environment that has torch=={version}."
        ) from None


def _conda_prefix(links: Path) -> Path:
    return links.with_name(f"{links.name}-conda")


def _from_conda(version: str, kind: str, links: Path) -> None:
    if kind != "cpu" or sys.platform == "win32":
        raise StepFailed("this route serves only the CPU build, on Linux and macOS")
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        raise StepFailed("none of micromamba, mamba and conda is on PATH")
    progress(f"Maven has no libtorch {version}; fetching it from conda-forge, once")
    prefix, staged = _conda_prefix(links), links.with_name(f"{links.name}-staged")
    for leftover in (prefix, staged):
        shutil.rmtree(leftover, ignore_errors=True)
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    package = f"libtorch={version}=cpu*"
    run("fetching libtorch", [conda, "create", *options, "--channel", "conda-forge", package])
    # DJL loads nearly every library in the folder that it is given, and one failure is fatal.
    staged.mkdir()
    for pattern in ("libc10.*", "libtorch_cpu.*", "libtorch.*", "libstdc++.so.6"):
        for library in (prefix / "lib").glob(pattern):
            (staged / library.name).symlink_to(library)
    staged.replace(links)
