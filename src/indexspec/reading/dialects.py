"""Whose functions a line calls, as far as its own words show it."""

import ast
from collections.abc import Sequence

import numpy as np

from indexspec.reading import table
from indexspec.reading.values import Dialect

# The methods of the notation, which every backend has under some name.
NOTATION_METHODS = frozenset("reshape transpose flip broadcast_to copy astype get set".split())
_TORCH_KEYWORDS = frozenset("dim dims keepdim as_tuple".split())
_NUMPYS = frozenset([*dir(np.ndarray), "block_until_ready", *NOTATION_METHODS]) - {"size"}


def dialect_for(name: str) -> Dialect | None:
    """That of a backend or a profile. Any but torch's and jax's is read as NumPy is."""
    framework = name.strip().lower().partition("-")[0]
    dialects: dict[str, Dialect] = {"torch": "torch", "jax": "jax"}
    return dialects.get(framework, "numpy") if name else None


def dialect_of(trees: Sequence[ast.AST]) -> Dialect | None:
    """torch or jax, if either shows. Code for both calls NumPy too, so `np.` counts last."""
    found: set[Dialect | None] = set()
    for node in (node for tree in trees for node in ast.walk(tree)):
        match node:
            case ast.keyword(arg=word) if word in _TORCH_KEYWORDS:
                found.add("torch")
            case ast.Attribute(ast.Name(module)) if module in table.MODULES:
                found.add(table.MODULES[module])
            case ast.Call(ast.Attribute(ast.Subscript(ast.Attribute(_, "at")))):
                pass
            case ast.Call(ast.Attribute(base, method)) if not table.module_of(base):
                if method not in _NUMPYS and table.has(method, "torch"):
                    found.add("torch")
    shown: tuple[Dialect, ...] = ("jax", "torch", "numpy")
    return next((dialect for dialect in shown if dialect in found), None)
