"""Each framework's tracker: the headings of its template, and what it asks to be told."""

import re
from dataclasses import dataclass, replace
from typing import Literal

# The parts of an issue. A tracker's template says under which heading each goes.
Part = Literal["summary", "script", "outcome", "evidence", "diagnosis", "environment", "origin"]


@dataclass(frozen=True)
class Section:
    heading: str  # as Markdown
    parts: tuple[Part, ...]
    field: str | None = None  # its id, in a form whose fields a link can fill


@dataclass(frozen=True)
class Tracker:
    name: str
    sections: tuple[Section, ...]
    repository: str | None = None
    template: str | None = None  # None opens a blank issue
    prefix: str = ""  # of a title
    module: str | None = None
    environment: str | None = None  # Python that prints what the template asks for
    caution: str = ""  # for whoever files
    mirrored: bool = False  # its readers count from 1 and list axes in the other order


_TORCH = Tracker(
    "PyTorch",
    (
        Section("### \N{BUG} Describe the bug", ("summary", "script", "outcome")),
        Section("#### Why this is a bug", ("evidence", "origin")),
        Section("#### What it depends on", ("diagnosis",)),
        Section("### Versions", ("environment",)),
    ),
    "pytorch/pytorch",
    "blank.md",
    module="torch",
    environment="from torch.utils.collect_env import get_pretty_env_info as e; print(e())",
    caution="PyTorch closes issues that break its policy on generated text. Read AI_POLICY.md in "
    "its repository, and add your own account.",
)
_TORCH_COMPILE = replace(
    _TORCH,
    sections=(
        Section("### \N{BUG} Describe the bug", ("summary", "script")),
        *_TORCH.sections[1:3],
        Section("### Error logs", ("outcome",)),
        _TORCH.sections[3],
    ),
    caution=f"{_TORCH.caution} Say which backend of torch.compile first shows the bug: try "
    '"eager", then "aot_eager". A generated case takes the label "topic: fuzzer".',
)
_JAX = Tracker(
    "JAX",
    (
        Section("### Description", ("summary", "script", "outcome")),
        *_TORCH.sections[1:3],
        Section(
            "### System info (python version, jaxlib version, accelerator, etc.)", ("environment",)
        ),
    ),
    "jax-ml/jax",
    "bug-report.yml",
    module="jax",
    environment="import jax; jax.print_environment_info()",
    caution="A link can fill only the title of JAX's form. Paste its two fields from the issue.",
)
_MLX = Tracker(
    "MLX",
    (
        Section("**Describe the bug**", ("summary", "outcome")),
        Section("**To Reproduce**", ("script",)),
        Section("**Expected behavior**", ("evidence",)),
        Section("**Desktop**", ("environment",)),
        Section("**Additional context**", ("diagnosis", "origin")),
    ),
    "ml-explore/mlx",
    "bug_report.md",
    "[BUG] ",
    "mlx.core",
    caution="MLX's template has a pledge on who writes an issue. Read it before you file.",
)
_NUMPY = Tracker(
    "NumPy",
    (
        Section("### Describe the issue:", ("summary", "evidence", "diagnosis")),
        Section("### Reproduce the code example:", ("script",)),
        Section("### Error message:", ("outcome",)),
        Section("### Python and NumPy Versions:", ("environment",)),
        Section("### How does this issue affect you or how did you find it:", ("origin",)),
    ),
    "numpy/numpy",
    prefix="BUG: ",
    module="numpy",
    environment="import sys, numpy; print(numpy.__version__); print(sys.version)",
    caution="NumPy has a policy on generated text, and wants an issue in your own words. Read "
    "doc/source/dev/ai_policy.rst in its repository.",
)
_CUPY = Tracker(
    "CuPy",
    (
        Section("### Description", ("summary", "outcome", "evidence"), "description"),
        Section("### To Reproduce", ("script",), "reproducer"),
        Section("### Environment", ("environment",), "env"),
        Section("### Additional Information", ("diagnosis", "origin"), "additional-info"),
    ),
    "cupy/cupy",
    "bug.yml",
    module="cupy",
    environment="import cupy; cupy.show_config()",
)
_DJL = Tracker(
    "DJL",
    (
        Section("## Description", ("summary",)),
        Section("### Expected Behavior", ("evidence",)),
        Section("### Error Message", ("outcome",)),
        Section("## How to Reproduce?", ("script",)),
        Section("## What have you tried to solve it?", ("diagnosis", "origin")),
        Section("## Environment Info", ("environment",)),
    ),
    "deepjavalibrary/djl",
    "bug_report.md",
)
_ACCOUNT: tuple[Part, ...] = ("summary", "outcome", "evidence", "diagnosis", "origin")
_ZARR = Tracker(
    "Zarr",
    (
        Section("### Description", _ACCOUNT, "description"),
        Section("### Steps to reproduce", ("script",), "reproduce"),
        Section("### Additional output", ("environment",), "additional-output"),
    ),
    "zarr-developers/zarr-python",
    "bug_report.yml",
    module="zarr",
    caution="Fill in the short fields of Zarr's form, and add the script metadata it asks for.",
)
_TENSORFLOW = Tracker(
    "TensorFlow",
    (
        Section("### Current behavior?", (*_ACCOUNT, "environment"), "what-happened"),
        Section("### Standalone code to reproduce the issue", ("script",), "code-to-reproduce"),
    ),
    "tensorflow/tensorflow",
    "tensorflow_issue_template.yaml",
    module="tensorflow",
    caution="Fill in the short fields of TensorFlow's form, and leave only code in its code field.",
)
_PLAIN = (
    Section("## Description", ("summary",)),
    Section("## Reproducer", ("script", "outcome")),
    Section("## Why this is a bug", ("evidence", "origin")),
    Section("## What it depends on", ("diagnosis",)),
    Section("## Environment", ("environment",)),
)
_BY_BACKEND = {
    r"torch-[\w:]+-compile(:(eager|aot_eager\w*|cudagraphs))?": _TORCH_COMPILE,
    # The functions are PyTorch's, and the compiler is not.
    r"torch-[\w:]+-compile:.+": Tracker("PyTorch", _PLAIN, caution="File this with the compiler."),
    r"torch-.+": _TORCH,
    r"jax-.+": _JAX,
    r"mlx-.+": _MLX,
    r"numpy": _NUMPY,
    r"cupy": _CUPY,
    r"djl(-.+)?": _DJL,
    r"dask": Tracker("Dask", _PLAIN, "dask/dask", module="dask"),
    r"tensorflow": _TENSORFLOW,
    r"tinygrad": Tracker("tinygrad", _PLAIN, "tinygrad/tinygrad"),
    r"sparse": Tracker("Sparse", _PLAIN, "pydata/sparse", module="sparse"),
    r"zarr": _ZARR,
    r"julia": Tracker("Julia", _PLAIN, "JuliaLang/julia", mirrored=True),
    r"julia:.*": Tracker("The package", _PLAIN, mirrored=True),
}


def tracker_of(backend: str) -> Tracker:
    found = (entry for pattern, entry in _BY_BACKEND.items() if re.fullmatch(pattern, backend))
    return next(found, Tracker("The library", _PLAIN))
