"""What is given beside a line: a shape, a dtype and named operands, as they are printed."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from indexspec.model import limits
from indexspec.model.case import Array, Count
from indexspec.model.contents import as_dtype
from indexspec.model.dtypes import NUMPY, DType, dtype_name
from indexspec.model.errors import InputError
from indexspec.reading import formulas, layouts, program, table
from indexspec.reading.dialects import dialect_of
from indexspec.reading.explanation import BUILT
from indexspec.reading.operands import retyped
from indexspec.reading.source import NotationError, path, pointing, statements
from indexspec.reading.subject import indexed_names
from indexspec.reading.values import Dialect, Stopped, Tensor, Work, holding
from indexspec.reading.walk import Walk

_NUMBER = r"[0-9](?:_?[0-9]){0,29}"
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,39}"
# The first = that is neither in brackets nor part of a comparison.
_LET = re.compile(r"((?:[^=()]|\([^()]*\))+)=(?!=)(.*)", re.DOTALL)
# What libraries print around an array, and what is left of each.
_PRINTED = {
    r"\AParameter containing:\s*|,\s*grad_fn=<\w+>": "",
    r"(?s)\A<tf\.\w+[^>]*? numpy=(.*)>\Z": r"\1",
    r"(?s)\Atf\.Tensor\((.*), shape=(\(.*\)), dtype=(\w+)\)\Z": r"array(\1, '\3', shape=\2)",
}
_PRINTERS: dict[str, Dialect] = {"tensor": "torch", "Array": "jax"}
_MOST_NAMES = 8
_MOST_LITERAL = 10**5
# Between the elements of what NumPy's `print` gives.
_NO_COMMA = re.compile(r"(?<=[\w.\]])\s+(?=-?[\w.\[])")
_BARE_LIST = re.compile(r"(?<![\w\]])\[(?:[-+\d\s.ej\[\]]|nan|inf|True|False)*\]")


@dataclass(frozen=True)
class Given:
    shape: str | None = None
    dtype: str | None = None
    lets: Sequence[str] = ()
    dialect: Dialect | None = None  # whose methods are meant, if the line itself does not show it

    @property
    def lengths(self) -> tuple[int | str, ...] | None:
        return None if self.shape is None else read_shape(self.shape)

    @property
    def hinted(self) -> Dialect | None:
        words = " ".join([self.shape or "", self.dtype or "", *self.lets])
        return self.dialect or ("torch" if re.search(r"\btorch\.|[=:]\s*tensor\(", words) else None)


def read_shape(text: str) -> tuple[int | str, ...]:
    inner = re.sub(r"^(torch\.Size|Size|TensorShape|shape=)", "", text.strip()[:2000])
    inner = re.sub(r"^\((.*)\)$", r"\1", inner).strip()
    inner = re.sub(r"^\[(.*)\]$", r"\1", inner).strip().removesuffix(",")
    words = re.split(r"\s*[,\u00d7]\s*|(?<=\d)\s*[xX]\s*(?=\d)|\s+x\s+|\s+", inner) if inner else []
    if not all(re.fullmatch(f"{_NUMBER}|{_NAME}", word) for word in words):
        raise InputError(f"--shape takes lengths such as 2,3,4, 2x3x4 or B,T,C, not {text[:80]!r}")
    shape = tuple(int(word) if word[0].isdigit() else word for word in words)
    limits.within("the rank", len(shape), limits.RANK)
    limits.within("the number of elements", prod(n or 1 for n in shape if type(n) is int), 2**62)
    return shape


def read_dtype(text: str) -> DType:
    named = table.dtype_named(text)
    return as_dtype(text.strip().lower().rpartition(".")[2] if named is None else dtype_name(named))


def split(let: str) -> tuple[str, str]:
    """The name is as `source.path` writes it, so that spaces and quotes do not matter."""
    parts = _LET.fullmatch(let) if "=" in let[:400] else None
    try:
        match statements(parts[1].strip()) if parts else None:
            case [ast.Expr(node)] if parts and (name := path(node)):
                return name, parts[2].strip()
    except InputError:
        pass
    raise InputError(f"--let takes NAME=ARRAY, as in m='[True, False]', not {let[:80]!r}")


def value_of(text: str, names: Mapping[str, Any], work: Work) -> Any:
    """The value of a `--let`. An array is a view if it is a key and a transpose of another."""
    if text.lower().endswith(".npy"):
        return _loaded(Path(text).expanduser())
    if (dtype := table.dtype_named(text)) is not None and text not in names:
        return dtype
    for printed, plain in _PRINTED.items():
        text = re.sub(printed, plain, text)
    if re.search(r"[\d.e\]],?\s+\.\.\.,?\s+[-\w\[]", text) and re.match(r"[\w.]*\(?\[", text):
        raise InputError("this print leaves elements out; give the array as a .npy file instead")
    text = _BARE_LIST.sub(lambda found: _NO_COMMA.sub(", ", found[0]), text)
    if re.fullmatch(r"[^()\[\]{}'\"]*:[^()\[\]{}'\"]*", text):
        text = f"np.s_[{text}]"
    if (short := re.match(r"\w+(?=\[)", text)) and short[0] not in names:
        dtype = table.dtype_named(short[0])
        text = (
            text if dtype is None else dtype_name(dtype) + text[short.end() :].replace("[]", "[()]")
        )
    with pointing(text, advises=True) as cleaned:
        match statements(cleaned):
            case [ast.Expr(node)]:
                outer, calls = (work.dialect, work.is_guess), len(work.calls)
                if shown := dialect_of([node]) or _PRINTERS.get(cleaned.partition("(")[0]):
                    work.dialect, work.is_guess = shown, False
                walk, work.is_defining = Walk(work, names), True
                try:
                    with walk.at(node):
                        return _operand(walk.named(walk.value(node)), work, calls)
                except Stopped:
                    raise InputError(f"the specification gives {text[:80]!r} no result") from None
                finally:
                    (work.dialect, work.is_guess), work.is_defining = outer, False
                    work.worked_out.clear()
    raise NotationError("expected one value, such as 4, [1, 2] or float32[2, 3]", text)


def _operand(value: Any, work: Work, calls: int) -> Any:
    """An input, unless it is a view that only steps can make. Those after `calls` made it."""
    if not isinstance(value, Tensor):
        del work.calls[calls:]
        return value
    value.array  # noqa: B018 - which raises why it has none
    chain = [value, *(call.source for call in program.sources(value))]
    is_shared = any(each.name and each.memory is value.memory for each in chain)
    view = program.as_view(value) if value.ndim or value.name else None
    needs_steps = view is None and value.call and value.ndim
    if needs_steps and (is_shared or layouts.layout_of(value) != "contiguous"):
        return value
    del work.calls[calls:]
    if view is not None:
        return view
    operand = Tensor(value.array, value.known, varies=value.varies, listed=value.listed)
    # A view that no step makes would be lost.
    operand.worked_out = bool(value.ndim and value.memory.has_untraced_view and not value.call)
    operand.share(value)
    return operand


def _loaded(file: Path) -> Tensor:
    """A `.npy` file's array. It is mapped, so the header decides whether the values are read."""
    try:
        if not file.is_file():
            raise InputError(f"{file}: there is no such file")
        mapped = np.lib.format.open_memmap(file, mode="r")
    except InputError:
        raise
    except Exception as error:  # a damaged header raises whatever Python's tokenizer does
        raise InputError(f"{file} is not a .npy file of numbers: {str(error)[:200]}") from None
    native = mapped.dtype.newbyteorder("=")
    if dtype_name(native) not in NUMPY:
        raise InputError(f"{file} holds {mapped.dtype}, and not booleans or numbers")
    if mapped.size > BUILT:
        return Tensor(Array(as_dtype(dtype_name(native)), mapped.shape), known=False)
    return holding(np.array(mapped, native, order="C"))


def fixed_lengths(given: Given) -> dict[str, int]:
    """The names in the shape that `--let` gives a length."""
    lets, lengths = dict(map(split, given.lets)), dict[str, int]()
    for name in (n for n in lets if n in (given.lengths or ())):
        value = value_of(lets[name], lengths, Work({}))
        if type(value) is not int or value < 0:
            raise InputError(f"{name} is a length in --shape, so --let must give it a whole number")
        lengths[name] = value
    return lengths


def lengths_standing_in(text: str, given: Given, times: int = 4) -> dict[str, int]:
    """A length for each name: unequal, and above the line's numbers so that no index is stray."""
    names = list(dict.fromkeys(n for n in given.lengths or () if isinstance(n, str)))
    if not names:
        return {}
    if len(names) > _MOST_NAMES:
        raise InputError(f"--shape takes up to {_MOST_NAMES} names")
    written = re.findall(r"(?<![\w.])\d{1,9}(?![\w.])", " ".join([text, *given.lets]))
    first = max([2, *(n for n in map(int, written) if n <= _MOST_LITERAL)]) // 4 + 1
    chosen = fixed_lengths(given)
    return {name: chosen.get(name, times * (first + place + 1)) for place, name in enumerate(names)}


def with_formulas(lengths: Mapping[str, int]) -> dict[str, int]:
    """A name of length 0 gets none, since formulas take each name to be 1 or more."""
    numbered = enumerate(lengths.items())
    return {name: n and formulas.named(name, place, n) for place, (name, n) in numbered}


def names_for(
    body: list[ast.stmt], given: Given, lengths: Mapping[str, int], work: Work
) -> tuple[dict[str, Any], str]:
    """What each name stands for, and the name that --shape and --dtype describe."""
    lets = dict(map(split, given.lets))
    free, indexed = indexed_names(body, lets)
    in_line = any(path(node) == "x" for statement in body for node in ast.walk(statement))
    in_lets = any(re.search(r"(?<![\w.])x\b(?!\.npy)", text) for text in lets.values())
    is_x = "x" not in lets and not free and (in_line or in_lets)
    subject = "x" if is_x else next(iter([*free, *indexed]), "x")
    names: dict[str, Any] = dict(lengths)
    dtype = read_dtype("int64" if given.dtype is None else given.dtype)
    said = given.lengths
    shape = None if said is None else tuple(lengths[n] if isinstance(n, str) else n for n in said)
    if shape is not None:
        names[subject] = Tensor(Array(dtype, shape, Count()), name=subject)
    for name, text in lets.items():
        if name in lengths:
            continue
        value = names[name] = value_of(text, names, work)
        if name == subject and (shape is not None or given.dtype is not None):
            value = names[name] = work.tensor(value)
            if shape is not None and value.shape != shape:
                raise InputError(f"--shape is {shape}, but --let gives {subject} {value.shape}")
            if given.dtype is not None and value.array.dtype != dtype:
                value = names[name] = Tensor(retyped(value.array, dtype), value.known)
        if isinstance(value, Tensor) and value.name is None:
            value.name = name
    if free and subject not in names:
        raise InputError(
            f"{subject} has no shape; give one with --shape 2,3,4, "
            f"or before the line, as in '{subject} = count((2, 3, 4)); ...'"
        )
    return names, subject


def require_as_given(defined: Tensor, named: Any, given: Given) -> None:
    """The line itself may have defined the array that --shape and --dtype describe."""
    if defined is named or defined.worked_out or defined.view or defined.array.batch:
        return
    if given.shape is not None and defined.shape != named.shape:
        raise InputError(f"--shape is {named.shape}, but EXPR gives x {defined.shape}")
    if given.dtype is not None and defined.array.dtype != (dtype := read_dtype(given.dtype)):
        raise InputError(f"--dtype is {dtype}, but EXPR gives x {defined.array.dtype}")
