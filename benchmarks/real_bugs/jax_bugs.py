"""Reported indexing bugs of jax, outside jit."""

import warnings

import numpy as np

from indexspec.judging import rules
from indexspec.model.case import Array, Case, Jvp, Slice
from indexspec.reference.cases import permitted
from real_bugs.recognition import falls_under, strays
from real_bugs.releases import JAX, JAX_0_4_30, JAX_0_4_38, JAX_0_10


def _empty_ellipsis_moves_axes(case: Case) -> bool:
    joined = next(rules.answers(["empty-ellipsis-joins"], case, None, {}))
    return joined.origins != permitted(case, {}).origins


@JAX_0_4_30.bug(
    f"{JAX}/issues/25109",
    "An ellipsis that stands for no axis does not separate index arrays, which reorders axes.",
    "jax-cpu",
    "wrong",
    "accepted",
    "refused",
    case="x = count((3, 2, 2)); x[:, [0, 1], ..., [0, 1]]",
    triggers=_empty_ellipsis_moves_axes,
    message="Incompatible shapes for broadcasting",
)
def jax_empty_ellipsis() -> None:
    import jax.numpy as jnp

    index = jnp.array([0, 1])
    assert jnp.ones((3, 2, 2))[:, index, ..., index].shape == (2, 3)


@JAX_0_4_30.bug(
    f"{JAX}/issues/22886",
    "A mask with an axis of length 0 is refused where the array's axis is longer.",
    "jax-cpu",
    "refused",
    case="x = count((3,)); x[zeros((0,), bool)]",
    triggers=lambda case: falls_under(case, "mask.empty-axis"),
    message="boolean index did not match shape",
)
def jax_empty_mask() -> None:
    import jax.numpy as jnp

    assert jnp.arange(3)[jnp.zeros(0, bool)].shape == (0,)


def _start_outgrows_scalar(case: Case) -> bool:
    """A read that becomes one dynamic slice casts its Python starts to its 0-d arrays' dtype."""
    if case.op != "getitem" or case.mode == "fill" or case.key.count("...") > 1:
        return False
    key = [entry for entry in case.key if entry != "..."]
    if "..." in case.key:
        at = case.key.index("...")
        key[at:at] = [Slice()] * (len(case.x.shape) - len(key))
    ranges, needed = [], []
    for entry, length in zip(key, case.x.shape, strict=False):
        match entry:
            case Array(shape=(), dtype=dtype) if "int" in dtype:
                ranges.append(np.iinfo(dtype))
            case int():
                needed += [entry, length] if entry < 0 else [entry]
            case Slice(int() | None, int() | None, None | 1):
                needed.append(entry.python().indices(length)[0])
            case Slice(None, None, -1):
                pass
            case _:
                return False
    return bool(ranges) and any(all(not r.min <= n <= r.max for r in ranges) for n in needed)


@JAX_0_4_30.bug(
    f"{JAX}/issues/31396",
    "A Python integer beside a 0-d index is cut to that index's dtype, and reads another element.",
    "jax-cpu",
    "wrong",
    case="x = count((300, 2)); x[299, array(0, int8)]",
    triggers=_start_outgrows_scalar,
)
def jax_integer_beside_narrow_scalar() -> None:
    import jax.numpy as jnp

    assert jnp.arange(600).reshape(300, 2)[299, jnp.int8(0)] == 598


def _gathers_nothing_from_nothing(case: Case) -> bool:
    """The other reads return an empty result before they reach the gather."""
    if case.op != "take_along_axis" or not isinstance(index := case.key[0], Array):
        return False
    shape = case.x.shape
    if case.axis is None or not -len(shape) <= case.axis < len(shape):
        return False
    return shape[case.axis] > 0 and (0, 0) in zip(shape, index.shape, strict=False)


@JAX_0_4_30.bug(
    f"{JAX}/commit/cab8c2293e2d6ad478d9d3ff05d98f1652280856",
    "A gather with no indices is refused if its source has an empty axis.",
    "jax-cpu",
    "refused",
    case="x = zeros((0, 2)); take_along_axis(x, zeros((0, 1), int64), axis=1)",
    triggers=_gathers_nothing_from_nothing,
    message="in gather op is out of range",
)
def jax_gather_nothing_from_nothing() -> None:
    import jax.numpy as jnp

    assert jnp.take_along_axis(jnp.zeros((0, 2)), jnp.zeros((0, 1), int), axis=1).shape == (0, 1)


# The specification leaves labels that are floats undefined, so no case can fail.
@JAX_0_4_30.bug(
    f"{JAX}/issues/25484",
    "one_hot silently gives a row of zeros for a label that is not an integer.",
    "jax-cpu",
    "accepted",
)
def jax_one_hot_of_floats() -> None:
    import jax

    # The fix is a deprecation, so a warning will do.
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        try:
            jax.nn.one_hot(jax.numpy.array(0.5), 2)
        except (TypeError, ValueError):
            return
    assert any("one_hot" in str(warning.message) for warning in heard)


def _derivative_at_clipped_index(case: Case) -> bool:
    return bool(case.grad) and case.mode in ("clamp", "clip") and strays(case)


@JAX_0_4_38.bug(
    f"{JAX}/issues/25878",
    "Under vmap, the gradient of a clipped read at an index out of range is zero.",
    "jax-cpu",
    "wrong",
    case='x = ones((2,), float32); i = [5]; grad(vmap(x.at[i].get(mode="clamp"), i=0), x)',
    triggers=lambda case: (
        _derivative_at_clipped_index(case)
        and bool(case.vmaps)
        and not (case.writes or isinstance(case.derivative, Jvp))
    ),
)
def jax_gradient_of_mapped_clip() -> None:
    import jax
    import jax.numpy as jnp

    def total(x: jax.Array) -> jax.Array:
        return jax.vmap(lambda k: x.at[k].get(mode="clip"))(jnp.array([5])).sum()

    assert jax.grad(total)(jnp.ones(2)).tolist() == [0, 1]


@JAX_0_4_30.bug(
    f"{JAX}/issues/40626",
    "The gradient of a scatter by maximum is infinite where an index is clipped.",
    "jax-cpu",
    "wrong",
    case='x = zeros((2,), float32); v = [1.0]; grad(x.at[[8]].max(v, mode="clamp"), v)',
    triggers=lambda case: case.combine in ("min", "max") and _derivative_at_clipped_index(case),
)
def jax_gradient_of_clipped_maximum() -> None:
    import jax
    import jax.numpy as jnp

    def total(value: jax.Array) -> jax.Array:
        return jnp.zeros(2).at[jnp.array([8])].max(value, mode="clip").sum()

    assert jax.grad(total)(jnp.ones(1)).tolist() == [1]


@JAX_0_10.bug(
    f"{JAX}/issues/33322",
    "A read from a Ref loses the new axes of its key.",
    "jax-cpu",
    "wrong",
    case='x = count((3,)); spelling = "ref"; x[None]',
    triggers=lambda case: case.spelling == "ref" and case.op == "getitem" and None in case.key,
)
def jax_ref_loses_new_axis() -> None:
    import jax

    assert jax.new_ref(jax.numpy.arange(3))[None].shape == (1, 3)


RELEASES = (
    JAX_0_4_30,
    JAX_0_4_38,
    JAX_0_10,
)
