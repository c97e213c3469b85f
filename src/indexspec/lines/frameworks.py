"""The rows of each framework's adapter, under the names by which a line calls them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from indexspec.adapters import numpy_spellings
from indexspec.adapters.jax_arrays import spellings as jax_spellings
from indexspec.adapters.pytorch import spellings as torch_spellings
from indexspec.adapters.rows import Bound, Parameter, Row, option
from indexspec.lines.values import Dialect, integers
from indexspec.model.errors import InputError
from indexspec.model.notation.syntax import METHODS
from indexspec.model.operations import GETITEM, SETITEM, Combine

# The reader works these out itself: they have uses, and results, that no one operation has.
_WORKED_OUT = ("where", "nonzero", "argwhere")


@dataclass
class Function:
    """The rows that share a name."""

    rows: dict[Dialect | None, Row] = field(default_factory=dict)

    def likeliest(self, dialect: Dialect | None) -> Row:
        known = dialect is not None and dialect in self.rows
        return self.rows[dialect] if known else next(iter(self.rows.values()))

    def bind(
        self, dialect: Dialect | None, given: Sequence[object], keywords: Mapping[str, object]
    ) -> Bound:
        """A dialect is only a guess, so another's arguments for the same operation will do."""
        first = self.likeliest(dialect)
        others = [row for row in self.rows.values() if row is not first and row.op == first.op]
        errors = []
        for row in (first, *others):
            try:
                if bound := row.bind(given, keywords, integers):
                    return bound
            except InputError as error:
                errors.append(error)
        raise errors[0] if errors else InputError(f"this use of {first.name} is not read")


def _notation_rows() -> list[Row]:
    """`x.at[key]` with the notation's methods and modes, and with MLX's names for the methods."""
    target = (Parameter("x", "x"), Parameter("key", "key"))
    reading = option("mode", "mode", words={None: None, "clamp": "clamp", "fill": "fill"})
    writing = option("mode", "mode", words={None: None, "clamp": "clamp", "drop": "drop"})
    rows = [Row(GETITEM.name, "get", (*target, reading), module=jax_spellings.AT)]
    methods: list[tuple[Combine, str]] = [*METHODS.items(), *numpy_spellings.UFUNCS.items()]
    for combine, name in methods:
        parameters = (*target, Parameter("value", "value"), writing)
        rows.append(Row(SETITEM.name, name, parameters, module=jax_spellings.AT, combine=combine))
    return rows


def _by_name() -> dict[str, Function]:
    tables: dict[Dialect | None, Sequence[Row]] = {
        "numpy": numpy_spellings.ROWS,
        "torch": torch_spellings.ROWS,
        "jax": jax_spellings.ROWS,
        None: _notation_rows(),
    }
    found: dict[str, Function] = {}
    for dialect, rows in tables.items():
        for row in rows:
            name = f"at.{row.name}" if row.module == jax_spellings.AT else row.name
            if name not in _WORKED_OUT:
                found.setdefault(name, Function()).rows.setdefault(dialect, row)
    return found


BY_NAME = _by_name()
