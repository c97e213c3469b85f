"""A finding in its framework's own terms: the function, the device, the symptom, the manual."""

import re

from indexspec.adapters.registry import compiler_of, without_compiler
from indexspec.model.case import Case, Jvp
from indexspec.model.clauses import clause
from indexspec.model.operations import OPERATIONS
from indexspec.model.programs import is_indexing, step_spellings
from indexspec.report.markdown import code, prose
from indexspec.report.schema import Finding, Report
from indexspec.report.trackers import tracker_of

_ARRAYS = {"PyTorch": "Tensor", "JAX": "Array", "MLX": "array", "Dask": "Array", "DJL": "NDArray"}
_ARRAYS |= {"TensorFlow": "Tensor", "tinygrad": "Tensor", "Sparse": "SparseArray", "Zarr": "Array"}
_MODULES = {
    "TensorFlow": "tf",
    "tinygrad": "Tensor",
    "Sparse": "sparse",
    "Zarr": "Array",
    "PyTorch": "torch",
    "JAX": "jax.numpy",
    "MLX": "mlx.core",
    "NumPy": "numpy",
    "CuPy": "cupy",
    "Dask": "dask.array",
    "DJL": "NDArray",
}
# Where a spelling's function is not in its framework's main module.
_ELSEWHERE = {
    ("PyTorch", r"embedding|one_hot"): "torch.nn.functional",
    ("PyTorch", r".*_|repeat|put|(index|masked)_(put|fill|scatter)"): "torch.Tensor",
    ("JAX", r"dynamic_.*"): "jax.lax",
    ("JAX", r"nn\..*|ref"): "jax",
    ("JAX", r"at\..*"): "Array",
    ("MLX", r"at\..*"): "array",
}
_REFERENCES = {
    "torch.": "https://docs.pytorch.org/docs/stable/generated/{}.html",
    "jax.": "https://docs.jax.dev/en/latest/_autosummary/{}.html",
    "mlx.": "https://ml-explore.github.io/mlx/build/html/python/_autosummary/{}.html",
    "numpy.": "https://numpy.org/doc/stable/reference/generated/{}.html",
    "dask.": "https://docs.dask.org/en/stable/generated/{}.html",
}
_KEYS = ("basic", "arrays", "masks", "mixed", "indexers")
_MOVING = (*_KEYS, "selection", "tiling", "reductions")
_ALSO_MOVING = (
    "write.select",
    "write.array-index",
    "write.broadcast",
    "write.untouched",
    "write.accumulate",
    "write.mask-value",
    "layout.independent",
    "one-hot.encode",
)
_TORCH_VIEWS = "[Tensor Views](https://docs.pytorch.org/docs/stable/tensor_view.html)"
_PROMISES = {
    ("PyTorch", "view"): f"{_TORCH_VIEWS} says that basic indexing gives a view, and advanced "
    "indexing a copy, as in NumPy.",
    ("PyTorch", "key"): f"{_TORCH_VIEWS} refers to NumPy's documentation for how indexing works.",
    ("JAX", "write"): "[`Array.at`](https://docs.jax.dev/en/latest/_autosummary/jax.numpy.ndarray"
    ".at.html) is described as the pure equivalent of NumPy's in-place write.",
    ("MLX", "key"): "[Indexing Arrays](https://ml-explore.github.io/mlx/build/html/usage/indexing"
    ".html) says that mixing integers, slices, `...` and arrays works as in NumPy.",
    ("NumPy", "key"): "[Indexing on ndarrays](https://numpy.org/doc/stable/user/basics.indexing"
    ".html) defines what a key selects.",
    ("Dask", "write"): "[Assignment](https://docs.dask.org/en/stable/array-assignment.html) says "
    "that most of NumPy's syntax is supported, with its broadcasting rules.",
    ("Dask", "key"): "[Slicing](https://docs.dask.org/en/stable/array-slicing.html) says that most "
    "of NumPy's syntax is supported.",
}
_DEVICES = {"cpu": "CPU", "cuda": "CUDA", "mps": "MPS", "gpu": "GPU", "tpu": "TPU", "xpu": "XPU"}
_DEVICES |= {"metal": "Metal", "rocm": "ROCm", "lazy": "the lazy device"}
_MODES = {"-compile": "torch.compile", "-jit": "jax.jit"}
_SIDE_EFFECTS = {
    "view": "is wrong about sharing memory",
    "program.sharing": "is wrong about sharing memory",
    "result.operands": "silently changes an operand",
    "result.dtype": "silently gives the wrong dtype",
    "bounds.refused-write": "leaves a refused write half done",
    "device.result": "puts its result on the wrong device",
    "device.fallback": "falls back to the CPU",
    "device.bulk": "reads elements to the host one by one",
    "error.class": "raises the wrong class of error",
}
_DESCRIBED = re.compile(r"\w+ (\([\d, ]*\))")


def functions(report: Report, case: Case) -> list[str]:
    """The framework's names for the functions called. "gather with out" counts as `gather`."""
    framework = tracker_of(report.backend).name
    steps = list(zip(case.program.steps, step_spellings(case), strict=True))
    spelled = [
        name or ("[]" if OPERATIONS[step.op].brackets else step.op)
        for step, name in steps
        if is_indexing(step) or (name and case.is_one_call)
    ] or ["[]"]
    writes = any(step.in_place for step in case.program.steps)
    names = []
    for word in (re.split(r"[ +]", name.strip())[0] for name in spelled):
        if word == "[]":
            method = "__setitem__" if writes else "__getitem__"
            if framework == "DJL":
                method = "set" if writes else "get"
            names.append(f"{_ARRAYS.get(framework, 'ndarray')}.{method}")
            continue
        homes = (
            home
            for (owner, pattern), home in _ELSEWHERE.items()
            if owner == framework and re.fullmatch(pattern, word)
        )
        home = next(homes, _MODULES.get(framework))
        names.append(f"{home}.{word}".replace(".at.", ".at[].") if home else word)
    return list(dict.fromkeys(names))


def circumstances(report: Report, case: Case) -> str:
    """The device, and the compiler and transforms around the call."""
    backend, compiler = without_compiler(report.backend), compiler_of(report.backend)
    if tracker_of(backend).repository is None:
        device = prose(report.backend, 200)
    else:
        kind = report.environment.device.partition(":")[0].lower()
        device = _DEVICES.get(kind) or prose(kind, 200)
    modes = [f"`{mode}`" for ending, mode in _MODES.items() if backend.endswith(ending)]
    if compiler:
        modes = [f"`torch.compile` with {code(compiler, 200)}"]
    if case.vmaps:
        modes.append("`vmap`")
    return f"on {device} under {' and '.join(modes)}" if modes else f"on {device}"


def symptom(finding: Finding) -> str:
    example, case = finding.shown, finding.shown.case
    match finding.verdict:
        case "accepted" if finding.clause.startswith("bounds."):
            return "silently accepts an index out of range"
        case "accepted":
            return "silently accepts an invalid call"
        case "refused":
            error = re.match(r"[A-Za-z]{1,60}(Error|Exception)\b", example.got)
            return f"raises {error[0] if error else 'an error'} on a valid call"
        case "crash":
            return "crashes the process"
        case "timeout":
            return "hangs"
    if effect := _SIDE_EFFECTS.get(finding.clause) or _SIDE_EFFECTS.get(finding.clause[:4]):
        return effect
    if case.grad:
        forward = isinstance(case.derivative, Jvp)
        wrong = "forward derivative" if forward else "gradient"
        if finding.clause == "grad.result":
            wrong = f"result beside a {wrong}"
        return f"silently gives a wrong {wrong}"
    described = map(_DESCRIBED.match, (example.expected, example.got))
    if len({match[1] for match in described if match}) == 2:
        return "silently gives the wrong shape"
    return f"silently {'writes' if case.writes else 'gives'} wrong values"


def promise(report: Report, finding: Finding) -> str | None:
    """What the framework's own manual says, where it bears on the clause that is broken."""
    case, framework = finding.shown.case, tracker_of(report.backend).name
    if finding.clause.startswith("view."):
        return _PROMISES.get((framework, "view"))
    moves = clause(finding.clause).chapter in _MOVING or finding.clause in _ALSO_MOVING
    if not moves or finding.verdict == "accepted" or case.transforms:
        return None
    name = re.sub(r"numpy\.\w+\.at\[?\]?$", "numpy.ufunc.at", functions(report, case)[0])
    for start, address in _REFERENCES.items():
        if name.startswith(start) and re.fullmatch(r"[\w.]+", name, re.ASCII):
            return f"[{code(name)}]({address.format(name)}) defines the result of this call."
    written = _PROMISES.get((framework, "write")) if case.writes else None
    return written or _PROMISES.get((framework, "key"))
