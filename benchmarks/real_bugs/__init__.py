"""Publicly reported indexing bugs that reproduce on a CPU, by pinned release."""

from real_bugs import (
    dask_bugs,
    jax_bugs,
    jax_jit_bugs,
    mlx_bugs,
    numpy_bugs,
    torch_agreement_bugs,
    torch_bugs,
    torch_compile_bugs,
    torch_program_bugs,
    torch_transform_bugs,
)

_MODULES = (
    *(mlx_bugs, dask_bugs, numpy_bugs, jax_bugs, jax_jit_bugs, torch_bugs, torch_compile_bugs),
    *(torch_transform_bugs, torch_agreement_bugs, torch_program_bugs),
)
# Several modules add bugs to one release.
RELEASES = tuple({id(own): own for module in _MODULES for own in module.RELEASES}.values())
