"""Build the site to publish: today's at the root, and each version in a folder of its own."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from indexspec import __version__

ROOT = Path(__file__).resolve().parent.parent
CURRENT = ".".join(__version__.split(".")[:2])


def build(checkout: Path, out: Path, version: str) -> None:
    """With that checkout's own package, and so its own clauses."""
    variables = {"PYTHONPATH": str(checkout / "src"), "INDEXSPEC_VERSION_FOLDER": f"{version}/"}
    with tempfile.TemporaryDirectory() as doctrees:
        options = ["-q", "-W", "--keep-going", "-b", "html", "-d", doctrees]
        words = [sys.executable, "-m", "sphinx", *options, checkout / "docs", out / version]
        subprocess.run(words, env=os.environ | variables, check=True)


def build_released(commit: str, out: Path, version: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", commit], cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        build(Path(folder).resolve(), out, version)


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR", help="a folder that does not exist yet")
    out = parser.parse_args(arguments).out.resolve()
    if out.exists():
        parser.error(f"{out} exists already")
    released = msgspec.toml.decode((ROOT / "docs" / "versions.toml").read_bytes())
    try:
        for version, commit in released.items():
            build_released(commit, out, version)
        build(ROOT, out, CURRENT)
    except subprocess.CalledProcessError as error:
        print(f"Not built: {error}", file=sys.stderr)
        return 1
    shutil.copytree(out / CURRENT, out, dirs_exist_ok=True)
    print(f"Built {', '.join([*released, CURRENT])} in {out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
