"""Reported indexing bugs of XLA's compiler, under jax.jit."""

from indexspec.model.case import Array, Case, Made, Slice, Step
from real_bugs import dataflow
from real_bugs.recognition import strays
from real_bugs.releases import JAX, JAX_0_10

_CLAMPING = {"bounds.integer": "as-array", "bounds.read": "clamp", "view.basic": "copy"}


def _stray_slice_of_slice(case: Case) -> bool:
    """A read becomes a dynamic slice if its index arrays are all 0-d."""
    reads = {
        made: call
        for made, (call, _) in dataflow.calls(case, _CLAMPING).items()
        if call.op in ("getitem", "take")
        and {entry.shape for entry in call.key if isinstance(entry, Array)} == {()}
    }
    return any(
        strays(outer) or strays(reads[inner])
        for made, outer in reads.items()
        if isinstance(inner := dataflow.base(case, case.program.steps[made.step].x), Made)
        and inner in reads
    )


@JAX_0_10.bug(
    f"{JAX}/issues/40849",
    "Two dynamic slices merge into one that does not clamp each start.",
    "jax-cpu-jit",
    "wrong",
    case="x = count((2, 3, 2)); i = array(0); j = array(3); x[i, :2][j]",
    triggers=_stray_slice_of_slice,
)
def jax_slice_of_slice() -> None:
    import jax

    def twice(x: jax.Array, outer: int, inner: int) -> jax.Array:
        return jax.lax.dynamic_slice(jax.lax.dynamic_slice(x, (outer,), (2,)), (inner,), (1,))

    assert jax.jit(twice)(jax.numpy.arange(5), 0, 3).tolist() == [1]


def _reshapes(step: Step) -> bool:
    return step.op == "reshape" or (step.op == "getitem" and dataflow.is_view(step))


def _shifts_then_reshapes(case: Case) -> bool:
    """The value of a write to a slice is read from its target, and the result gets a new shape."""
    # A Ref has faults of its own with a new axis.
    return "ref" not in dataflow.spellings(case).values() and any(
        any(isinstance(entry, Slice) for entry in step.key)
        and dataflow.base(case, step.x) in dataflow.lineage(case, step.value)
        and any(
            _reshapes(later) and later.x == (step.x if step.in_place else made)
            for later in case.program.steps[made.step + 1 :]
        )
        for made, step in dataflow.numbered(case)
        if step.op == "setitem"
    )


@JAX_0_10.bug(
    "https://github.com/openxla/xla/issues/49176",
    "Before a reshape, a write of a shifted slice of its target reads what it has overwritten.",
    "jax-cpu-jit",
    "wrong",
    case="x = count((4,), int32); y = x + 1; y.at[1:].set(y[:-1])[None]",
    triggers=_shifts_then_reshapes,
    held_out=True,
)
def jax_shift_before_reshape() -> None:
    import jax

    def shift(x: jax.Array) -> jax.Array:
        y = x + 1
        return y.at[1:].set(y[:-1])[None]

    assert jax.jit(shift)(jax.numpy.arange(4)).tolist() == [[1, 1, 2, 3]]


RELEASES = (JAX_0_10,)
