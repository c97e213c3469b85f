"""torch.compile with inductor. A case that was not really compiled is never counted."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from indexspec.adapters.pytorch.eager import TorchAdapter
from indexspec.adapters.pytorch.spellings import TABLE
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.adapters.transforms import Step, Transform, over_arrays
from indexspec.model.case import Case, form
from indexspec.model.code import Code, function
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description

# Without these a mask read or a 0-d index breaks the graph, and would run eagerly.
_CAPTURES = ("capture_dynamic_output_shape_ops", "capture_scalar_outputs")
_OPTIONS = {"fullgraph": True, "dynamic": False}


class CompiledTorchAdapter(TorchAdapter):
    known = ("torch", "torch-compile")
    # Not inductor, however slow its import: that starts CUDA, which no forked worker can then use.
    preloaded = ("torch",)
    table = TABLE
    timeout = 240.0

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.forms = {"quick": 1, "standard": 4, "full": 40}
        self.variables = {**self.variables, "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        self.preamble = (*self.preamble, *(f"torch._dynamo.config.{c} = True" for c in _CAPTURES))
        self.fragile = True  # a generated kernel's bounds check can abort the process
        self._form: tuple[str, str] | None = None
        self._compiled: Callable[..., Any] | None = None
        self._graph_runs = 0

    def open(self) -> Description:
        description = super().open()
        self._dynamo = import_module("torch._dynamo")
        for capture in _CAPTURES:
            setattr(self._dynamo.config, capture, True)
        try:
            self._compile(lambda x: x + 1)(self.lib.ones(2, device=self.device))
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            raise Unavailable(
                f"torch.compile fails here (is there a C++ compiler?): {cause}"
            ) from None
        return description

    def _compile(self, run: Callable[..., Any]) -> Callable[..., Any]:
        def inductor(graph: Any, inputs: Any) -> Callable[..., Any]:
            kernel = self.lib._inductor.compile(graph, inputs)

            def counted(*arguments: Any) -> Any:
                self._graph_runs += 1
                return kernel(*arguments)

            return counted

        # Starting afresh keeps clear of the recompile limit, past which torch runs eagerly.
        self._dynamo.reset()
        compiled: Callable[..., Any] = self.lib.compile(run, backend=inductor, **_OPTIONS)
        return compiled

    def transforms(self, spelling: Spelling, case: Case) -> Sequence[Transform]:
        return [partial(self._compiling, spelling.name), *super().transforms(spelling, case)]

    def _compiling(self, spelling: str, step: Step, call: Call) -> Any:
        run, arrays = over_arrays(step, call, _traceable(call.case))
        if isinstance(call.x, Code):
            return self.lib.compile(function("run", run, *arrays), **_OPTIONS)(*arrays)
        if self._compiled is None or self._form != (form(call.case), spelling):
            self._compiled, self._form = self._compile(run), (form(call.case), spelling)
        before = self._graph_runs
        try:
            result = self._compiled(*arrays)
        except (self._dynamo.exc.Unsupported, self._dynamo.exc.UserError) as error:
            if "Observed exception" in str(error):
                raise
            raise Unsupported("cases that torch.compile cannot capture as one graph") from None
        if self._graph_runs == before:
            raise Unsupported("cases that torch.compile reduces to no graph")
        return result

    def count_host_reads(self, action: Callable[[], object]) -> int:
        raise Unsupported("counting host reads in compiled code")


def _traceable(case: Case) -> SimpleNamespace:
    """Dynamo cannot look into a Case, so it gets the plain fields that spellings read."""
    fields = {name: getattr(case, name) for name in ("axis", "sizes", "combine", "tupled")}
    return SimpleNamespace(**fields, x=SimpleNamespace(shape=case.x.shape))
