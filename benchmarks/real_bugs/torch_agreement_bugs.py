"""Reported calls that torch.compile accepts, although eager mode refuses them."""

from collections.abc import Callable

from indexspec.adapters.spelling import taken_shape, value_shape
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents
from real_bugs.recognition import assert_refused, strays
from real_bugs.releases import PYTORCH, TORCH_2_11, TORCH_2_16


def _called(case: Case) -> str:
    """The function, whether in place or with `out`."""
    return (case.spelling or "").split(" ")[0].rstrip("_")


def _counts_from_the_end(function: str) -> Callable[[Case], bool]:
    def triggers(case: Case) -> bool:
        if not (case.beside_eager and _called(case) == function):
            return False
        index = case.key[0]
        signed = isinstance(index, Array) and index.dtype.startswith("int")
        return signed and bool((contents(index) < 0).any()) and not strays(case)

    return triggers


@TORCH_2_16.bug(
    f"{PYTORCH}/issues/169779",
    "index_select accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case='x = [1.0, 2.0, 3.0]; spelling = "index_select"; beside_eager(take(x, [-2], axis=0))',
    triggers=_counts_from_the_end("index_select"),
)
def compile_index_select_negative() -> None:
    import torch

    select = torch.compile(lambda x, index: x.index_select(0, index))
    assert_refused(lambda: select(torch.arange(3.0), torch.tensor([-2])))


@TORCH_2_11.bug(
    f"{PYTORCH}/pull/184287",
    "gather accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case='x = count((3,)); spelling = "gather"; beside_eager(take_along_axis(x, [-2], axis=0))',
    triggers=_counts_from_the_end("gather"),
)
def compile_gather_negative() -> None:
    import torch

    gather = torch.compile(lambda x, index: x.gather(0, index))
    assert_refused(lambda: gather(torch.arange(3.0), torch.tensor([-2])))


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/183608",
    "embedding accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case='x = count((3, 2)); spelling = "embedding"; beside_eager(take(x, [-2], axis=0))',
    triggers=_counts_from_the_end("embedding"),
    held_out=True,
)
def compile_embedding_negative() -> None:
    import torch

    embed = torch.compile(lambda x, index: torch.nn.functional.embedding(index, x))
    assert_refused(lambda: embed(torch.ones(3, 2), torch.tensor([-2])))


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/185885",
    "index_add accepts a negative index, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case='x = zeros((3,)); spelling = "index_add"; '
    "beside_eager(put(x, [-1], [1.0], axis=0, accumulate=True))",
    triggers=_counts_from_the_end("index_add"),
    held_out=True,
)
def compile_index_add_negative() -> None:
    import torch

    add = torch.compile(lambda x, index, value: x.index_add(0, index, value))
    assert_refused(lambda: add(torch.zeros(3), torch.tensor([-1]), torch.ones(1)))


def _copies_source_of_other_shape(case: Case) -> bool:
    if not (case.beside_eager and _called(case) == "index_copy"):
        return False
    return value_shape(case) != taken_shape(case)


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/144183",
    "index_copy broadcasts a source of another shape, which eager mode refuses.",
    "torch-cpu-compile",
    "accepted",
    case='x = zeros((1, 2)); spelling = "index_copy"; beside_eager(put(x, [0], [[1.0]], axis=0))',
    triggers=_copies_source_of_other_shape,
    held_out=True,
)
def compile_index_copy_broadcasts() -> None:
    import torch

    copy = torch.compile(lambda x, index, value: x.index_copy(0, index, value))
    assert_refused(lambda: copy(torch.zeros(1, 2), torch.tensor([0]), torch.ones(1, 1)))


RELEASES = (TORCH_2_11, TORCH_2_16)
