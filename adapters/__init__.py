"""Backends: each translates a Case into one framework's own call and reports what happened.

The names here are all that another package's backend needs.
"""

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.backend import Backend
from indexspec.adapters.numpy_like import ModuleAdapter
from indexspec.adapters.spelling import BRACKETS, OINDEX, VINDEX, Call, Spelling, Unsupported
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description

__all__ = [
    "BRACKETS",
    "OINDEX",
    "VINDEX",
    "Adapter",
    "Backend",
    "Call",
    "Description",
    "ModuleAdapter",
    "Spelling",
    "Unavailable",
    "Unsupported",
]
