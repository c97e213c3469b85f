"""torch.compile, with inductor or another compiler. A case that was not compiled never counts."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from msgspec.structs import replace

from indexspec.adapters.batching import BatchingAdapter
from indexspec.adapters.pytorch import kernel_cache, variants
from indexspec.adapters.pytorch.compilers import Compiler
from indexspec.adapters.pytorch.eager import TorchAdapter, differentiable
from indexspec.adapters.pytorch.moves import TABLE as MOVES
from indexspec.adapters.pytorch.spellings import TABLE
from indexspec.adapters.spelling import Call, Spelling, Unsupported, no_lists
from indexspec.adapters.transforms import (
    Step,
    Transform,
    by_first_use,
    compiled_as,
    over_arrays,
    plain,
)
from indexspec.model.batches import whole
from indexspec.model.case import Array, Case, Jvp, ViewOf
from indexspec.model.code import Code, do, function, let, named, within
from indexspec.model.errors import Unavailable
from indexspec.model.keys import indices, is_mask
from indexspec.model.operations import OPERATIONS
from indexspec.model.outcome import Description, Observed

Run = Callable[..., Any]

# Without these a mask read or a 0-d index breaks the graph, and would run eagerly.
_CAPTURES = ("capture_dynamic_output_shape_ops", "capture_scalar_outputs")
# For each level of `graph`, torch.compile's `dynamic`.
_DYNAMIC = {"static": False, "dynamic": True, "resized": None, "exported": False}
# A static graph costs half as much as the others, or less.
_TURNS = "static static dynamic static static resized static static exported static".split()
_RESIZED_ELEMENTS = 2**22
# What dynamo and export raise of code that they document as beyond one graph.
_UNCAPTURED = ("Unsupported", "UserError", "GuardOnDataDependentSymNode")
_MET = re.compile(r"(?s)^Observed exception.*?raised exception (?:.*?\): got )?([^\n]*)")


class CompiledTorchAdapter(TorchAdapter, BatchingAdapter):
    known = ("torch", "torch-compile")
    # Not inductor, however slow its import: that starts CUDA, which no forked worker can then use.
    preloaded = ("torch",)
    table = (*TABLE, *MOVES, *variants.TRACEABLE)
    timeout = 240.0
    own_dimensions = {"graph": tuple(_DYNAMIC)}  # noqa: RUF012
    forms = {"quick": 1, "standard": 8, "full": 100}  # noqa: RUF012
    batch = 40
    batch_levels = tuple({"graph": level} for level in _TURNS)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.variables = {**self.variables, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        self.preamble = (*self.preamble, *(f"torch._dynamo.config.{c} = True" for c in _CAPTURES))
        self._compiler = Compiler(name)
        self.preamble += self._compiler.imports
        self.fragile = True  # a generated kernel's bounds check can abort the process
        self._last: tuple[object, Run] | None = None  # what was compiled for a form and a spelling
        self._graph_runs = 0
        self._is_open = False

    def open(self) -> Description:
        description = super().open()
        try:
            kernel_cache.in_use()
        except OSError as error:
            remedy = "set TORCHINDUCTOR_CACHE_DIR to a folder that can be written"
            raise Unavailable(f"cannot use inductor's cache ({error}); {remedy}") from None
        self._dynamo = import_module("torch._dynamo")
        self._generate = self._compiler.load(self.lib)
        for capture in _CAPTURES:
            setattr(self._dynamo.config, capture, True)
        self._dynamo.config.specialize_float = True  # see `_entered`; no float is an argument
        try:
            self._compile(lambda x: x + 1, "static")(self.lib.ones(2, device=self.device))
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            hint = " (is there a C++ compiler?)" if self._compiler.is_default else ""
            raise Unavailable(f"torch.compile fails here on x + 1{hint}: {cause}") from None
        self._is_open = True
        self._record_kernels()
        return description

    def close(self) -> None:
        self._record_kernels()

    def _record_kernels(self) -> None:
        if self._is_open:
            with contextlib.suppress(OSError):  # what is not recorded is only compiled again
                kernel_cache.in_use().record()

    def _compile(self, run: Any, level: str, generate: bool = True) -> Any:
        """The compiled function. Without `generate` its graph is only traced, and run as is."""
        options = {"fullgraph": True, "dynamic": _DYNAMIC[level]}
        if isinstance(run, Code):
            return let("compiled", self.lib.compile(run, **self._compiler.keyword(run), **options))

        def backend(graph: Any, inputs: Any) -> Run:
            kernel = self._generate(graph, inputs) if generate else graph.forward

            def counted(*arguments: Any) -> Any:
                self._graph_runs += 1
                return kernel(*arguments)

            return counted

        backend.__name__ = self._compiler.name  # which torch's errors give
        if generate:
            self._record_kernels()
        # Starting afresh keeps clear of the recompile limit, past which torch runs eagerly.
        self._last = None
        self._dynamo.reset()
        _compiling[:] = [run]
        return self.lib.compile(_entered, backend=backend, **options)

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        return [partial(self._alone, spelling), *super().transforms(spelling, case)]

    def _alone(self, spelling: Spelling, step: Step, call: Call) -> Any:
        level, kind = self.own_level(call.case, "graph"), compiled_as(call.case, spelling)
        run, arguments = _traced(step, call, level)
        with self._capturing():
            if self._last and self._last[0] == kind and not isinstance(call.x, Code):
                return self._counted(self._last[1], arguments)
            first = _first_arguments(call.case, spelling, arguments) if level == "resized" else None
            compiled = self._prepared(run, arguments, level, first)
            self._last = kind, compiled
            return self._counted(compiled, arguments)

    def rehearse(self, spelling: Spelling, call: Call, traced: bool) -> None:
        level = self.own_level(call.case, "graph")
        run, arguments = _traced(plain(spelling), call, level)
        (self._compile(run, level, generate=False) if traced else run)(*arguments)

    def perform_together(self, spellings: Sequence[Spelling], calls: Sequence[Call]) -> Any:
        level, leaves = self.own_level(calls[0].case, "graph"), []
        runs, per_case, first = [], [], []
        for number, (spelling, call) in enumerate(zip(spellings, calls, strict=True)):
            if call.case.backward:
                leaf, call = differentiable(call, spelling.in_place, f"_{number}")
                leaves.append(leaf)
            run, arguments = _traced(plain(spelling), call, level)
            # Each has names of its own for what it makes.
            runs.append(function(f"run_{number}", run, *arguments))
            per_case.append(arguments)
            first += _first_arguments(call.case, spelling, arguments) if level == "resized" else []
        starts = [0, *accumulate(map(len, per_case))]

        def every(*given: Any) -> Any:
            return tuple([run(*given[starts[n] : starts[n + 1]]) for n, run in enumerate(runs)])

        arguments = [argument for each in per_case for argument in each]
        # Equal lengths would share a symbol, and a case that fixes its own would fix the others'.
        with within(self.lib.fx.experimental._config.patch(use_duck_shape=False)):
            compiled = self._prepared(every, arguments, level, first)
            results = let("results", self._counted(compiled, arguments))
        if not leaves:
            return results
        weights = [self._weights(results[n], call, f"weights_{n}") for n, call in enumerate(calls)]
        gradients = let("gradients", self.lib.autograd.grad(results, leaves, weights))
        return [
            (gradients[n], results[n]) if self.gives_result(call.case) else gradients[n]
            for n, call in enumerate(calls)
        ]

    def gives_result(self, case: Case) -> bool:
        return super().gives_result(case) and not _is_summed(case)

    def _prepared(self, run: Run, arguments: list[Any], level: str, first: list[Any] | None) -> Any:
        """The compiled function, once all that its level puts before the call has been done."""
        run = function("run", run, *arguments)
        if level == "exported":
            module = let("module", self.lib.nn.Module())
            do(named("setattr", setattr, run)(module, "forward", run))
            run = self.lib.export.export(module, tuple(arguments)).module()
        compiled = self._compile(run, level)
        if first:
            ignoring = named("contextlib.suppress", contextlib.suppress, run)
            with within(ignoring(named("Exception", Exception, run))):
                do(compiled(*first))
        return compiled

    def _counted(self, compiled: Any, arguments: list[Any]) -> Any:
        before, result = self._graph_runs, compiled(*arguments)
        if self._graph_runs == before and not isinstance(compiled, Code):
            raise Unsupported("cases that torch.compile reduces to no graph")
        return result

    @contextlib.contextmanager
    def _capturing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            kinds = {base.__name__ for base in type(error).__mro__ if "torch" in base.__module__}
            if kinds.isdisjoint(_UNCAPTURED) or "Observed exception" in str(error):
                raise
            raise Unsupported("cases that torch.compile cannot capture as one graph") from None

    def _raised(self, spelling: Spelling, error: Exception) -> Observed:
        """Dynamo puts the error that it met after more advice than a report keeps."""
        raised = super()._raised(spelling, error)
        if met := _MET.search(str(error)):
            return replace(raised, message=f"{type(error).__name__}: {met[1][:500]}")
        # The frames that follow are the adapter's, and say nothing of the call.
        return replace(raised, message=raised.message.partition("\nfrom user code:")[0].rstrip())

    def poisoned(self) -> bool:
        """A compilation that fails in forward mode can leave that entered for good."""
        try:
            with self.lib.autograd.forward_ad.dual_level():
                return super().poisoned()
        except RuntimeError:
            return True

    def _visible(self, case: Case) -> Any:
        return _plain_fields(case)

    def count_host_reads(self, action: Callable[[], object]) -> int:
        raise Unsupported("counting host reads in compiled code")


_compiling: list[Run] = []


def _entered(*arguments: Any) -> Any:
    """Dynamo makes a closure's numbers symbolic, unlike a global's or a script's literals."""
    for argument in arguments:  # it numbers the graph's inputs as it first looks at them
        isinstance(argument, int)
    return _compiling[0](*arguments)


def _plain_fields(case: Case) -> SimpleNamespace:
    """Dynamo cannot look into a Case, so it gets the fields that spellings read."""
    names = ("axis", "sizes", "combine", "include_self", "tupled", "settings", "scalars")
    fields = {name: getattr(case, name) for name in names}
    return SimpleNamespace(**fields, x=SimpleNamespace(shape=case.x.shape))


def _traced(step: Step, call: Call, level: str) -> tuple[Run, list[Any]]:
    case = call.case
    if level == "exported" and not all(map(_is_own_tensor, (*case.key, case.value))):
        raise Unsupported("exporting with NumPy inputs, or with inputs that share memory")
    if level == "exported" and (case.vmaps or isinstance(case.derivative, Jvp)):
        raise Unsupported("exporting a transform of torch.func")
    symbolic = level == "dynamic" and case.operation.brackets
    if _is_summed(case):
        step = partial(_summed, step)
    return over_arrays(step, call, _plain_fields(case), integers=symbolic, bounds=symbolic)


def _is_summed(case: Case) -> bool:
    return case.backward is not None and case.backward.cotangent == "expanded"


def _summed(step: Step, call: Call) -> Any:
    """A cotangent from outside is made dense for the graph. That of a sum inside stays expanded."""
    return step(call).sum()


def _is_own_tensor(operand: object) -> bool:
    return not (isinstance(operand, ViewOf) or getattr(operand, "place", "") == "numpy")


def _first_arguments(case: Case, spelling: Spelling, arguments: list[Any]) -> list[Any]:
    """Copies of the arguments, doubled on each axis past 1 if the call is sure to stay valid."""
    parts = [(case.x, *case.key, case.value)[place] for place in by_first_use(case)]
    stated = [part for part in parts if isinstance(part, Array | ViewOf)]
    arrays = [a for a in stated if isinstance(a, ViewOf) or a.place != "python"]
    times = 2 if _can_grow(case) and not spelling.variant else 1

    def grown(operand: Array | ViewOf, given: Any) -> Any:
        if isinstance(operand, ViewOf):
            return given.detach().clone()
        if operand.place == "numpy":
            return given
        return given.detach().repeat([times if n > 1 else 1 for n in whole(operand, case).shape])

    return [grown(operand, given) for operand, given in zip(arrays, arguments, strict=True)]


def _can_grow(case: Case) -> bool:
    arrays = indices(case).values()
    one_value = case.value is None or (isinstance(case.value, Array) and not case.value.shape)
    return (
        one_value
        and not case.vmaps
        and all(
            -1 in step.sizes for step in case.program.steps if OPERATIONS[step.op].sizes == "shape"
        )
        and not any(step.settings for step in case.program.steps)
        and (len(arrays) < 2 or case.is_one_call)
        and no_lists(case)
        and all(map(_is_own_tensor, case.key))
        and case.operation.index not in ("coordinates", "counts", "rows")
        and (len(arrays) < 2 or not any(map(is_mask, arrays)))
        and case.elements << len(case.x.shape) <= _RESIZED_ELEMENTS
    )
