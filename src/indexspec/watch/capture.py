"""From a program's objects to a Case, and from what the call gave to an Observed."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from indexspec.model.case import Array, Case, Entry, Slice, ViewOf, one_call
from indexspec.model.contents import contents, held, python
from indexspec.model.dtypes import NUMPY, Values, dtype_name, same_bits
from indexspec.model.errors import InputError
from indexspec.model.operations import GETITEM
from indexspec.model.outcome import Blob, Observed, encodable, error_text
from indexspec.watch import transforms
from indexspec.watch.calls import Framework, ProgramCall, Unchecked
from indexspec.watch.transforms import Wrap

_PYTHON_ELEMENTS = 2**16
_OTHER_OPERAND = "an index or value of a type that the specification does not cover"
_SIGNED_ITEMS = 8

# One of the program's arrays, with its values and its stamp before the call.
_Seen = tuple[Any, Values, object]


def require_size(elements: int, limit: int) -> None:
    if elements > limit:
        raise Unchecked(f"too large: more than {limit:,} elements")


def require_dtype(name: str) -> None:
    if name not in NUMPY:
        raise Unchecked(f"the dtype {name}, which the specification does not cover")


def signature(argument: Any, framework: Framework) -> Hashable:
    """What kind of call this is. It leaves out values and exact lengths, which keep changing."""
    if isinstance(argument, framework.array_type):
        array, wraps = framework.unwrapped(argument)
        return framework.trait(array), *[wrap.kind for wrap in wraps]
    kind: Any = type(argument)
    if kind is tuple:
        return tuple([signature(item, framework) for item in argument[:_SIGNED_ITEMS]])
    if kind is slice:
        return "slice" if argument.step is None else "stepped slice"
    if kind is int:
        return bool(argument < 0)
    if kind is np.ndarray:
        return argument.dtype.char, argument.ndim
    parts = framework.parts(argument)
    return id(kind) if parts is None else signature(parts, framework)


@dataclass(slots=True)
class Capture:
    """A call that is about to be made, with its operands as they are beforehand."""

    framework: Framework
    request: ProgramCall
    backend: str
    case: Case
    limit: int
    arrays: list[_Seen]
    wraps: list[list[Wrap]]  # of each of the case's arrays
    is_first: bool = True  # of its kind at its place

    @property
    def is_hidden(self) -> bool:
        """Whether a transform has wrapped an operand, and so the result."""
        return any(wrap.level for each in self.wraps for wrap in each)

    def transformed(self) -> list[Case]:
        """The call under its transforms, if it has any."""
        levels = {wrap.level for each in self.wraps for wrap in each if wrap.kind != "vmap"}
        if len(levels) > 1 or (levels and not self.case.is_one_call):
            raise Unchecked(transforms.NESTED)
        found = list(transforms.cases(self.case.spelled(self.request.spelling), self.wraps))
        if self.is_hidden and not found:
            raise Unchecked("the specification has no derivative for this dtype")
        return found

    def observe(self, returned: Any, error: Exception | None) -> Observed:
        request, framework = self.request, self.framework
        if error is not None:
            message = encodable(error_text(error))
            return Observed(request.spelling, "raised", message=message)
        result = request.x if request.in_place else returned
        result = request.result() if request.result else result
        if isinstance(result, tuple) and not self.case.operation.moves:  # of coordinates
            columns = [self._download(column) for column in result]
            return Observed(request.spelling, "returned", (Blob.of(np.stack(columns, axis=1)),))
        blob = Blob.of(self._download(result))
        ends = (framework.unwrapped(each)[0] for each in (result, request.x))
        shares = framework.shares(*ends) if request.op == GETITEM.name else None
        return Observed(request.spelling, "returned", (blob,), shares=shares)

    def _download(self, result: Any) -> Values:
        if not isinstance(result, self.framework.array_type):
            raise Unchecked("a wrapper returned something other than the framework's array")
        result, _ = self.framework.unwrapped(result)
        self.framework.trait(result)
        require_size(self.framework.size(result), self.limit)
        return self.framework.download(result)

    def may_have_raced(self) -> bool:
        """Whether something other than this call may have written to an operand meanwhile."""
        framework = self.framework
        if not any(framework.exposed(array) for array, _, _ in self.arrays):
            return False
        return self.request.in_place or any(
            stamp != framework.stamp(array)
            or not same_bits(values, contents(framework.operand(array, self.request, self.limit)))
            for array, values, stamp in self.arrays
        )


def capture(request: ProgramCall, framework: Framework, limit: int) -> Capture:
    if not isinstance(request.x, framework.array_type):
        raise Unchecked("a source that is not the framework's own array")
    operands = _Operands(request, framework, limit)
    x = operands.array(request.x)
    backend = framework.backend(operands.arrays[0][0])
    key = tuple([operands.entry(entry) for entry in request.key])
    value = None if request.value is None else operands.operand(request.value)
    case = one_call(request.op, x, key, value, **request.fields)
    if case.writes and value is None:
        raise Unchecked(_OTHER_OPERAND)
    if any(isinstance(given, ViewOf) and given.axes for given in case.program.inputs):
        case = Case(case.program)  # which is no single call
    wraps = [operands.wraps.get(id(array), []) for _, array in case.arrays()]
    return Capture(framework, request, backend, case, limit, operands.arrays, wraps)


class _Operands:
    """Only types that are known are looked at: the `__index__` of another may have effects."""

    def __init__(self, request: ProgramCall, framework: Framework, limit: int) -> None:
        self.request, self.framework, self.limit = request, framework, limit
        self.arrays: list[_Seen] = []
        self.wraps: dict[int, list[Wrap]] = {}  # by the id of each operand

    def array(self, array: Any) -> Array:
        array, wraps = self.framework.unwrapped(array)
        self.framework.trait(array)
        stamp = self.framework.stamp(array)
        operand = self.framework.operand(array, self.request, self.limit)
        self.arrays.append((array, contents(operand), stamp))
        self.wraps[id(operand)] = wraps
        return operand

    def entry(self, given: Any) -> Entry:
        if given is None or type(given) is int:
            return given
        if given is Ellipsis:
            return "..."
        if type(given) is slice:
            start, stop, step = map(self._bound, (given.start, given.stop, given.step))
            return Slice(start, stop, step)
        return self.operand(given)

    def _bound(self, given: Any) -> int | None:
        if given is None:
            return None
        if isinstance(given, self.framework.array_type):
            given, wraps = self.framework.unwrapped(given)
            if any(wrap.kind == "vmap" for wrap in wraps):
                raise Unchecked(_OTHER_OPERAND)
            self.framework.trait(given)
            require_size(self.framework.size(given), self.limit)
            values = self.framework.download(given)
            given = values.item() if values.size == 1 else values
        if not isinstance(given, int | np.integer):
            raise Unchecked(_OTHER_OPERAND)
        return int(given)

    def operand(self, given: Any) -> Array | ViewOf:
        if isinstance(given, self.framework.array_type):
            plain = [self.framework.unwrapped(each)[0] for each in (given, self.request.x)]
            self.framework.trait(plain[0])
            is_plain = plain[0] is given and plain[1] is self.request.x
            return (self.framework.alias(given, self.request) if is_plain else None) or self.array(
                given
            )
        if type(given) is np.ndarray or isinstance(given, np.generic):
            require_size(given.size, self.limit)
            require_dtype(dtype_name(given.dtype))
            return held(np.array(given, order="C"), place="numpy")
        if _count_numbers(given) > min(self.limit, _PYTHON_ELEMENTS):
            raise Unchecked("too large: a very long Python list")
        try:
            return python(given)
        except (InputError, ValueError):
            raise Unchecked(_OTHER_OPERAND) from None


def _count_numbers(given: Any) -> int:
    if isinstance(given, int | float | complex | np.integer | np.bool_):
        return 1
    if type(given) is range:
        return len(given)
    if type(given) not in (list, tuple):
        raise Unchecked(_OTHER_OPERAND)
    return len(given) if len(given) > _PYTHON_ELEMENTS else sum(map(_count_numbers, given))
