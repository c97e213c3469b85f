"""Which element goes where, as grids of coloured cells: for the site, and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from math import prod

import numpy as np

from indexspec.model.case import Case, Shape
from indexspec.model.contents import contents, to_python
from indexspec.model.dtypes import Values
from indexspec.reading.explanation import explain

_CELLS = 400
_FLEX = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:"
_CELL = "min-width:1.7em;padding:0.2em 0.3em;border-radius:3px;text-align:center;"


@dataclass(frozen=True)
class Box:
    text: str
    origin: int | None = None  # the flat position in the source, if that cell is selected
    hue: int = 0


@dataclass(frozen=True)
class Grid:
    name: str
    shape: Shape
    planes: Sequence[Sequence[Sequence[Box]]]


def grid(name: str, values: Values, origins: Values, hues: Mapping[int, int]) -> Grid:
    """The array as cells, each in the hue of its origin if that has one."""
    boxes, numbers = np.empty(values.size, object), to_python(values.reshape(-1))
    for place, (value, origin) in enumerate(zip(numbers, origins.flat, strict=True)):
        text = _cell_text(value)
        boxes[place] = Box(text, int(origin), hues[origin]) if origin in hues else Box(text)
    rows, columns = (1, 1, *values.shape)[-2:]
    return Grid(name, values.shape, boxes.reshape(prod(values.shape[:-2]), rows, columns).tolist())


def _cell_text(value: complex) -> str:
    if isinstance(value, bool):
        return "T" if value else "F"
    return str(value) if isinstance(value, int) else format(value, ".3g")


def hues_for(origins: Values) -> dict[int, int]:
    selected = np.unique(origins).tolist()
    return {origin: 25 + 330 * n // len(selected) for n, origin in enumerate(selected)}


def numbered(values: Values) -> Values:
    return np.arange(values.size).reshape(values.shape)


def page(case: Case | None, choices: Mapping[str, str], text: str) -> str:
    """The picture, if it is small enough to take in, above the text. It needs no style sheet."""
    grids = _scene(case, choices) if case and 0 < case.x.size <= _CELLS else []
    drawn = '<div style="align-self:center">&rarr;</div>'.join(map(_html, grids))
    figure = f'<div style="{_FLEX}1.2em;font:12px monospace">{drawn}</div>' if drawn else ""
    return f'<div>{figure}<pre style="white-space:pre-wrap">{escape(text)}</pre></div>'


def _scene(case: Case, choices: Mapping[str, str]) -> list[Grid]:
    told = explain(case, choices)
    selected, result = told.selection, told.values
    if selected is None or result is None or prod(n or 1 for n in selected.shape) > _CELLS:
        return []
    x, origins = contents(case.x), selected.positions
    origins = np.where(origins < x.size, origins, -1)  # of another array, or a constant
    if selected.stray is not None:
        origins = np.where(selected.stray, -1, origins)
    hues = hues_for(origins[origins >= 0])
    name, sources = ("x after", numbered(x)) if case.writes else ("result", origins)
    return [grid("x", x, numbered(x), hues), grid(name, result, sources, hues)]


def _html(drawn: Grid) -> str:
    columns = f"grid-template-columns:repeat({(1, *drawn.shape)[-1]},auto)"
    planes = "".join(
        f'<div style="display:grid;gap:2px;{columns}">'
        f"{''.join(_cell(box) for row in plane for box in row)}</div>"
        for plane in drawn.planes
    )
    name = f'<div style="margin-bottom:0.4em"><b>{drawn.name}</b> {drawn.shape}</div>'
    return f'<div>{name}<div style="{_FLEX}0.8em">{planes}</div></div>'


def _cell(box: Box) -> str:
    if box.origin is None:
        return f'<span style="{_CELL}background:#8882;opacity:0.7">{box.text}</span>'
    colour = f"background:hsl({box.hue},75%,80%);color:#111"
    return f'<span style="{_CELL}{colour}" data-origin="{box.origin}">{box.text}</span>'
