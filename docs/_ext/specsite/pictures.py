"""Pictures of which source cell lands where. The reference computes every one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from indexspec.explaining.picture import Grid, grid, hues_for, numbered
from indexspec.model.case import Array
from indexspec.model.contents import contents
from indexspec.reading import notation
from indexspec.reference.cases import permitted

_EYE = "x = array([1, 2, 3, 4, 5], shape=(5, 5)); i = eye(5); x[i]"
_ROWS = "x = [[1, 2, 3], [4, 5, 6]]"

# By the clause that they follow: a case that reads, and the choice of that clause to draw it under.
SCENES: Mapping[str, Sequence[tuple[str, str | None]]] = {
    "array.zip": [("x = count((3, 4)); i = [0, 2]; j = [1, 3]; x[i, j]", None)],
    "array.broadcast": [("x = count((3, 4)); i = [[0], [2]]; j = [0, 1, 3]; x[i, j]", None)],
    "mask.order": [
        ("x = count((2, 3)); m = [[False, True, True], [True, False, False]]; x[m]", None)
    ],
    "mask.partial": [("x = count((3, 4)); m = [True, False, True]; x[m]", None)],
    "mixed.integer": [
        ("x = count((2, 3, 4)); x[0, :, [0, 1]]", None),
        ("x = count((2, 3, 4)); x[0, :, 0:2]", None),
    ],
    "mixed.adjacent": [("x = count((2, 3, 4)); x[:, [0, 2, 1], [1, 3, 0]]", None)],
    "mixed.separated": [("x = count((2, 3, 4)); x[[0, 1], :, [1, 3]]", None)],
    "coerce.float": [(_EYE, choice) for choice in ("reject", "mask", "integer", "flat-take")],
    "along.take": [("x = count((2, 3)); i = [[2, 0], [1, 1]]; take_along_axis(x, i, 1)", None)],
    "tile.whole": [(f"{_ROWS}; tile(x, (1, 2))", None), (f"{_ROWS}; repeat(x, 2, axis=1)", None)],
    "repeat.each": [(f"{_ROWS}; repeat(x, 2, axis=0)", None), (f"{_ROWS}; tile(x, (2, 1))", None)],
}


@dataclass(frozen=True)
class Picture:
    code: str
    choice: str | None
    source: Grid
    indices: Sequence[Grid]
    result: Grid | None  # None: the case is refused
    axes: Sequence[str]  # where each axis of the result came from


def pictures(clause: str) -> Iterator[Picture]:
    for text, choice in SCENES.get(clause, ()):
        case = notation.parse(text)
        choices = {clause: choice} if choice else {}
        x, answer = contents(case.x), permitted(case, choices)
        result, hues = None, {}
        if answer.results:
            # The same operation on a source that holds its own positions tells where each went.
            origins = permitted(case.changed(x=Array("int64", x.shape)), choices).results[0]
            hues = hues_for(origins)
            result = grid("result", answer.results[0], origins, hues)
        _, *definitions, code = text.split("; ")
        indices = []
        for definition in definitions:
            name, _, operand = definition.partition(" = ")
            values = contents(notation.parse_array(operand))
            indices.append(grid(name, values, numbered(values), {}))
        axes = answer.origins if clause.startswith("mixed.") else ()
        yield Picture(code, choice, grid("x", x, numbered(x), hues), indices, result, axes)
