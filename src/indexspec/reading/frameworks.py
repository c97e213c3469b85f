"""The rows of each adapter and of the notation, under the names by which a line calls them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from indexspec.adapters import numpy_moves, numpy_spellings
from indexspec.adapters.jax_arrays import spellings as jax_spellings
from indexspec.adapters.pytorch import moves as torch_moves
from indexspec.adapters.pytorch import spellings as torch_spellings
from indexspec.adapters.rows import REQUIRED as NO_DEFAULT
from indexspec.adapters.rows import Bound, Integers, Parameter, Row, option, setting
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import (
    APPLY,
    GETITEM,
    METHODS,
    OPERATIONS,
    REDUCTIONS,
    REQUIRED,
    SETITEM,
    Combine,
    Mode,
    Operation,
)
from indexspec.reading.values import Dialect, integers

# The reader works these out itself: they have uses, and results, that no one operation has.
_WORKED_OUT = ("nonzero", "argwhere")


@dataclass
class Function:
    """The rows that share a name, each after its dialect."""

    rows: list[tuple[Dialect | None, Row]] = field(default_factory=list)

    @property
    def dialects(self) -> set[Dialect | None]:
        return {dialect for dialect, _ in self.rows}

    def likeliest(self, dialect: Dialect | None) -> Row:
        return next((row for own, row in self.rows if dialect and own == dialect), self.rows[0][1])

    def bind(
        self, dialect: Dialect | None, given: Sequence[object], keywords: Mapping[str, object]
    ) -> Bound:
        """A dialect is only a guess, so another's arguments for the same operation will do."""
        first = self.likeliest(dialect)
        guess = next(own for own, row in self.rows if row is first)
        rows = [row for own, row in self.rows if own == guess]
        own_rows = len(rows)
        rows += [row for own, row in self.rows if own != guess and row.op in {r.op for r in rows}]
        errors: list[InputError] = []
        for number, row in enumerate(rows):
            if number == own_rows and not errors:  # its own took the arguments, as another use
                break
            try:
                if bound := row.bind(given, keywords, integers):
                    return bound
            except InputError as error:
                errors.append(error)
        raise errors[0] if errors else InputError(f"this use of {first.name} is not read")


_INCLUDE_SELF = Parameter("include_self", "include_self", True)


def _modes(*modes: str) -> Parameter:
    return Parameter("mode", "mode", None, words={mode: mode for mode in (None, *modes)})


def _require_reduction(bound: Bound, _: Integers) -> Bound:
    if not bound.include_self and bound.combine not in REDUCTIONS:
        raise InputError("only a reduction can leave out the target's element")
    return bound


def _reducing(bound: Bound, integers: Integers) -> Bound:
    if (reduction := bound.arguments.get("reduce")) is not None:
        named = {METHODS[combine]: combine for combine in REDUCTIONS}
        if not isinstance(reduction, str) or reduction not in named:
            raise InputError(unknown("reduction", str(reduction), named))
        bound.combine = named[reduction]
    return _require_reduction(bound, integers)


def _parameters(operation: Operation) -> Iterator[Parameter]:
    own = {parameter.name: parameter for parameter in operation.parameters}
    for name in operation.arguments:
        match name:
            case _ if name in own:
                words = {word: word for word in own[name].words}
                default = NO_DEFAULT if own[name].default is REQUIRED else own[name].default
                yield setting(name, default=default, words=words)
            case "x" | "arrays" | "starts" | "value":
                yield Parameter(name, name)
            case "axis":
                yield Parameter(name, "axis", None, alias="dim")
            case "mode":
                yield _modes(*get_args(Mode))
            case "accumulate":
                yield from (Parameter(name, "accumulate", False), option("reduce"), _INCLUDE_SELF)
            case operation.sizes:
                yield Parameter(name, "size" if operation.has_one_size else "sizes")
            case _:
                yield Parameter(name, "index")


def _notation_rows() -> Iterator[Row]:
    """A function for each operation without brackets, and `x.at[key]` with MLX's names too."""
    for operation in OPERATIONS.values():
        if not (operation.brackets or operation.form) and operation.name != "program":
            yield Row(operation.name, operation.name, (*_parameters(operation),), adjust=_reducing)
    target = (Parameter("x", "x"), Parameter("key", "key"))
    yield Row(GETITEM.name, "get", (*target, _modes("clamp", "fill")), module=jax_spellings.AT)
    function = setting("function", words={word: word for word in APPLY.parameters[0].words})
    yield Row(APPLY.name, "apply", (*target, function), module=jax_spellings.AT)
    writing = (*target, Parameter("value", "value"), _modes("clamp", "drop"), _INCLUDE_SELF)
    methods: list[tuple[Combine, str]] = [*METHODS.items(), *numpy_spellings.UFUNCS.items()]
    for combine, name in methods:
        yield Row(
            SETITEM.name,
            name,
            writing,
            module=jax_spellings.AT,
            combine=combine,
            adjust=_require_reduction,
        )


def _by_name() -> dict[str, Function]:
    tables: dict[Dialect | None, Sequence[Row]] = {
        "numpy": (*numpy_spellings.ROWS, *numpy_moves.ROWS),
        "torch": (*torch_spellings.ROWS, *torch_moves.ROWS),
        "jax": jax_spellings.ROWS,
        "notation": list(_notation_rows()),
    }
    found: dict[str, Function] = {}
    for dialect, rows in tables.items():
        for row in rows:
            name = f"at.{row.name}" if row.module == jax_spellings.AT else row.name
            # To `watch`, torch's `where` with one value is a `masked_fill`.
            is_fill = (name, row.op) == ("where", "masked_fill")
            if (name not in _WORKED_OUT or dialect == "notation") and not is_fill:
                found.setdefault(name, Function()).rows.append((dialect, row))
    return found


BY_NAME = _by_name()
