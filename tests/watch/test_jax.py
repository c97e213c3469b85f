import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.numpy.array_methods import _IndexUpdateRef

from indexspec.watch.calls import TRACED


def test_eager_calls_are_checked_and_traced_ones_counted(watched):
    x, i = jnp.arange(12.0).reshape(3, 4), jnp.array([0, 0, 2])
    x64 = jax.config.jax_enable_x64
    with watched() as watch:
        x[i, 1:]
        x.at[i].add(0.1)
        jnp.take(x, i, axis=1)
        assert jax.jit(lambda a: a[1].at[0].set(9))(x).tolist() == [9, 5, 6, 7]
    assert (watch.checked, watch.findings, watch.notes) == (3, [], [])
    assert watch.unchecked == {TRACED: 2}
    assert jax.config.jax_enable_x64 == x64


def test_a_clamped_read_raises_elsewhere(watched):
    with watched(against="numpy") as watch:
        jnp.arange(3)[7]
    (note,) = watch.notes
    assert "bounds.integer: On numpy it raises." in note
    assert "jnp.arange(3)[7]\n    here int32 () 2; there IndexError" in watch.summary.replace(
        "int64", "int32"
    )
    assert not watch.wrong


def test_a_dropped_write_is_found_when_planted_during_the_watch(watched):
    """jax#20675."""
    real = _IndexUpdateRef.set
    try:
        with watched() as watch:
            _IndexUpdateRef.set = lambda at, v: at.array if at.array.dtype == bool else real(at, v)
            jnp.zeros((2, 3), bool).at[:, 0].set(True)
    finally:
        _IndexUpdateRef.set = real
    (finding,) = watch.findings
    assert (finding.verdict, finding.example.case.spelling) == ("wrong", "at.set")
    assert "none of the program's data" in finding.example.remarks[0]


@pytest.mark.filterwarnings("ignore:scatter inputs have incompatible types")
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x[np.array([2**32 + 1])],
        lambda x: x.at[0].set(np.array(2.0**24 + 1)),
        lambda x: x.at[0].set(2.999_999_999),
    ],
)
def test_narrowing_without_x64_raises_no_alarm(watched, call):
    x64 = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", False)
    try:
        with watched() as watch:
            call(jnp.arange(3))
    finally:
        jax.config.update("jax_enable_x64", x64)
    assert not watch.findings
    assert ["64 bits" in reason for reason in watch.unchecked] == [True]
