"""A compiled function as a Program, where the reader can read all of its source."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.adapters import registry
from indexspec.model.case import Case
from indexspec.model.errors import InputError
from indexspec.reading import as_written, lines
from indexspec.reading.dialects import dialect_for
from indexspec.reading.values import Tensor, Work
from indexspec.reference.cases import typed


class Source(NamedTuple):
    """A `def`, or a lambda that is given a name."""

    text: str
    name: str
    arguments: Sequence[Tensor | int | float]


def cases(sources: Sequence[Source], backend: str, is_refused: bool) -> list[Case]:
    """`is_refused`: eager mode refuses the graph, whatever the specification says of it."""
    found = []
    for text, name, arguments in sources:
        names = {f"input{number}": argument for number, argument in enumerate(arguments)}
        work = Work({"dynamic.range": "clamp"} if "jax" in backend else {}, dialect_for(backend))
        with suppress(InputError, as_written.NotAsWritten):
            read = lines.read_on(f"{text}\n{name}({', '.join(names)})", names, work)
            case = replace(typed(lines.runnable(read)), beside_eager=is_refused)
            steps = list(read.lowered.steps)
            spelled = as_written.spelled(case, steps, registry.resolve(backend))[0]
            found.append(replace(spelled, operand_types=()))
    return list(dict.fromkeys(found))
