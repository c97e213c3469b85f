"""Reported indexing bugs of torch's derivatives and vmap, in eager mode."""

from indexspec.model.case import Array, Case, Jvp
from real_bugs.releases import PYTORCH, TORCH_2_0, TORCH_2_16


def _mapped_write_under_wide_mask(case: Case) -> bool:
    """The gradient of a read is such a write too."""
    masks = [entry for entry in case.key if isinstance(entry, Array) and entry.dtype == "bool"]
    puts = case.op == "setitem" or (case.op == "getitem" and case.grad is not None)
    return bool(case.vmaps) and puts and any(len(mask.shape) > 1 for mask in masks)


@TORCH_2_0.bug(
    f"{PYTORCH}/pull/100516",
    "Under vmap, writing one value under a mask of several axes fails an internal assertion.",
    "torch-cpu",
    "refused",
    case='x = zeros((3, 2, 2, 2), float32); spelling = "index_put"; '
    "vmap(x.at[coins((2, 2, 2))].set(array(7, float32)), x=0)",
    triggers=_mapped_write_under_wide_mask,
    message="INTERNAL ASSERT FAILED",
)
def torch_mapped_mask_write() -> None:
    import torch

    mask = torch.eye(2, dtype=torch.bool).expand(2, 2, 2)
    mark = torch.vmap(lambda x: x.index_put((mask,), torch.tensor(7.0)))
    assert mark(torch.zeros(3, 2, 2, 2)).tolist() == [[[[7, 0], [0, 7]]] * 2] * 3


def _forward_mode_of_product(case: Case) -> bool:
    scatters = (case.spelling or "").startswith("scatter_reduce")
    return scatters and isinstance(case.derivative, Jvp) and case.combine == "multiply"


@TORCH_2_16.bug(
    f"{PYTORCH}/issues/196702",
    "The forward-mode derivative of scatter_reduce by product is zero.",
    "torch-cpu",
    "wrong",
    case='x = [2.0]; v = [3.0]; spelling = "scatter_reduce"; '
    'jvp(put_along_axis(x, [0], v, axis=0, reduce="multiply"), v)',
    triggers=_forward_mode_of_product,
)
def torch_forward_mode_of_product() -> None:
    import torch

    def product(value: torch.Tensor) -> torch.Tensor:
        return torch.tensor([2.0]).scatter_reduce(0, torch.tensor([0]), value, "prod")

    _, tangent = torch.func.jvp(product, (torch.tensor([3.0]),), (torch.ones(1),))
    assert tangent.tolist() == [2]


@TORCH_2_16.bug(
    f"{PYTORCH}/issues/27614",
    "The backward pass of scatter fails for a source that is larger than the index.",
    "torch-cpu",
    "refused",
    case='x = zeros((3,)); v = [1.0]; spelling = "scatter from a larger source"; '
    "grad(put_along_axis(x, [2], v, axis=0), v)",
    triggers=lambda case: (
        case.backward and case.grad == "value" and "larger source" in (case.spelling or "")
    ),
    message="returned an invalid gradient",
)
def torch_gradient_of_larger_source() -> None:
    import torch

    value = torch.ones(2, requires_grad=True)
    torch.zeros(3).scatter(0, torch.tensor([2]), value).sum().backward()
    assert value.grad.tolist() == [1, 0]


RELEASES = (TORCH_2_0, TORCH_2_16)
