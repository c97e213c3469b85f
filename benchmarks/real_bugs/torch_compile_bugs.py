"""Reported bugs of torch 2.11 in single calls, nearly all of them under torch.compile."""

from indexspec.model.case import Array, Case, cotangent_of
from indexspec.model.properties import PROPERTIES
from indexspec.reference.cases import permitted
from real_bugs.recognition import assert_refused, refused_under, torch_strides
from real_bugs.releases import PYTORCH, TORCH_2_11


def _strays_along_axis(case: Case) -> bool:
    along = case.spelling == "take_along_dim" and case.axis is not None
    return along and refused_under(case, "bounds.take")


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/196106",
    "take_along_dim wraps an index that is out of range, if it is given an axis.",
    "torch-cpu",
    "accepted",
    case='x = count((3,)); spelling = "take_along_dim"; take_along_axis(x, [4], axis=0)',
    triggers=_strays_along_axis,
)
def torch_take_along_dim_wraps() -> None:
    import torch

    assert_refused(lambda: torch.take_along_dim(torch.arange(3), torch.tensor([4]), 0))


def _fills_strided_target(case: Case) -> bool:
    """The decomposition copies in place if the strides are not those of a new tensor."""
    fresh = Array(case.x.dtype, case.x.shape)
    return case.spelling in ("index_fill", "index_fill_") and torch_strides(
        case.x
    ) != torch_strides(fresh)


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/178952",
    "index_fill on a target that is not contiguous fails an assertion of the compiler.",
    "torch-cpu-compile",
    "refused",
    case='x = count((3, 2), float32, layout="transposed"); spelling = "index_fill"; '
    "put(x, [1], -1.0, axis=1)",
    triggers=_fills_strided_target,
    message="n=copy_",
)
def compile_index_fill_strided() -> None:
    import torch

    fill = torch.compile(lambda x, index: x.index_fill(1, index, -1.0))
    assert fill(torch.zeros(2, 3).t(), torch.tensor([1])).tolist() == [[0, -1]] * 3


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/195402",
    "An index out of range ends the process, if the kernel that checks it runs on several threads.",
    "torch-cpu-compile",
    "crash",
    case="x = count((2, 30000), float32); x[[0, 9]]",
    triggers=lambda case: refused_under(case, "bounds.read", "bounds.write", "bounds.take"),
    message="SIGABRT|terminate called",
)
def compile_stray_index_aborts() -> None:
    import torch

    torch.set_num_threads(2)
    read = torch.compile(lambda x, index: x[index])
    assert_refused(lambda: read(torch.ones(2, 30000), torch.tensor([0, 9])))


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/144211",
    "one_hot gives a row of zeros for a label out of range, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case="x = [1, 3]; one_hot(x, 3)",
    triggers=lambda case: refused_under(case, "one-hot.range"),
)
def compile_one_hot_stray_label() -> None:
    import torch

    encode = torch.compile(lambda labels: torch.nn.functional.one_hot(labels, 3))
    assert_refused(lambda: encode(torch.tensor([1, 3])))


def _several_positions(case: Case) -> list[Array]:
    return [e for e in case.key if isinstance(e, Array) and e.dtype != "bool" and e.size > 1]


def _repeats_only_position(case: Case) -> bool:
    """On an axis of length 1 the compiler drops the index, since it can only be 0."""
    axes = PROPERTIES["axis"].values(case, permitted(case, {}))
    lengths = [n for axis, n in enumerate(case.x.shape) if axis in axes]
    return bool(_several_positions(case)) and (1 in lengths or case.x.size == 1)


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/174074",
    "x[i] += v adds once for each repeat of a position, on an axis of length 1.",
    "torch-cpu-compile",
    "wrong",
    case="x = ones((1, 2), float32); x[[0, 0]] += ones((2, 2), float32)",
    triggers=lambda case: case.combine == "augment" and _repeats_only_position(case),
)
def compile_augment_repeated() -> None:
    import torch

    @torch.compile
    def augment(x: torch.Tensor, index: torch.Tensor, value: torch.Tensor) -> None:
        x[index] += value

    x = torch.ones(1, 2)
    augment(x, torch.tensor([0, 0]), torch.ones(2, 2))
    assert x.tolist() == [[2, 2]]


def _accumulates_at_one_position(case: Case) -> bool:
    """The gradient of a read accumulates too."""
    adds = case.combine == "accumulate" or (case.grad == "x" and not case.writes)
    expanded = any(0 in torch_strides(index) for index in _several_positions(case))
    return adds and (expanded or _repeats_only_position(case))


@TORCH_2_11.bug(
    f"{PYTORCH}/pull/185325",
    "On several threads, adding a vector of values to one position fails to compile.",
    "torch-cpu-compile",
    "refused",
    case='x = zeros((4,), float32); i = array([1], layout="broadcast", shape=(16,)); '
    "x.at[i].add(ones((16,), float32))",
    triggers=_accumulates_at_one_position,
    message=r"AssertionError:?\s*(Set TORCHDYNAMO|$)",
)
def compile_accumulate_at_one_position() -> None:
    import torch

    torch.set_num_threads(2)
    add = torch.compile(lambda x, index, value: x.index_put((index,), value, accumulate=True))
    got = add(torch.zeros(4), torch.tensor([1]).expand(16), torch.ones(16))
    assert got.tolist() == [0, 16, 0, 0]


def _sums_a_scatter(case: Case) -> bool:
    """The sum must be in the graph, which is how an expanded cotangent gets there."""
    return cotangent_of(case) == "expanded" and case.op == "setitem"


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/180164",
    "The gradient of a sum over slice_scatter is the same inside and outside the slice.",
    "torch-cpu-compile",
    "wrong",
    case='x = ones((3,), float32); v = ones((1,), float32); spelling = "slice_scatter"; '
    'grad(x.at[:1].set(v), x, cotangent="expanded")',
    triggers=_sums_a_scatter,
)
def compile_gradient_of_summed_scatter() -> None:
    import torch

    total = torch.compile(lambda x, value: x.slice_scatter(value, 0, 0, 1).sum())
    x = torch.ones(3, requires_grad=True)
    total(x, torch.ones(1)).backward()
    assert x.grad.tolist() == [0, 1, 1]


# It takes a step after the stray position, and such a program is undefined.
@TORCH_2_11.bug(
    f"{PYTORCH}/issues/183769",
    "select reads outside its buffer at a position that is out of range.",
    "torch-cpu-compile",
    "accepted",
    held_out=True,
)
def compile_select_stray_position() -> None:
    import torch

    double = torch.compile(lambda x: x.select(0, 2) * 2, fullgraph=True)
    assert_refused(lambda: double(torch.ones(2, 2)))


# The specification refuses an index array of floats, even an empty one.
@TORCH_2_11.bug(
    f"{PYTORCH}/pull/188466",
    "scatter fails to compile for an empty index of floats, which eager mode takes.",
    "torch-cpu-compile",
    "refused",
    message="LoweringException: AssertionError",
    held_out=True,
)
def compile_scatter_empty_floats() -> None:
    import torch

    scatter = torch.compile(lambda x, index, value: x.scatter(0, index, value))
    assert scatter(torch.zeros(2), torch.tensor([]), torch.ones(0)).tolist() == [0, 0]


RELEASES = (TORCH_2_11,)
