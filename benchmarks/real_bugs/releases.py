"""The pinned releases of torch and jax, whose bugs are listed in several modules."""

from real_bugs.bug import Release

TORCH_2_0 = Release("torch-2.0.1", ("torch==2.0.1", "numpy==1.26.4", "ml_dtypes==0.5.1"))
TORCH_2_11 = Release("torch-2.11.0", ("torch==2.11.0", "numpy==2.2.6", "ml_dtypes==0.5.1"))
TORCH_2_16 = Release("torch-2.16.0", ("torch==2.16.0", "numpy==2.4.6", "ml_dtypes==0.6.0"))
PYTORCH = "https://github.com/pytorch/pytorch"


def _jax(version: str, *others: str) -> Release:
    return Release(f"jax-{version}", (f"jax=={version}", f"jaxlib=={version}", *others))


JAX_0_4_30 = _jax("0.4.30", "numpy==1.26.4", "scipy==1.13.1", "ml_dtypes==0.4.0")
JAX_0_4_38 = _jax("0.4.38", "numpy==2.2.6", "scipy==1.15.3", "ml_dtypes==0.5.1")
JAX_0_10 = _jax("0.10.2", "numpy==2.4.6", "scipy==1.17.1", "ml_dtypes==0.6.0")
JAX = "https://github.com/jax-ml/jax"
