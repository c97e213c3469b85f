"""`indexspec.explain`: the question is written as a line, whose names are the user's arrays."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from indexspec.explaining import deviations, picture, text
from indexspec.explaining.account import Account
from indexspec.live.asking import Asking, Question
from indexspec.live.frameworks import framework_of
from indexspec.model.case import Shape
from indexspec.model.clauses import CHOICES
from indexspec.model.code import index_name
from indexspec.model.dtypes import Values
from indexspec.model.errors import InputError, Refusal, unknown
from indexspec.model.operations import METHODS
from indexspec.reading import lines, table
from indexspec.reading.dialects import dialect_for
from indexspec.reading.explanation import BUILT
from indexspec.reading.values import Tensor, Work, holding, standing_in
from indexspec.reference.trace import Trace
from indexspec.watch.calls import Unchecked


class Explained:
    """What the specification says of one call. It prints as `indexspec explain` does."""

    def __init__(self, told: Account) -> None:
        self._told = told
        result = next(iter(told.results), None)
        self.shape: Shape | None = result.shape if result else None
        self.dtype: str | None = result.dtype if result else None
        self.values: Values | None = result.values if result else None
        self.clauses: tuple[str, ...] = told.clauses
        self.refusal: Refusal | None = told.reading.told.answer.refusal

    def __repr__(self) -> str:
        return "\n".join(text.lines(self._told))

    def _repr_html_(self) -> str:
        read = self._told.reading
        return picture.page(read.held_case if read.known else None, read.choices, repr(self))


def explaining(x: Any, profile: str | None, choices: Mapping[str, str]) -> Asking[Explained]:
    for clause in choices.keys() - CHOICES.keys():
        raise InputError(unknown("clause with choices", str(clause), CHOICES))
    Trace.choosing(choices)
    framework = framework_of(x)
    if profile is None and framework and framework.name != "numpy":
        profile = framework.name
    theirs = None if profile is None else deviations.framework_named(profile)
    choices = {**(theirs.profile.choices if theirs else {}), **choices}
    return Asking(partial(_explained, x, theirs, choices))


def _explained(
    x: Any, theirs: deviations.Framework | None, choices: Mapping[str, str], question: Question
) -> Explained:
    names: dict[str, Any] = {"x": _tensor(x)}
    key = question.key
    entries = [_entry(entry, names) for entry in (key if isinstance(key, tuple) else [key])]
    written = ", ".join(entries) or "()"
    if isinstance(key, tuple) and len(key) == 1:
        written += ","
    line = f"x[{written}]"
    if question.combine:
        value = _operand(question.value, names, "v")
        statements = {"replace": f"{line} = {value}", "augment": f"{line} += {value}"}
        line = statements.get(
            question.combine, f"x.at[{written}].{METHODS[question.combine]}({value})"
        )
    if question.function:
        given = [_operand(argument, names) for argument in question.args]
        given += [f"{word}={_operand(value, names)}" for word, value in question.kwargs.items()]
        line = f"x.{question.function}({', '.join(given)})"
    dialect = dialect_for(framework.name if (framework := framework_of(x)) else "numpy")

    def read(departs: lines.Departs = lambda call: None) -> lines.Reading:
        return lines.read_on(line, names, Work(choices, dialect, departs=departs))

    told = Account(read())
    if theirs:
        told.consult(theirs, read)
    return Explained(told)


def _entry(given: Any, names: dict[str, Any]) -> str:
    if not isinstance(given, slice):
        is_array = isinstance(given, tuple)  # within a key
        return "..." if given is Ellipsis else _operand(list(given) if is_array else given, names)
    bounds = ("" if end is None else _operand(end, names) for end in (given.start, given.stop))
    return ":".join([*bounds, *([] if given.step is None else [_operand(given.step, names)])])


def _operand(given: Any, names: dict[str, Any], name: str | None = None) -> str:
    if given is None or type(given) in (bool, int, float, str):
        return repr(given)
    if type(given) is tuple and not name:
        return f"({''.join(f'{_operand(item, names)}, ' for item in given)})"
    if type(given) is list and len(given) <= 8 and all(type(item) in (bool, int) for item in given):
        return repr(given)
    value = _tensor(given)
    names[name := name or index_name(value.array.dtype, names)] = value
    return name


def _tensor(given: Any) -> Tensor:
    """The argument as a tensor. If large, traced or without values, only its shape and dtype."""
    framework = framework_of(given)
    if framework is None or framework.name == "numpy":
        empty_list = isinstance(given, list | tuple) and not np.size(given)
        given = np.asarray(given, "int64" if empty_list else None)
        framework = framework_of(given)
    assert framework is not None
    dtype = table.dtype_named(getattr(given.dtype, "name", None) or str(given.dtype))
    if dtype is None:
        raise InputError(f"the specification covers booleans and numbers, and not {given.dtype}")
    with suppress(Unchecked), framework.quietly():
        if framework.size(given) <= BUILT:
            if framework.name != "numpy":
                framework.trait(given)
            return holding(framework.download(given).astype(dtype, copy=False))
    return standing_in(dtype, tuple(map(int, given.shape)))
