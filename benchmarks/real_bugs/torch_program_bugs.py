"""Reported bugs of torch.compile that take several steps in one graph."""

from collections.abc import Iterator

from indexspec.model.case import SOURCE, Case, Given, Made, Ref, Slice, Step
from real_bugs import dataflow
from real_bugs.releases import PYTORCH, TORCH_2_11, TORCH_2_16


def _flips_repeats(case: Case) -> bool:
    symbolic = dict(case.levels).get("graph") in ("dynamic", "resized")
    flipped = [dataflow.lineage(case, step.x) for step in case.program.steps if step.op == "flip"]
    repeats = [made for made, step in dataflow.numbered(case) if step.op == "repeat"]
    return symbolic and any(made in sources for made in repeats for sources in flipped)


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/187027",
    "With dynamic shapes, flip after repeat_interleave reads outside its buffer.",
    "torch-cpu-compile",
    "wrong",
    "crash",
    case='x = count((3, 3), float32); graph = "dynamic"; repeat((x * 3).reshape(-1), 2).flip(0)',
    triggers=_flips_repeats,
    message="SIGSEGV",
)
def compile_flip_after_repeat() -> None:
    import torch

    def backwards(x: torch.Tensor) -> torch.Tensor:
        return (x * 3).reshape(-1).repeat_interleave(2).flip(0)

    x = torch.arange(9.0).reshape(3, 3)
    assert torch.equal(torch.compile(backwards, dynamic=True)(x), backwards(x))


def _writes_copy_of_own_part(case: Case) -> bool:
    return any(
        dataflow.base(case, copy.x) == SOURCE
        for _, step in dataflow.overwrites(case, SOURCE)
        if step.op == "setitem" and not dataflow.has_arrays(step) and isinstance(step.value, Made)
        if (copy := dataflow.maker(case, dataflow.base(case, step.value))) and copy.op == "copy"
    )


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/197829",
    "The clone in x[1:] = x[:-1].clone() is dropped, so the write reads what it has overwritten.",
    "torch-cpu-compile",
    "wrong",
    case="x = count((4, 8), float32); x[1:] = x[:-1].copy()",
    triggers=_writes_copy_of_own_part,
)
def compile_clone_of_overlap_dropped() -> None:
    import torch

    @torch.compile
    def shift(x: torch.Tensor) -> None:
        x[1:] = x[:-1].clone()

    x = torch.arange(32.0).reshape(4, 8)
    shift(x)
    assert x[:, 0].tolist() == [0, 0, 8, 16]


def _moves_elements(step: Step | None) -> bool:
    if step is None:
        return False
    reads = step.op == "getitem" and any(entry not in (Slice(), "...") for entry in step.key)
    return reads or step.op in ("flip", "transpose", "take", "take_along_axis")


def _updates_from_elsewhere_after_put(case: Case) -> bool:
    """The second write must read x at other positions, as the first has left it."""
    own = list(dataflow.overwrites(case, SOURCE))
    return any(
        isinstance(read, Made)
        and read.step > first.step
        and _moves_elements(dataflow.maker(case, read))
        and SOURCE in dataflow.lineage(case, case.program.steps[read.step].x)
        for first, put in own
        if dataflow.has_arrays(put)
        for _, update in own
        for read in dataflow.lineage(case, update.value)
    )


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/198270",
    "After a write by an index array, an update that reads other positions sees its own results.",
    "torch-cpu-compile",
    "wrong",
    case="x = count((3, 16), float32); x[[1]] = 9.0; x[...] = x + x.flip(0)",
    triggers=_updates_from_elsewhere_after_put,
)
def compile_update_after_write() -> None:
    import torch

    def update(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        x[index] = -1.0
        return x.sub_(x.roll(1, 0))

    x, index = torch.arange(48.0).reshape(3, 16), torch.tensor([1])
    assert torch.equal(torch.compile(update)(x.clone(), index), update(x, index))


def _returned_writes(case: Case) -> Iterator[tuple[Made, list[set[Ref]]]]:
    """Each output that a write makes from x, with the sources of every later write into x."""
    for made, step in dataflow.numbered(case):
        returned = made in (dataflow.base(case, output) for output in case.program.outputs)
        if returned and dataflow.writes(step) and dataflow.base(case, step.x) == SOURCE:
            later = [s for m, s in dataflow.overwrites(case, SOURCE) if m.step > made.step]
            yield made, [dataflow.lineage(case, own.value) for own in later]


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/198094",
    "The result of slice_scatter is lost if its source is overwritten later in the graph.",
    "torch-cpu-compile",
    "wrong",
    case='x = count((4,), float32); spelling = "slice_scatter then []"; '
    "y = x.at[:1].set([7.0]); x[...] = ones((4,), float32); y",
    triggers=lambda case: any(
        made not in sources for made, later in _returned_writes(case) for sources in later
    ),
)
def compile_scatter_result_overwritten() -> None:
    import torch

    @torch.compile
    def scatter(x: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        result = x.slice_scatter(value, 0, 0, 1)
        x.zero_()
        return result

    assert scatter(torch.arange(4.0), torch.tensor([7.0])).tolist() == [7, 1, 2, 3]


@TORCH_2_16.bug(
    f"{PYTORCH}/issues/195451",
    "The result of slice_scatter shares memory with its source if it is also copied back.",
    "torch-cpu-compile",
    "wrong",
    case='x = count((4,), float32); spelling = "slice_scatter then copy_"; '
    "y = x.at[:1].set([7.0]); x[...] = y; y",
    triggers=lambda case: any(
        made in sources for made, later in _returned_writes(case) for sources in later
    ),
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


def _writes_to_broadcast(case: Case) -> bool:
    """An operand that arrives expanded does not show it."""
    sources = (dataflow.maker(case, step.x) for step in case.program.steps if dataflow.writes(step))
    return any(source and source.op == "broadcast_to" for source in sources)


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/183986",
    "index_add on a tensor that the same graph expands adds to every row.",
    "torch-cpu-compile",
    "wrong",
    case='x = zeros((1, 2), float32); spelling = "index_add"; y = (x * 2).broadcast_to(3, 2); '
    "put(y, [1], ones((1, 2), float32), axis=0, accumulate=True)",
    triggers=_writes_to_broadcast,
)
def compile_write_to_expanded() -> None:
    import torch

    @torch.compile
    def add(x: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
        return (x * 2).expand(3, 2).index_add(0, index, torch.ones(1, 2))

    assert add(torch.zeros(1, 2), torch.tensor([1])).tolist() == [[0, 0], [1, 1], [0, 0]]


def _updates_written_input(case: Case) -> bool:
    return any(
        later.step > made.step
        for made, step in dataflow.overwrites(case, SOURCE)
        for source in dataflow.lineage(case, step.value)
        if isinstance(source, Given) and source != SOURCE
        for later, _ in dataflow.overwrites(case, source)
    )


@TORCH_2_11.bug(
    f"{PYTORCH}/issues/198131",
    "A write of one input into another sees a later update of the first.",
    "torch-cpu-compile",
    "wrong",
    case="x = zeros((2, 2), float32); v = ones((2, 2), float32); x[0:] = v[0:]; v[...] += 1; v",
    triggers=_updates_written_input,
    held_out=True,
)
def compile_write_sees_later_update() -> None:
    import torch

    @torch.compile
    def copy(x: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        x[0:, :] = value[0:, :]
        return value.add_(1)

    x = torch.zeros(2, 2)
    copy(x, torch.ones(2, 2))
    assert x.tolist() == [[1, 1], [1, 1]]


RELEASES = (TORCH_2_11, TORCH_2_16)
