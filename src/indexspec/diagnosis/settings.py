"""Changing a call's settings: to simpler ones, and to follow a change to the shape of x."""

from collections.abc import Iterator
from typing import Any

from indexspec.diagnosis.operands import moved
from indexspec.model.case import Case
from indexspec.model.keys import own_axis
from indexspec.model.operations import Settings


def weight(settings: Settings) -> int:
    """Fewer numbers are simpler, then those that are not negative, and then smaller ones."""
    each = [(given,) if isinstance(given, int) else given for _, given in settings]
    numbers = [number for given in each if isinstance(given, tuple) for number in given]
    return sum(2**40 + (2**33 - number if number < 0 else number) for number in numbers)


def _lesser(number: int) -> list[int]:
    return list(dict.fromkeys([0, 1, 2, -1, abs(number), number // 2, number - 1, number + 1]))


def simpler(case: Case) -> Iterator[Case]:
    """Each number made smaller, and each place of the sequences left out."""
    settings = case.settings
    for parameter in case.operation.parameters:
        name, given = parameter.name, settings[parameter.name]
        if isinstance(given, int):
            if parameter.default is None:
                yield case.with_settings(**{name: None})
            yield from (case.with_settings(**{name: number}) for number in _lesser(given))
        for place, old in enumerate(given if isinstance(given, tuple) else ()):
            alike = {
                n: s for n, s in settings.items() if isinstance(s, tuple) and len(s) == len(given)
            }
            yield case.with_settings(**{n: s[:place] + s[place + 1 :] for n, s in alike.items()})
            for new in _lesser(old):
                yield case.with_settings(**{name: (*given[:place], new, *given[place + 1 :])})


def without_axis(old: Case, new: Case, lost: int) -> Case:
    """`new`, whose x lacks this axis of the old one, with its settings renumbered."""
    rank = len(old.x.shape)

    def remaining(axes: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(axis % rank - (axis % rank > lost) for axis in axes if axis % rank != lost)

    changed: dict[str, Any] = {}
    for parameter in old.operation.parameters:
        given = old.settings[parameter.name]
        match parameter.kind:
            case "axis":
                changed[parameter.name] = next(iter(remaining((given,))), 0)
            case "axes":
                changed[parameter.name] = remaining(given)
            case "each":
                changed[parameter.name] = given[:lost] + given[lost + 1 :]
    if old.operation.sizes == "axes":
        return new.changed(sizes=remaining(old.sizes))
    return _with_shape(old, new).with_settings(**changed)


def on_lengths(old: Case, new: Case) -> Case:
    """`new`, with the settings that measure an axis moved to fit its new length."""
    if old.x.shape == new.x.shape:
        return new
    changed: dict[str, Any] = {}
    axis = own_axis(old)
    for name, given in old.settings.items():
        if name == "lengths" and "part" in old.settings and axis is not None:
            edges = [min(sum(given[:count]), new.x.shape[axis]) for count in range(len(given))]
            ends = [*edges[1:], new.x.shape[axis]]
            changed[name] = tuple(end - edge for edge, end in zip(edges, ends, strict=True))
        elif name == "lengths":
            changed[name] = tuple(map(min, given, new.x.shape))
        elif (
            name in ("index", "start", "part")
            and axis is not None
            and "lengths" not in old.settings
        ):
            changed[name] = moved(given, old.x.shape[axis], new.x.shape[axis])
    return _with_shape(old, new).with_settings(**changed)


def _with_shape(old: Case, new: Case) -> Case:
    """A new shape for x that no longer fits gives way to one that does."""
    if old.operation.sizes != "shape":
        return new
    added = len(old.sizes) - len(old.x.shape)
    is_stretched = added >= 0 and -1 not in old.sizes and old.operation.name.startswith("broadcast")
    return new.changed(sizes=(*old.sizes[:added], *new.x.shape) if is_stretched else (-1,))
