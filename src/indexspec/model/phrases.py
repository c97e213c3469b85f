"""The words for a property, of which a failure needs some values and passes with others."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

# From the failing values, the passing ones and what has them: what is needed, and what passes.
Phrase: TypeAlias = Callable[[Sequence[str], Sequence[str], str], tuple[str, str]]

_PLACES = {
    "device": "on the device",
    "host": "on the host",
    "numpy": "as a NumPy array",
    "python": "as a Python list",
}


def listed(words: Sequence[str], joint: str) -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)


def spellings(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    return f"the spelling {listed(failing, 'or')}", listed(passing, "or")


def places(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    on, off = (listed([_PLACES[name] for name in names], "or") for names in (failing, passing))
    return f"{owner} {on}", f"{owner} {off}"


def levels(failing: Sequence[str], passing: Sequence[str], dimension: str) -> tuple[str, str]:
    on, off = (listed([f'"{name}"' for name in names], "or") for names in (failing, passing))
    return f"{dimension} = {on}", f"{dimension} = {off}"


def dtypes(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    """What is needed and what passes, each by the shorter of the two lists."""
    suffix = f" for {owner}" if owner != "x" else ""
    if len(failing) > max(len(passing), 4):
        return f"a dtype other than {listed(passing, 'or')}{suffix}", listed(passing, "or") + suffix
    others = "any other dtype" if len(passing) > 3 else listed(passing, "or")
    return listed(failing, "or") + suffix, others + suffix


def layouts(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    if "contiguous" in failing:
        return f"{owner} contiguous", f"{owner} {listed(passing[:2], 'or')}"
    named = listed(failing, "or")
    if len(failing) > 3:
        named = (
            "not contiguous" if len(passing) <= 1 else f"a view such as {listed(failing[:2], 'or')}"
        )
    return f"{owner} {named}", f"{owner} contiguous" if "contiguous" in passing else ""


def reductions(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    return f"the reduction {listed(failing, 'or')}", listed(passing, "or")


def cotangents(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    start = "an incoming gradient that is "
    return start + listed(failing, "or"), start + listed(passing, "or") if passing else ""


def containers(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    words = {"list": "a list", "tuple": "a tuple", "mixed": "a list of mixed types"}
    words["as-written"] = "a list that keeps each number's own type"
    on, off = (listed([words[name] for name in names], "or") for names in (failing, passing))
    return f"{owner} as {on}", f"{owner} as {off}" if passing else ""


def bounds(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    kinds = f" of {listed(failing, 'or')}" if passing else ""
    return f"a slice that holds NumPy scalars{kinds}", listed([*passing, "Python integers"], "or")


def scalars(failing: Sequence[str], passing: Sequence[str], owner: str) -> tuple[str, str]:
    def named(names: Sequence[str]) -> list[str]:
        return ["an object with __index__" if name == "index" else f"np.{name}" for name in names]

    others = listed([*named(passing)[:2], "Python's own"], "or")
    return f"an integer given as {listed(named(failing), 'or')}", others
