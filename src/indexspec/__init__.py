"""One specification of array indexing, with an executable reference and a conformance gate.

pytest imports this module in every project of an environment, so it imports next to nothing.
`indexspec run` imports it before pytest can, which pytest would warn of without this marker:
PYTEST_DONT_REWRITE
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

__version__ = "0.3.0"
__all__ = ["check", "explain"]


def explain(x: Any, *, profile: str | None = None, choices: Mapping[str, str] | None = None) -> Any:
    """`explain(x)[key]` says what `x[key]` should give, and why. Nothing is run or changed.

    `explain(x).at[key].set(value)` does so for a write. The choices are those of x's own framework,
    unless `profile` names another or `choices` has them, as in `{"bounds.read": "clamp"}`.
    """
    return import_module("indexspec.live.explained").explaining(x, profile, choices or {})


def check(x: Any) -> Any:
    """`check(x)[key]` runs `x[key]` where x lives, and judges what it gives.

    `check(x).at[key].set(value)` does so for a write, on a copy of x that has its strides, and
    `check(x).gather(1, i)` for a function of x. `check(function)(x, y)` judges one call of a
    function of yours, which may be compiled.
    """
    return import_module("indexspec.live.checked").checking(x)
