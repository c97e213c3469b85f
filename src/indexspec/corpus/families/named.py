"""Cases with names of their own: founding reports, and examples of clauses and of deviations."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from indexspec.corpus.design.family import Family
from indexspec.model.case import Case, Level
from indexspec.model.clauses import clauses
from indexspec.model.stored import encode
from indexspec.reading.examples import examples_of
from indexspec.reading.notation import parse

EXAMPLES = "examples."
DEVIATIONS = f"{EXAMPLES}deviations"
_KNOWN = Path(__file__).parents[2] / "adapters" / "known"

_ROW = "[1, 0, 2, 0, -100, -100, -100]"
_KEPT = "[True, True, True, True, False, False, False]"
_MATRIX = f"x = [{_ROW}, {_ROW}]"
_TILED = "x = array([1, 2, 3, 4, 5], shape=(5, 5), dtype=float32)"
_OFF_DIAGONAL = "spots((5, 5), at=(1, 7, 13, 19), dtype=float32)"

FOUNDING = {
    "jax-20675": "x = zeros((2, 2, 2), bool); x[:, :, 0] = True",
    "jax-20675-middle-axis": "x = zeros((2, 2, 2), bool); x[:, 0, :] = True",
    "jax-20675-first-axis": "x = zeros((2, 2, 2), bool); x[0] = True",
    "jax-20675-float32": "x = zeros((2, 2, 2), float32); x[:, :, 0] = 1.0",
    "pytorch-125100": f"{_MATRIX}; x[[{_KEPT}, {_KEPT}]]",
    "pytorch-125100-masked-select": f"{_MATRIX}; masked_select(x, [{_KEPT}, {_KEPT}])",
    "pytorch-125100-host-mask": f"{_MATRIX}; x[array([{_KEPT}, {_KEPT}], place=host)]",
    "pytorch-125100-rank-1": f"x = {_ROW}; x[{_KEPT}]",
    "flux-958": "x = [0, 2, 1, 2]; host_reads(one_hot_map(x, 3))",
    "flux-958-values": "x = [0, 2, 1, 2]; one_hot_map(x, 3)",
    "djl-1799": f"{_TILED}; x[eye(5)]",
    "djl-1799-off-diagonal": f"{_TILED}; x[{_OFF_DIAGONAL}]",
    "djl-1799-mask": f"{_TILED}; x[eye(5, dtype=bool)]",
    "djl-1799-tile": "x = array([1, 2, 3, 4, 5], dtype=float32); tile(x, (5, 1))",
}


# Reported bugs that are fixed, and so are no example of a known deviation.
_FIXED = (
    'x = count((2, 3, 1), float32, layout="permuted"); put(x, [1], -1.0, axis=1)',  # pytorch#178952
    'graph = "dynamic"; x = count((3, 3), float32); y = x * 3; z = y.reshape(-1); '
    "repeat(z, 2).flip(0)",  # pytorch#187027
    'x = zeros((2,), float32); i = [5]; grad(vmap(x.at[i].get(mode="clamp"), i=0), x)',  # jax#25878
    'x = count((2, 2), float32); i = array([[0, 1]], layout="transposed"); '
    "take_along_axis(x, i, axis=0)",  # pytorch#129093
    "x = ones((3,), float32); v = ones((1,), float32); "
    'grad(x.at[:1].set(v), x, cotangent="expanded")',  # pytorch#180164
    "x = count((3, 16), float32); x[[1]] = 9.0; x[...] = x + x.flip(0)",  # pytorch#198270
    "x = zeros((1, 2), float32); y = (x * 2).broadcast_to(3, 2); "
    "put(y, [1], ones((1, 2), float32), axis=0, accumulate=True)",  # pytorch#183986
)


def founding() -> Family:
    def rows() -> Iterator[Case]:
        return (replace(parse(text), name=name) for name, text in FOUNDING.items())

    return Family("founding", rows)


def examples() -> list[Family]:
    chapters = dict.fromkeys(clause.chapter for clause in clauses().values() if clause.listing)
    printed = [
        Family(EXAMPLES + chapter.replace("_", "-"), partial(_examples, chapter))
        for chapter in chapters
    ]
    return [*printed, Family(DEVIATIONS, _deviations, first_tier="standard")]


def _deviations() -> Iterator[Case]:
    """A bug in one framework is the best test of the next, under whatever spellings that has."""
    return iter(reported())


@cache
def reported() -> dict[Case, tuple[Level, ...]]:
    """The examples of known deviations, each with the levels that it needs where it was seen."""
    files = (msgspec.toml.decode(path.read_bytes()) for path in sorted(_KNOWN.glob("*.toml")))
    texts = [entry["example"] for file in files for entry in file.get("deviation", ())]
    found = {replace(c, spelling=None, levels=()): c.levels for c in map(parse, [*texts, *_FIXED])}
    return {
        case: levels for case, levels in found.items() if encode(case) not in _first_appearances()
    }


def _examples(chapter: str) -> Iterator[Case]:
    return (case for first, case in _first_appearances().values() if first == chapter)


@cache
def _first_appearances() -> dict[bytes, tuple[str, Case]]:
    found: dict[bytes, tuple[str, Case]] = {}
    for clause in clauses().values():
        for example in examples_of(clause):
            found.setdefault(encode(example.case), (clause.chapter, example.case))
    return found
