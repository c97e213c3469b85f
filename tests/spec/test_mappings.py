"""The mappings of spec/definition.md, run on XLA's gather and scatter and on ONNX Runtime."""

import jax
import numpy as np
import onnxruntime
import pytest
from onnx import helper

from indexspec import reference

X = np.arange(60, dtype="float32").reshape(3, 4, 5)
I, J = np.array([[2, 0, 1], [1, 2, 0]], "int32"), np.array([[3], [0]], "int32")  # noqa: E741
LANES = np.array([2, 0], "int32").reshape(1, 2, 1) + np.zeros((3, 1, 5), "int32")
LANES[1] += 1
POINTS = np.stack(np.broadcast_arrays(I, J))
ALL = slice(None)


def counted(shape):
    return -np.arange(np.prod(shape), dtype="float32").reshape(shape) - 1


@pytest.mark.parametrize(
    ("name", "given", "starts", "axes", "windows", "batching"),
    [
        ("getitem", [(I, J)], np.moveaxis(POINTS, 0, -1), (0, 1), (2,), ()),
        ("getitem", [(ALL, I, J)], np.moveaxis(POINTS, 0, -1), (1, 2), (0,), ()),
        ("getitem", [(I, ALL, J)], np.moveaxis(POINTS, 0, -1), (0, 2), (2,), ()),
        ("take", [I[0], 1], I[0][:, None], (1,), (0, 2), ()),
        ("gather_nd", [POINTS], np.moveaxis(POINTS, 0, -1), (0, 1), (2,), ()),
        ("take_along_axis", [LANES, 1], LANES[..., None], (1,), (), (0, 2)),
    ],
)
def test_stablehlo(name, given, starts, axes, windows, batching):
    sizes = [1 if axis in (*axes, *batching) else n for axis, n in enumerate(X.shape)]
    numbers = windows, axes, axes, batching, batching
    read = getattr(reference, name)(X, *given)
    got = jax.lax.gather(X, starts, jax.lax.GatherDimensionNumbers(*numbers), sizes)
    np.testing.assert_array_equal(got, read, strict=True)

    write = {"getitem": "setitem", "gather_nd": "scatter_nd"}.get(name, name.replace("take", "put"))
    value = counted(read.shape)
    got = jax.lax.scatter(X, starts, value, jax.lax.ScatterDimensionNumbers(*numbers))
    np.testing.assert_array_equal(got, getattr(reference, write)(X, given[0], value, *given[1:]))


def onnx(operator, *operands, **attributes):
    given = {f"a{n}": own.astype("int64") if n == 1 else own for n, own in enumerate(operands)}
    kind = helper.np_dtype_to_tensor_dtype
    inputs = [helper.make_tensor_value_info(n, kind(a.dtype), a.shape) for n, a in given.items()]
    output = helper.make_tensor_value_info("y", kind(X.dtype), None)
    graph = helper.make_graph(
        [helper.make_node(operator, given, ["y"], **attributes)], "g", inputs, [output]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, given)[0]


@pytest.mark.parametrize("shift", [0, -3], ids=["from the start", "from the end"])
def test_onnx(shift):
    i, lanes, points = I + shift, LANES + shift, POINTS + shift
    last, on_lanes, on_points = np.moveaxis(points, 0, -1), counted(lanes.shape), counted((2, 3, 5))
    members = np.array([[[0], [2]], [[1], [1]], [[3], [0]]]) + shift
    pairs = [
        (onnx("Gather", X, i, axis=1), reference.take(X, i, 1)),
        (onnx("GatherElements", X, lanes, axis=1), reference.take_along_axis(X, lanes, 1)),
        (onnx("GatherND", X, last), reference.gather_nd(X, points)),
        (
            onnx("GatherND", X, members, batch_dims=1),
            np.stack([reference.gather_nd(x, j.T) for x, j in zip(X, members, strict=True)]),
        ),
    ]
    for theirs, ours in (("none", None), ("add", "add")):
        pairs += [
            (
                onnx("ScatterElements", X, lanes, on_lanes, axis=1, reduction=theirs),
                reference.put_along_axis(X, lanes, on_lanes, 1, reduce=ours),
            ),
            (
                onnx("ScatterND", X, last, on_points, reduction=theirs),
                reference.scatter_nd(X, points, on_points, reduce=ours),
            ),
        ]
    for got, expected in pairs:
        np.testing.assert_array_equal(got, expected, strict=True)
