"""Reported indexing bugs of torch 2.0, in eager mode."""

from math import prod

import numpy as np

from indexspec.model.case import Array, Case, Entry, Slice
from indexspec.model.contents import contents
from indexspec.model.keys import is_mask
from real_bugs.recognition import assert_refused, falls_under, torch_strides
from real_bugs.releases import PYTORCH, TORCH_2_0


def _axes_with_strides(array: Array) -> list[tuple[int, int]]:
    return [(n, step) for n, step in zip(array.shape, torch_strides(array), strict=True) if n > 1]


def _contiguous(array: Array) -> bool:
    axes = _axes_with_strides(array)
    return all(step == prod(n for n, _ in axes[k + 1 :]) for k, (_, step) in enumerate(axes))


def _index_taken_for_expanded(case: Case) -> Array | None:
    """The index, if its strides send the call to the kernel that moves whole rows."""
    if case.op not in ("take_along_axis", "put_along_axis") or len(case.x.shape) < 2:
        return None
    index = case.key[0]
    if not isinstance(index, Array) or not index.size or len(index.shape) != len(case.x.shape):
        return None
    first, *others = torch_strides(index)
    rows = case.axis in (0, -len(case.x.shape)) and first == 1 and set(others) <= {0, 1}
    dense = _contiguous(case.x) or "wider" in (case.spelling or "")
    return index if rows and dense and case.x.dtype in ("bfloat16", "float32", "float64") else None


def _index_narrower_than_source(case: Case) -> bool:
    wider = case.spelling == "gather on a wider source"
    return wider and _index_taken_for_expanded(case) is not None


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/99595",
    "gather on axis 0 reads other elements if an index of one column is narrower than the source.",
    "torch-cpu",
    "wrong",
    case='x = count((2, 1), float32); spelling = "gather on a wider source"; '
    "take_along_axis(x, [[0], [1]], axis=0)",
    triggers=_index_narrower_than_source,
)
def torch_gather_one_column() -> None:
    import torch

    x = torch.arange(4.0).reshape(2, 2)
    assert x.gather(0, torch.tensor([[0], [1]])).tolist() == [[0], [2]]


def _index_varies_along_row(case: Case) -> bool:
    index = _index_taken_for_expanded(case)
    if index is None:
        return False
    # scatter_add has this kernel too, for rows of at least 16.
    adds = case.combine == "accumulate" and prod(index.shape[1:]) >= 16
    later = zip(index.shape[1:], torch_strides(index)[1:], strict=True)
    return (adds or not case.writes) and any(n > 1 and step == 1 for n, step in later)


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/129093",
    "gather on axis 0 takes an index with two strides of 1 for an expanded one, and reads one row.",
    "torch-cpu",
    "wrong",
    case='x = count((2, 2), float32); i = array([[0, 1]], layout="transposed"); '
    'spelling = "gather"; take_along_axis(x, i, axis=0)',
    triggers=_index_varies_along_row,
)
def torch_gather_unit_strides() -> None:
    import torch

    x = torch.arange(4.0).reshape(2, 2)
    assert x.gather(0, torch.tensor([[0], [1]]).t()).tolist() == [[0, 3]]


def _scatters_out_of_order(case: Case) -> bool:
    if case.spelling != "masked_scatter_":
        return False
    steps = [step for _, step in _axes_with_strides(case.x)]
    return steps != sorted(steps, reverse=True)


@TORCH_2_0.bug(
    f"{PYTORCH}/pull/100232",
    "masked_scatter_ fills a transposed target in the order of its memory.",
    "torch-cpu",
    "wrong",
    case='x = zeros((2, 2), int64, layout="transposed"); spelling = "masked_scatter_"; '
    "masked_scatter(x, ones((2, 2), bool), [1, 2, 3, 4])",
    triggers=_scatters_out_of_order,
)
def torch_masked_scatter_transposed() -> None:
    import torch

    x = torch.zeros(2, 2).t()
    x.masked_scatter_(torch.ones(2, 2, dtype=torch.bool), torch.arange(4.0))
    assert x.tolist() == [[0, 1], [2, 3]]


def _lone_numpy_matrix(case: Case) -> bool:
    if case.op not in ("getitem", "setitem") or case.tupled or len(case.key) != 1:
        return False
    index = case.key[0]
    from_numpy = isinstance(index, Array) and index.place == "numpy"
    return from_numpy and len(index.shape) > 1 and 0 < index.shape[0] < 32


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/29522",
    "A NumPy index or mask of several axes and under 32 rows is taken for a tuple of its rows.",
    "torch-cpu",
    "wrong",
    "accepted",
    "refused",
    case='x = count((2, 2)); m = array([[True, False], [False, True]], place="numpy"); x[m]',
    triggers=_lone_numpy_matrix,
    message="too many indices|shape of the mask|out of bounds|shape mismatch",
)
def torch_numpy_index_as_tuple() -> None:
    import torch

    mask = np.array([[True, False], [False, True]])
    assert torch.arange(4).reshape(2, 2)[mask].tolist() == [0, 3]


def _acts_at_once(entry: Entry) -> bool:
    """torch applies these entries one by one, and keeps index arrays for the end."""
    return not entry.shape if isinstance(entry, Array) else entry not in ("...", Slice())


def _entry_after_wide_mask(case: Case) -> bool:
    wide = [
        at
        for at, entry in enumerate(case.key)
        if isinstance(entry, Array) and entry.dtype in ("bool", "uint8") and len(entry.shape) > 1
    ]
    brackets = case.op in ("getitem", "setitem") and "index_put" not in (case.spelling or "")
    return brackets and bool(wide) and any(map(_acts_at_once, case.key[wide[0] + 1 :]))


@TORCH_2_0.bug(
    f"{PYTORCH}/pull/158369",
    "A mask of several axes counts as one, so a later integer, slice or new axis is misplaced.",
    "torch-cpu",
    "wrong",
    "accepted",
    "refused",
    case="x = count((2, 2, 2)); x[[[True, False], [False, False]], 1]",
    triggers=_entry_after_wide_mask,
    message="shape of the mask|out of bounds for dimension|shape mismatch",
)
def torch_entry_after_wide_mask() -> None:
    import torch

    mask = torch.tensor([[True, False], [False, False]])
    assert torch.arange(8).reshape(2, 2, 2)[mask, 1].tolist() == [1]


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/59787",
    "A key with more than one ellipsis is accepted.",
    "torch-cpu",
    "accepted",
    case="x = count((2,)); x[..., 0, ...]",
    triggers=lambda case: case.key.count("...") > 1,
)
def torch_two_ellipses() -> None:
    import torch

    assert_refused(lambda: torch.arange(2)[..., 0, ...])


def _list_of_floats(case: Case) -> bool:
    lists = any(isinstance(e, Array) and e.place == "python" and e.shape for e in case.key)
    return lists and falls_under(case, "coerce.python-float")


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/59140",
    "A list of floats is accepted as an index, and truncated.",
    "torch-cpu",
    "accepted",
    case="x = count((3,)); x[list([0.5, 1.5])]",
    triggers=_list_of_floats,
)
def torch_list_of_floats() -> None:
    import torch

    assert_refused(lambda: torch.arange(3)[[0.5, 1.5]])


# No spelling takes a lazy view of the target itself as its value.
@TORCH_2_0.bug(
    f"{PYTORCH}/issues/106051",
    "Writing a tensor's own lazy conjugate into it changes nothing.",
    "torch-cpu",
    "wrong",
)
def torch_write_own_conjugate() -> None:
    import torch

    x = torch.tensor([1 + 2j])
    x[:] = x.conj()
    assert x.tolist() == [1 - 2j]


# No case reaches index_add_ with a value of another shape than the selection's.
@TORCH_2_0.bug(
    f"{PYTORCH}/issues/92576",
    "index_add_ accepts a source that lacks an axis, which it is documented to refuse.",
    "torch-cpu",
    "accepted",
)
def torch_index_add_short_source() -> None:
    import torch

    assert_refused(lambda: torch.zeros(3, 2).index_add_(0, torch.tensor([0, 2]), torch.ones(2)))


def _mask_before_absent_index(case: Case) -> bool:
    """Square brackets leave out the absent indices at the end of a key."""
    masked = any(map(is_mask, case.key))
    return case.spelling == "aten.index_put" and masked and case.key[-1] == Slice()


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/158413",
    "aten.index_put applies a mask to the last axis if an absent index follows it.",
    "torch-cpu",
    "wrong",
    case='x = ones((2, 2), float32); spelling = "aten.index_put"; '
    "x.at[[True, False], :].set(array(0, float32))",
    triggers=_mask_before_absent_index,
)
def torch_mask_before_absent_index() -> None:
    import torch

    key = [torch.tensor([True, False]), None]
    got = torch.ops.aten.index_put(torch.ones(2, 2), key, torch.tensor(0.0))
    assert got.tolist() == [[0, 0], [1, 1]]


# The result is past the notation's limit on elements.
@TORCH_2_0.bug(
    f"{PYTORCH}/issues/157097",
    "repeat_interleave writes outside its buffer when the sum of the counts overflows.",
    "torch-cpu",
    "crash",
    message="SIGSEGV",
)
def torch_repeat_counts_overflow() -> None:
    import torch

    assert_refused(lambda: torch.ones(4).repeat_interleave(torch.tensor([2**62])))


def _negative_count_with_size(case: Case) -> bool:
    if case.spelling != "repeat_interleave with output_size":
        return False
    return isinstance(counts := case.key[0], Array) and bool((contents(counts) < 0).any())


@TORCH_2_0.bug(
    f"{PYTORCH}/issues/188938",
    "Given output_size, repeat_interleave writes outside its buffer after a negative count.",
    "torch-cpu",
    "crash",
    case='x = count((2,)); spelling = "repeat_interleave with output_size"; '
    "repeat(x, [-(2**40), 2**40], axis=0)",
    triggers=_negative_count_with_size,
    message="SIGSEGV|SIGABRT",
)
def torch_repeat_negative_with_size() -> None:
    import torch

    # One thread refuses the first count while the other acts on the second.
    torch.set_num_threads(2)
    counts = torch.tensor([-(2**40), 2**40])
    assert_refused(lambda: torch.repeat_interleave(counts, output_size=0))


RELEASES = (TORCH_2_0,)
