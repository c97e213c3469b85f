"""What is given beside a line: a shape, a dtype and named operands, as they are printed."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from indexspec.lines import table
from indexspec.lines.explanation import BUILT
from indexspec.lines.source import pointing_with_advice
from indexspec.lines.values import Dialect, Stopped, Tensor, Work, holding, stored
from indexspec.lines.walk import Walk, dialect_of, path
from indexspec.model import limits, notation
from indexspec.model.case import Array
from indexspec.model.contents import as_dtype, contents
from indexspec.model.dtypes import NUMPY, DType, dtype_name
from indexspec.model.errors import InputError, LimitError
from indexspec.model.notation.syntax import statements

_NUMBER = r"[0-9](?:_?[0-9]){0,29}"
_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,39}"
# The first = that is neither in brackets nor part of a comparison.
_LET = re.compile(r"((?:[^=()]|\([^()]*\))+)=(?!=)(.*)", re.DOTALL)
_GRAD_FN = re.compile(r",\s*grad_fn=<\w+>")
_NO_COMMA = re.compile(r"(?<=[\w.\]])\s+(?=[-\w.\[])")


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
        return self.dialect or ("torch" if re.search(r"\btorch\.|=\s*tensor\(", words) else None)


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
    """The name is as `walk.path` writes it, so that spaces and quotes do not matter."""
    parts = _LET.fullmatch(let) if "=" in let[:400] else None
    try:
        match statements(parts[1].strip()) if parts else None:
            case [ast.Expr(node)] if parts and (name := path(node)):
                return name, parts[2].strip()
    except InputError:
        pass
    raise InputError(f"--let takes NAME=ARRAY, as in m='[True, False]', not {let[:80]!r}")


def value_of(text: str, names: Mapping[str, Any], work: Work) -> Any:
    """What the notation can read as an operand means what it does there."""
    if text.lower().endswith(".npy"):
        return _loaded(Path(text).expanduser())
    if (dtype := table.dtype_named(text)) is not None and text not in names:
        return dtype
    text = _GRAD_FN.sub("", text)
    if re.fullmatch(r"\[[-+\d\s.e\[\]]*\]|\[(?:True|False|[\s\[\]])*\]", text):
        text = _NO_COMMA.sub(", ", text)  # as NumPy's `print` has it
    if re.fullmatch(r"[^()\[\]{}'\"]*:[^()\[\]{}'\"]*", text):
        text = f"np.s_[{text}]"
    if (short := re.match(r"\w+(?=\[)", text)) and short[0] not in names:
        dtype = table.dtype_named(short[0])
        text = (
            text if dtype is None else dtype_name(dtype) + text[short.end() :].replace("[]", "[()]")
        )
    try:
        if not text.startswith("("):
            return _plain(notation.parse_array(text))
    except notation.NotationError:
        pass
    with pointing_with_advice(text) as cleaned:
        match statements(cleaned):
            case [ast.Expr(node)]:
                work.dialect = dialect_of(node)
                walk = Walk(work, names)
                try:
                    result = walk.value(node)
                except Stopped:
                    raise InputError(f"the specification gives {text[:80]!r} no result") from None
                with walk.at(node):
                    result = walk.named(result)
                return Tensor(result.array, result.known) if isinstance(result, Tensor) else result
    raise notation.NotationError("expected one value, such as 4, [1, 2] or float32[2, 3]", text)


def _plain(array: Array) -> Any:
    return contents(array).item() if array.place == "python" and not array.shape else Tensor(array)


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


def as_operands(names: Mapping[str, Any], used: set[str]) -> dict[str, Array] | None:
    """The used names as operands of the notation, or None if it cannot hold one of them."""
    work, operands = Work({}), {}
    for name in used & names.keys():
        value = names[name]
        if not isinstance(value, Tensor | bool | int | float | complex):
            return None
        try:
            tensor = work.tensor(value)
        except LimitError:
            raise
        except InputError:
            return None
        if not tensor.known:
            return None
        operands[name] = stored(tensor.array)
    return operands
