"""The same calls on operands of other kinds, for which torch has other code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from indexspec.adapters.pytorch import spellings
from indexspec.adapters.spelling import Call, Spelling, index_of, same_dtype, taken_shape
from indexspec.adapters.transforms import plain as stepping
from indexspec.model.case import Array, Case, ViewOf
from indexspec.model.code import do, let
from indexspec.model.dtypes import KINDS
from indexspec.model.properties import with_nans


def _other_axis(case: Case) -> int:
    last = len(case.x.shape) - 1
    return last - 1 if case.axis in (last, -1) else last


def _widened(plain: Spelling) -> Spelling:
    """The spelling on an x with further lanes, which it is documented to leave alone."""

    def call(given: Call) -> Any:
        x, axis = given.x, _other_axis(given.case)
        result = plain.call(replace(given, x=given.lib.cat([x, given.lib.zeros_like(x)], axis)))
        return result.narrow(axis, 0, given.case.x.shape[axis]) if given.case.writes else result

    def domain(case: Case) -> bool:
        # Under a gradient, or on a 16-bit NaN, a fault of `cat` could not be told from one here.
        simple = len(case.x.shape) > 1 and not case.grad and "float16" not in case.x.dtype
        return simple and not case.mode and plain.domain(case)

    return plain.varied("on a wider source", call=call, domain=domain)


def _with_larger_source(plain: Spelling) -> Spelling:
    """The spelling with a value larger than the index, whose surplus it is documented to ignore."""

    def call(given: Call) -> Any:
        value = given.lib.cat([given.value, given.lib.ones_like(given.value)], given.case.axis)
        return plain.call(Call(given.lib, given.case, given.x, given.entries, value))

    def domain(case: Case) -> bool:
        is_tensor = isinstance(case.value, Array) and case.value.place == "device"
        return is_tensor and not case.mode and "float16" not in case.x.dtype and plain.domain(case)

    return plain.varied("from a larger source", call=call, domain=domain)


def _with_out(plain: Spelling, strided: bool = True) -> Spelling:
    """The spelling with `out=`, which is a strided view if the result's shape is known."""

    def fit(case: Case) -> Callable[[Call], Any]:
        shape = taken_shape(case) if case.op == "take" else None
        if case.op == "take_along_axis":
            shape = index_of(case).shape
        name = plain.name
        axis = [case.axis] if name in ("index_select", "gather") else []

        def call(c: Call) -> Any:
            if shape is None or not strided:
                out = let("out", c.x.new_zeros(0 if shape is None else shape))
            else:
                out = let("out", c.x.new_zeros((*shape, 2))[..., 1])
            do(getattr(c.lib, name)(c.x, *axis, c.index, out=out))
            return out

        return call

    return plain.within(lambda case: not case.transforms).varied("with out", fit=fit)


def _on_lazy_views(plain: Spelling) -> Spelling:
    """The same values, in views that conjugate or negate them only when they are used."""

    def fit(case: Case) -> Callable[[Call], Any]:
        def lazy(torch: Any, name: str, tensor: Any) -> Any:
            if KINDS[case.x.dtype] == "c":
                return let(name, tensor.conj_physical().conj())
            return let(name, torch.complex(torch.zeros_like(tensor), tensor.neg()).conj().imag)

        # The value, the target, or both.
        has_value = same_dtype(case) and getattr(case.value, "place", "") == "device"
        turn = case.elements % 3 if has_value else 0

        def call(c: Call) -> Any:
            x = lazy(c.lib, "lazy_x", c.x) if turn != 1 else let("copied", c.x.clone())
            value = lazy(c.lib, "lazy_v", c.value) if turn else c.value
            return (
                stepping(plain)(Call(c.lib, c.case, x, c.entries, value))
                .resolve_conj()
                .resolve_neg()
            )

        return call

    def domain(case: Case) -> bool:
        floats = case.x.dtype in ("float32", "float64", "complex64", "complex128")
        # Negating is arithmetic, which need not keep the bits of a NaN, and on CUDA does not.
        return floats and _moves_only(case) and plain.domain(case) and not with_nans(case)

    return plain.varied("on lazy views", domain=domain, in_place=False, fit=fit, indirect=True)


def _between_transfers(plain: Spelling) -> Spelling:
    """The spelling between non-blocking copies to the device and back, with no wait between."""

    def call(c: Call) -> Any:
        x = let("sent", c.x.cpu().to(c.x.device, non_blocking=True, copy=True))
        result = stepping(plain)(Call(c.lib, c.case, x, c.entries, c.value))
        back = let("back", result.to("cpu", non_blocking=True))
        do(c.lib.accelerator.synchronize())
        return back.to(c.x.device)

    how = "between non-blocking transfers"
    return plain.within(_moves_only).varied(how, call=call, in_place=False, indirect=True)


def _moves_only(case: Case) -> bool:
    """Whether the case is a plain call with no view of x, and so can run on a copy of x."""
    aliased = any(isinstance(operand, ViewOf) for operand in (*case.key, case.value))
    return not (aliased or case.transforms or case.host_reads or case.beside_eager)


def _each(variant: Callable[[Spelling], Spelling], names: str, one_in: int) -> list[Spelling]:
    return [variant(row).sampled(one_in) for row in spellings.TABLE if row.name in names.split()]


_MOVING = "[] index_select gather take masked_select index_copy_ scatter_ index_add_ index_put_"
_WITH_OUT = "index_select gather take masked_select"
_LARGER = _each(_with_larger_source, "scatter scatter_add scatter_reduce", 3)
EAGER = (
    *_LARGER,
    *_each(_with_out, _WITH_OUT, 3),
    *_each(_widened, "gather scatter scatter_add", 1),
    *_each(_on_lazy_views, _MOVING, 4),
)
# Those that mean the same inside a compiled graph, where dynamo takes no strided `out`.
TRACEABLE = (*_LARGER, *_each(partial(_with_out, strided=False), _WITH_OUT, 3))
ACCELERATED = tuple(_each(_between_transfers, "[]", 8))
