"""The arguments with which `explain` and `check` are told their case."""

import argparse
import re
from math import prod

from indexspec.model import limits, notation
from indexspec.model.case import Array, Case, Shape
from indexspec.model.contents import as_dtype, to_number, to_python
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.errors import InputError, Refusal
from indexspec.model.notation.operands import DTYPE_ALIASES, retyped
from indexspec.model.outcome import Permitted

JSON_ELEMENTS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "expression", metavar="EXPR", help="such as 'x[0, :, [0, 1]]' or 'x[0] = 1'"
    )
    parser.add_argument("--shape", help="of x, which counts from 0: 2,3,4 or 2x3x4, or '' for 0-d")
    parser.add_argument("--dtype", help="of x (default: int64)")
    parser.add_argument(
        "--let",
        metavar="NAME=ARRAY",
        action="append",
        default=[],
        help="name an operand, as in m='[True, False]' or i='eye(5)'; x itself can be one",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def read_shape(text: str) -> Shape:
    inner = re.sub(r"^\((.*)\)$|^\[(.*)\]$", r"\1\2", text.strip()).strip().removesuffix(",")
    words = re.split(r"\s*[,xX]\s*|\s+", inner) if inner else []
    if not all(re.fullmatch(r"[0-9](_?[0-9]){0,29}", word) for word in words):
        raise InputError(f"--shape takes lengths such as 2,3,4 or 2x3x4, not {text[:80]!r}")
    shape = tuple(map(int, words))
    limits.within("the rank", len(shape), limits.RANK)
    limits.within("the number of elements", prod(n or 1 for n in shape), 2**62)
    return shape


def read_case(arguments: argparse.Namespace) -> Case:
    operands: dict[str, Array] = {}
    for given in arguments.let:
        name, equals, text = (part.strip() for part in given.partition("="))
        if not (equals and name.isidentifier()):
            raise InputError(f"--let takes NAME=ARRAY, as in m='[True, False]', not {given[:80]!r}")
        operands[name] = notation.parse_array(text)
    said = "int64" if arguments.dtype is None else arguments.dtype.strip().lower()
    dtype = as_dtype(DTYPE_ALIASES.get(said, said))
    if arguments.shape is not None:
        shape = read_shape(arguments.shape)
        if operands.setdefault("x", Array(dtype, shape)).shape != shape:
            raise InputError(f"--shape is {shape}, but --let gives x {operands['x'].shape}")
    if "x" in operands and arguments.dtype is not None and operands["x"].dtype != dtype:
        operands["x"] = retyped(operands["x"], dtype)
    try:
        case = notation.parse(arguments.expression, operands)
    except notation.NotationError as error:
        if str(error).startswith("x has no shape"):
            raise InputError("x has no shape; give one, as in --shape 2,3,4") from None
        raise
    if arguments.shape is not None and case.x.shape != operands["x"].shape:
        raise InputError(f"--shape is {operands['x'].shape}, but EXPR gives x {case.x.shape}")
    if arguments.dtype is not None and case.x.dtype != dtype:
        raise InputError(f"--dtype is {dtype}, but EXPR gives x {case.x.dtype}")
    return case


def array_json(values: Values | None) -> dict[str, object]:
    """`values` is null for a large array. NaNs, infinities and complex numbers are strings."""
    if values is None:
        return {"shape": None, "dtype": None, "values": None}
    small = prod(n or 1 for n in values.shape) <= JSON_ELEMENTS and values.dtype != object
    listed = _numbers(to_python(values)) if small else None
    return {"shape": list(values.shape), "dtype": dtype_name(values.dtype), "values": listed}


def refusal_text(answer: Permitted) -> str:
    return f"{answer.refusal.reason} ({answer.refusal.clause})" if answer.refusal else ""


def outcome_json(refusal: Refusal | None, has_result: bool) -> dict[str, object]:
    """A refusal beside a result is permitted, and not required."""
    outcome = "result" if has_result else "refused" if refusal else "undefined"
    told = refusal and {
        "clause": refusal.clause,
        "reason": refusal.reason,
        "required": not has_result,
    }
    return {"outcome": outcome, "refusal": told}


def _numbers(nested: object) -> object:
    if isinstance(nested, list):
        return list(map(_numbers, nested))
    return to_number(nested) if isinstance(nested, float | complex) else nested
