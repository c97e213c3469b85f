"""Reported indexing bugs of torch 2.11, nearly all of them under torch.compile."""

from indexspec.model.case import Array, Case
from indexspec.model.properties import PROPERTIES
from indexspec.reference.cases import permitted
from real_bugs.bug import Release
from real_bugs.recognition import assert_refused, refused_under, torch_strides

TORCH = Release("torch-2.11.0", ("torch==2.11.0", "numpy==2.2.6", "ml_dtypes==0.5.1"))
GITHUB = "https://github.com/pytorch/pytorch"


def _strays_along_axis(case: Case) -> bool:
    along = case.spelling == "take_along_dim" and case.axis is not None
    return along and refused_under(case, "bounds.take")


@TORCH.bug(
    f"{GITHUB}/issues/196106",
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


@TORCH.bug(
    f"{GITHUB}/issues/178952",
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


@TORCH.bug(
    f"{GITHUB}/issues/195402",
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


@TORCH.bug(
    f"{GITHUB}/issues/144211",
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


@TORCH.bug(
    f"{GITHUB}/issues/174074",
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


@TORCH.bug(
    f"{GITHUB}/pull/185325",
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


# The specification counts a negative index from the end, so neither of the next two has a case.
@TORCH.bug(
    f"{GITHUB}/issues/169779",
    "index_select accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
)
def compile_index_select_negative() -> None:
    import torch

    select = torch.compile(lambda x, index: x.index_select(0, index))
    assert_refused(lambda: select(torch.arange(3.0), torch.tensor([-2])))


@TORCH.bug(
    f"{GITHUB}/pull/184287",
    "gather accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
)
def compile_gather_negative() -> None:
    import torch

    gather = torch.compile(lambda x, index: x.gather(0, index))
    assert_refused(lambda: gather(torch.arange(3.0), torch.tensor([-2])))


@TORCH.bug(
    f"{GITHUB}/issues/183986",
    "index_add on a tensor that the same graph expands adds to every row.",
    "torch-cpu-compile",
    "wrong",
)
def compile_write_to_expanded() -> None:
    import torch

    @torch.compile
    def add(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        return (x * 2).expand(3, 2).index_add(0, index, torch.ones(1, 2))

    assert add(torch.zeros(1, 2), torch.tensor([1])).tolist() == [[0, 0], [1, 1], [0, 0]]


@TORCH.bug(
    f"{GITHUB}/issues/187027",
    "With dynamic shapes, flip after repeat_interleave reads outside its buffer.",
    "torch-cpu-compile",
    "wrong",
)
def compile_flip_after_repeat() -> None:
    import torch

    def backwards(x: torch.Tensor) -> torch.Tensor:
        return (x * 3).reshape(-1).repeat_interleave(2).flip(0)

    x = torch.arange(9.0).reshape(3, 3)
    assert torch.equal(torch.compile(backwards, dynamic=True)(x), backwards(x))


@TORCH.bug(
    f"{GITHUB}/issues/197829",
    "The clone in x[1:] = x[:-1].clone() is dropped, so the write reads what it has overwritten.",
    "torch-cpu-compile",
    "wrong",
)
def compile_clone_of_overlap_dropped() -> None:
    import torch

    @torch.compile
    def shift(x: torch.Tensor) -> None:
        x[1:] = x[:-1].clone()

    x = torch.arange(32.0).reshape(4, 8)
    shift(x)
    assert x[:, 0].tolist() == [0, 0, 8, 16]


@TORCH.bug(
    f"{GITHUB}/issues/198270",
    "After a write by an index array, an update that reads other positions sees its own results.",
    "torch-cpu-compile",
    "wrong",
)
def compile_update_after_write() -> None:
    import torch

    def update(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        x[index] = -1.0
        return x.sub_(x.roll(1, 0))

    x, index = torch.arange(48.0).reshape(3, 16), torch.tensor([1])
    assert torch.equal(torch.compile(update)(x.clone(), index), update(x, index))


@TORCH.bug(
    f"{GITHUB}/issues/198094",
    "The result of slice_scatter is lost if its source is overwritten later in the graph.",
    "torch-cpu-compile",
    "wrong",
)
def compile_scatter_result_overwritten() -> None:
    import torch

    @torch.compile
    def scatter(x: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        result = x.slice_scatter(value, 0, 0, 1)
        x.zero_()
        return result

    assert scatter(torch.arange(4.0), torch.tensor([7.0])).tolist() == [7, 1, 2, 3]


@TORCH.bug(
    f"{GITHUB}/issues/195451",
    "The result of slice_scatter shares memory with its source if it is also copied back.",
    "torch-cpu-compile",
    "wrong",
)
def compile_scatter_result_shared() -> None:
    import torch

    @torch.compile
    def scatter(x: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        result = x.slice_scatter(value, 0, 0, 1)
        x.copy_(result)
        return result

    x = torch.arange(4.0)
    scatter(x, torch.tensor([7.0])).zero_()
    assert x.tolist() == [7, 1, 2, 3]


@TORCH.bug(
    f"{GITHUB}/issues/180164",
    "The gradient of a sum over slice_scatter is the same inside and outside the slice.",
    "torch-cpu-compile",
    "wrong",
)
def compile_gradient_of_summed_scatter() -> None:
    import torch

    total = torch.compile(lambda x, value: x.slice_scatter(value, 0, 0, 1).sum())
    x = torch.ones(3, requires_grad=True)
    total(x, torch.ones(1)).backward()
    assert x.grad.tolist() == [0, 1, 1]


RELEASES = (TORCH,)
