#!/bin/sh
# Make a virtual environment with a Python that will do. macOS ships 3.9, which will not.
# Usage: make_venv.sh FOLDER [PYTHON [NEWEST_MINOR_VERSION]]
set -eu
folder=$1 given=${2:-} newest=${3:-99}
# indexspec runs on 3.10, but there pip settles for an older torch and says nothing.
oldest=11
[ -z "$given" ] || oldest=10
wanted="Python 3.$oldest or later"
[ "$newest" = 99 ] || wanted="Python 3.$oldest to 3.$newest"

is_from() {
  "$1" -c "import sys; sys.exit(not (3, $2) <= sys.version_info[:2] <= (3, $newest))" 2>/dev/null
}

# Under Rosetta, torch stops at 2.2.2 and MLX does not install.
is_native() {
  [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" != 1 ] ||
    "$1" -c "import platform, sys; sys.exit(platform.machine() != 'arm64')"
}

make_with() {
  echo "Making $folder with $1"
  # A half-made environment would pass for a whole one the next time.
  "$@" "$folder" || { rm -f "$folder/bin/python"; exit 1; }
  exit 0
}

if [ -n "$given" ]; then
  if ! is_from "$given" "$oldest"; then
    echo "This needs $wanted, and PYTHON=$given is none." >&2
    exit 1
  fi
  is_from "$given" 11 || echo "On Python 3.10, pip installs an older torch, jax and NumPy."
  make_with "$given" -m venv
fi

for python in python3 python3.13 python3.12 python3.14 python3.11; do
  is_from "$python" "$oldest" && is_native "$python" && make_with "$python" -m venv
done

for uv in uv "$HOME/.local/bin/uv"; do
  command -v "$uv" >/dev/null && make_with "$uv" venv --seed --python 3.13
done

if command -v brew >/dev/null; then
  remedy="brew install python@3.13"
else
  remedy="curl -LsSf https://astral.sh/uv/install.sh | sh"
fi
for python in python3 python3.10; do
  if is_from "$python" 10 && is_native "$python"; then
    echo "To test older frameworks on Python 3.10, give make PYTHON=$python." >&2
    break
  fi
done
printf 'This needs %s, and found none. Run this, and then make again:\n\n  %s\n\n' \
  "$wanted" "$remedy" >&2
exit 1
