"""Each function on a framework's pages about indexing is a spelling, or is left out."""

from importlib import import_module

import pytest
from specsite import dictionary

OWNERS = {
    "torch": ("torch", "torch:Tensor"),
    "numpy": ("numpy",),
    "jax": ("jax.lax",),
    "mlx": ("mlx.core",),
}


@pytest.mark.parametrize("name", OWNERS)
def test_each_function_is_spelled_or_left_out(name):
    assert dictionary.frameworks()[name].unaccounted() == set()


@pytest.mark.parametrize("name", OWNERS)
def test_each_function_exists(name):
    paths = [path.partition(":") for path in OWNERS[name]]
    owners = [getattr(m := import_module(module), inner, m) for module, _, inner in paths]
    functions = dictionary.frameworks()[name].functions.split()
    assert [f for f in functions if not any(hasattr(owner, f) for owner in owners)] == []


def test_an_entry_leads_to_its_own_clause():
    clauses = {entry.op: entry.clause for entry in dictionary.entries()}
    assert clauses["windows"] == "window.slide"
    assert clauses["dynamic_update_slice"] == "dynamic.update"
