"""A row: one function of a framework, declared once.

Its parameters give both directions: `Row.spelling` is the call that the gate runs and prints, and
`Row.bind` is the operation that a line or a program asks for. A row imports no framework.
"""

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from indexspec.adapters.spelling import Call, Domain, Spelling
from indexspec.model.case import Case, Shape
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import FIRST_LANES, OPERATIONS, Combine, Mode, Op, PlainCombine

Role = Literal[
    "x",
    "index",  # a function's indices, mask or counts
    "key",  # what could stand between square brackets
    "indices",  # a sequence with an array for each axis, or None for the whole of one
    "starts",  # a sequence with an integer or a 0-d array for each axis
    "arrays",  # a sequence of x and more arrays
    "value",
    "setting",  # one of the operation's own parameters
    "axis",
    "axes",  # an axis, bare or as the only one of a sequence
    "sizes",  # an integer, or a sequence of them
    "size",  # the only one of `sizes`, bare or in a sequence
    "mode",
    "reduction",
    "accumulate",
    "include_self",
    "in_place",  # a flag that must say what the row does
    "other",  # at any value but its default, the call is more than the operation
]
# What a function does with an argument that its operation would not take as it is.
Leniency = Literal[
    "vector",  # its index is a vector, for which a 0-d one may stand
    "first lanes",  # nothing broadcasts; of a longer x or value, it uses what the index covers
    "flat",  # with no axis, only the order of the elements of the index and the value counts
    "cycled",  # values that are too few are repeated
    "inferred depth",  # a depth of -1 is one more than the largest label
]
# Gives the numbers in an argument that is an integer or a sequence of them.
Integers: TypeAlias = Callable[[Any], tuple[int, ...]]

REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    name: str  # the framework's own, after a * if it takes the remaining arguments
    role: Role | None = None  # None: it changes nothing, or only the row's `adjust` reads it
    default: Any = REQUIRED
    passed: Literal["by position", "by keyword", "only by keyword"] = "by position"
    omit_default: bool = False  # whether the gate leaves it out when it has its default
    # For a mode or a reduction: what each of the framework's words means. The gate uses the first.
    words: Mapping[Any, Any] = field(default_factory=dict)
    alias: str = ""  # another keyword for it
    leniency: Leniency | None = None
    means: str = ""  # for a setting: its name in the operation


def setting(name: str, means: str = "", **more: Any) -> Parameter:
    return Parameter(name, "setting", means=means or name, **more)


def option(name: str, role: Role | None = None, default: Any = None, **more: Any) -> Parameter:
    return Parameter(name, role, default, "only by keyword", **more)


@dataclass
class Bound:
    """A call as an operation. Its operands are the caller's own objects."""

    op: Op
    spelling: str
    x: Any = None
    key: tuple[Any, ...] = ()
    value: Any = None
    axis: int | None = None
    sizes: tuple[int, ...] = ()
    mode: Mode | None = None
    combine: Combine = "replace"
    tupled: bool = False
    in_place: bool = False
    include_self: bool = True
    leniency: Leniency | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    # If the call gives several results, each is the operation with its number as "part".
    parts: int | None = None
    integers: dict[str, Any] = field(default_factory=dict)  # as given, by their names in `Scalars`
    arguments: dict[str, Any] = field(default_factory=dict)  # by parameter, defaults included
    others: dict[str, Any] = field(default_factory=dict)  # those that ask for more; see `Role`

    @property
    def fields(self) -> dict[str, Any]:
        """What a case has beside its operation and operands."""
        names = ("axis", "sizes", "mode", "combine", "tupled", "include_self")
        settings = OPERATIONS[self.op].settings(**self.settings)
        return {name: getattr(self, name) for name in names} | {"settings": settings}


@dataclass(frozen=True)
class Row:
    """A function whose first parameter is x is also the method of that name, if there is one."""

    op: Op
    name: str
    parameters: tuple[Parameter, ...]
    # The operands that the framework documents it for. Modes and reductions go by `parameters`.
    domain: Domain | None = None  # None: the gate makes no call from the parameters
    module: str = ""  # its path from the framework's top level
    as_method: bool = False  # how the gate calls it
    in_place: bool = False
    combine: Combine = "replace"  # if no parameter says
    watched: bool = True
    one_in: int = 1  # see `Spelling.sampled`
    # For an irregular call: the spelling that runs it, and what is left to do once its arguments
    # are bound. `adjust` gives None for a use of the function that is not indexing.
    written: Spelling | None = None
    adjust: Callable[[Bound, Integers], Bound | None] | None = None

    @property
    def takes_x_first(self) -> bool:
        return self.parameters[0].role == "x"

    @cached_property
    def spelling(self) -> Spelling | None:
        if (domain := self.domain) is None:
            return self.written
        by_role = {parameter.role: parameter for parameter in self.parameters}
        modes = {None, *(by_role["mode"].words.values() if "mode" in by_role else ())}
        if any(parameter.leniency == "first lanes" for parameter in self.parameters):
            modes.add(FIRST_LANES)
        combines: tuple[Combine, ...] = (self.combine,)
        if "accumulate" in by_role:
            combines = get_args(PlainCombine)
        elif "reduction" in by_role:
            combines = tuple(dict.fromkeys(by_role["reduction"].words.values()))

        def takes(case: Case) -> bool:
            return case.mode in modes and domain(case)

        spelling = Spelling(
            self.op,
            self.name,
            _caller(self),
            takes,
            self.in_place,
            combines,
            excludes_self="include_self" in by_role,
            needs=() if self.as_method else (f"{self.module}.{self.name}".lstrip("."),),
            takes_scalars=True,
        )
        return spelling.sampled(self.one_in) if self.one_in > 1 else spelling

    @cached_property
    def signature(self) -> inspect.Signature:
        declared = map(_declared, self.parameters)
        return inspect.Signature(sorted(declared, key=operator.attrgetter("kind")))

    def bind(
        self, args: Sequence[Any], kwargs: Mapping[str, Any], integers: Integers
    ) -> Bound | None:
        """What a call asks for, or `InputError`. A method's array is the first of `args`."""
        name = self.spelling.name if self.spelling else self.name
        bound = Bound(self.op, name, combine=self.combine, in_place=self.in_place)
        bound.arguments = self._arguments(args, kwargs)
        for parameter in self.parameters:
            _enter(bound, parameter, bound.arguments[parameter.name.lstrip("*")], integers)
        return self.adjust(bound, integers) if self.adjust else bound

    def _arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        named = dict(kwargs)
        for parameter in self.parameters:
            if parameter.alias in named and parameter.name not in named:
                named[parameter.name] = named.pop(parameter.alias)
            if parameter.name.startswith("*") and parameter.name[1:] in named:
                args = (*args, named.pop(parameter.name[1:]))
        try:
            given = self.signature.bind(*args, **named)
        except TypeError as error:
            raise InputError(f"{error}; write {self.name}{self.signature}") from None
        given.apply_defaults()
        return given.arguments


def tables(*entries: Row | Spelling) -> tuple[tuple[Spelling, ...], tuple[Row, ...]]:
    """What the gate runs, in this order, and what can be bound. Rows may share a spelling."""
    spellings = (entry.spelling if isinstance(entry, Row) else entry for entry in entries)
    rows = (entry for entry in entries if isinstance(entry, Row))
    return tuple(dict.fromkeys(filter(None, spellings))), tuple(rows)


def lanes_mode(x: Shape, index: Shape, value: Shape, axis: int | None) -> Mode | None:
    """Of a call on the first lanes, with operands of these shapes. On all lanes it needs none."""
    others = (other for other in range(len(x)) if axis not in (other, other - len(x)))
    if len(index) != len(x) or (value in ((), index) and all(index[n] == x[n] for n in others)):
        return None
    return FIRST_LANES


def _caller(row: Row) -> Callable[[Call], Any]:
    """The gate's call. A compiler traces it, so what can be is worked out beforehand."""
    path = row.name if row.as_method else f"{row.module}.{row.name}".lstrip(".")
    attributes, as_method = path.split("."), row.as_method
    arguments = [
        (
            "" if parameter.passed == "by position" else parameter.name,
            _getter(parameter, row),
            parameter.omit_default,
            parameter.default,
        )
        for parameter in (row.parameters[1:] if as_method else row.parameters)
        if parameter.role not in (None, "other")
    ]

    def call(given: Call) -> Any:
        function, args, kwargs = given.x if as_method else given.lib, [], {}
        for attribute in attributes:
            function = getattr(function, attribute)
        for keyword, get, omit_default, default in arguments:
            argument = get(given)
            if omit_default and argument == default:
                continue
            if keyword:
                kwargs[keyword] = argument
            else:
                args.append(argument)
        return function(*args, **kwargs)

    return call


def _getter(parameter: Parameter, row: Row) -> Callable[[Call], Any]:
    word_for = {meaning: word for word, meaning in reversed(list(parameter.words.items()))}
    in_place, name = row.in_place, parameter.means
    getters: dict[Role | None, Callable[[Call], Any]] = {
        "x": lambda call: call.x,
        "index": lambda call: call.index,
        "key": lambda call: call.key,
        "indices": lambda call: call.entries,
        "starts": lambda call: call.entries,
        "arrays": lambda call: call.arrays,
        "value": lambda call: call.value,
        "setting": lambda call: call.typed(name, call.case.settings[name]),
        "axis": lambda call: call.typed("axis", call.case.axis),
        "axes": lambda call: call.typed("axis", call.case.axis),
        "sizes": lambda call: call.typed("sizes", call.case.sizes),
        "size": lambda call: call.typed("sizes", call.case.sizes[0]),
        "mode": lambda call: word_for[call.case.mode],
        "reduction": lambda call: word_for[call.case.combine],
        "accumulate": lambda call: call.case.combine == "accumulate",
        "include_self": lambda call: call.case.include_self,
        "in_place": lambda call: in_place,
    }
    return getters[parameter.role]


def _declared(parameter: Parameter) -> inspect.Parameter:
    kinds = inspect.Parameter
    if parameter.name.startswith("*"):
        return inspect.Parameter(parameter.name[1:], kinds.VAR_POSITIONAL)
    keyword_only = parameter.passed == "only by keyword"
    kind = kinds.KEYWORD_ONLY if keyword_only else kinds.POSITIONAL_OR_KEYWORD
    return inspect.Parameter(parameter.name, kind, default=parameter.default)


_INTEGERS: dict[Role | None, str] = {
    "axis": "axis",
    "axes": "axis",
    "size": "sizes",
    "sizes": "sizes",
}


def _enter(bound: Bound, parameter: Parameter, given: Any, integers: Integers) -> None:
    """Set the fields that an argument gives."""
    if parameter.name.startswith("*") and len(given) == 1:
        (given,) = given
    bound.leniency = parameter.leniency or bound.leniency
    if name := parameter.means or _INTEGERS.get(parameter.role):
        bound.integers[name] = given
    match parameter.role:
        case "x":
            bound.x = given
        case "index":
            bound.key = (given,)
        case "key":
            bound.key, bound.tupled = entries_of(given)
        case "indices" if isinstance(given, list | tuple):
            bound.key = tuple(slice(None) if index is None else index for index in given)
        case "indices":
            raise InputError(f"{parameter.name} is a tuple of index arrays, such as (i,)")
        case "starts":
            bound.key = tuple(given) if isinstance(given, list | tuple) else integers(given)
        case "arrays" if isinstance(given, list | tuple) and given:
            bound.x, bound.key = given[0], tuple(given[1:])
        case "arrays":
            raise InputError(f"{parameter.name} is a list of arrays")
        case "value":
            bound.value = given
        case "setting":
            bound.settings[parameter.means] = _setting(bound.op, parameter, given, integers)
        case "axis" | "axes" if given is not None:
            axes = integers(given if parameter.role == "axes" else [given])
            if len(axes) != 1:
                raise InputError(f"only one axis is read in {parameter.name}")
            bound.axis = axes[0]
        case "sizes":
            bound.sizes = integers(given)
        case "size":
            bound.sizes = integers(given)
            if len(bound.sizes) != 1:
                raise InputError(f"only one number is read in {parameter.name}")
        case "mode":
            bound.mode = _meaning(parameter, given)
        case "reduction":
            bound.combine = _meaning(parameter, given)
        case "accumulate" if any(integers([given])):
            bound.combine = "accumulate"
        case "include_self":
            bound.include_self = any(integers([given]))
        case "other" if not (isinstance(given, int | float | None) and given == parameter.default):
            bound.others[parameter.name] = given


def _setting(op: Op, parameter: Parameter, given: Any, integers: Integers) -> Any:
    (own,) = (each for each in OPERATIONS[op].parameters if each.name == parameter.means)
    if parameter.words:
        return _meaning(parameter, given)
    if own.kind == "dtype" or (given is None and own.default is None):
        return given
    numbers = integers(given)
    if not own.is_several and len(numbers) != 1:
        raise InputError(f"only one number is read in {parameter.name}")
    return numbers if own.is_several else numbers[0]


def _meaning(parameter: Parameter, given: object) -> Any:
    if isinstance(given, str | None) and given in parameter.words:
        return parameter.words[given]
    shown = given if isinstance(given, str) else "..."
    raise InputError(
        unknown(parameter.means or str(parameter.role), shown, filter(None, parameter.words))
    )


def entries_of(key: Any) -> tuple[tuple[Any, ...], bool]:
    """The entries of what stands between square brackets, and whether it is a tuple of one."""
    return (tuple(key), len(key) == 1) if isinstance(key, tuple) else ((key,), False)


def shape_of(operand: Any) -> Shape:
    """For `adjust`, which may look at the shapes of operands and at nothing else of them."""
    if not hasattr(operand, "shape"):
        raise InputError(f"expected an array here, not a {type(operand).__name__}")
    return tuple(operand.shape)


def axis_of(bound: Bound) -> int:
    """The call's axis, counted from the first."""
    shape, axis = shape_of(bound.x), bound.axis
    if axis is None or not -len(shape) <= axis < len(shape):
        raise InputError(f"an array of shape {shape} has no axis {axis}")
    return axis % len(shape)


def on_axis(bound: Bound, entry: object) -> Bound:
    """The call as a key that has this entry on the call's axis."""
    return replace(bound, key=(*[slice(None)] * axis_of(bound), entry), axis=None)
