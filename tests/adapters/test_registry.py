import subprocess
import sys

import pytest

from indexspec.adapters import registry
from indexspec.judging.declarations import locate
from indexspec.model.errors import InputError

BUILT_IN = [name for name in registry.NAMES if name != "djl"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_name_has_a_shipped_profile_and_known_deviations(name):
    backend = registry.resolve(name)
    assert backend.name == name
    assert locate(backend.profile, "profiles").is_file()
    assert all(locate(known, "known").is_file() for known in backend.known)


def test_resolving_imports_no_framework():
    script = (
        "import sys; from indexspec.adapters import registry;"
        "[registry.resolve(name) for name in registry.NAMES];"
        "print({'torch', 'jax', 'mlx', 'dask', 'cupy', 'array_api_strict'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_case_and_spaces_matter_only_after_a_colon():
    assert registry.resolve(" JAX-cpu-JIT ").name == "jax-cpu-jit"
    assert registry.resolve("Module: Some.Name").name == "module:Some.Name"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("jax-cpuu", "jax-cpu"),
        ("mlx", "unknown backend"),
        ("module:", "needs something after the colon"),
        ("module:os; print(1)", "not an import name"),
    ],
)
def test_a_bad_name_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        registry.resolve(given)
