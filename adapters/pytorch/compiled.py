"""torch.compile with inductor. A case that was not really compiled is never counted."""

from collections.abc import Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any, cast

from indexspec.adapters.pytorch.eager import TorchAdapter
from indexspec.adapters.pytorch.spellings import TABLE
from indexspec.adapters.spelling import Call, Spelling, Unsupported
from indexspec.model.case import Case, form
from indexspec.model.code import Code
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description

# Without these a mask read or a 0-d index breaks the graph, and would run eagerly.
_CAPTURES = ("capture_dynamic_output_shape_ops", "capture_scalar_outputs")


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

    def _compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def inductor(graph: Any, inputs: Any) -> Callable[..., Any]:
            kernel = self.lib._inductor.compile(graph, inputs)

            def counted(*arguments: Any) -> Any:
                self._graph_runs += 1
                return kernel(*arguments)

            return counted

        # Starting afresh keeps clear of the recompile limit, past which torch runs eagerly.
        self._dynamo.reset()
        compiled: Callable[..., Any] = self.lib.compile(
            function, backend=inductor, fullgraph=True, dynamic=False
        )
        return compiled

    def invoke(self, spelling: Spelling, call: Call) -> Any:
        case = call.case
        if self._compiled is None or self._form != (form(case), spelling.name):
            self._compiled = self._compile(_traceable(self.lib, spelling, case))
            self._form = form(case), spelling.name
        before = self._graph_runs
        try:
            result = self._compiled(call.x, call.entries, call.value)
        except (self._dynamo.exc.Unsupported, self._dynamo.exc.UserError) as error:
            if "Observed exception" in str(error):
                raise
            raise Unsupported("cases that torch.compile cannot capture as one graph") from None
        if self._graph_runs == before:
            raise Unsupported("cases that torch.compile reduces to no graph")
        return result

    def invocation(self, spelling: Spelling, call: Call) -> list[str]:
        operands = (call.x, *call.entries, call.value)
        arrays = dict.fromkeys(str(operand) for operand in operands if isinstance(operand, Code))
        names = ", ".join(filter(str.isidentifier, arrays))
        *body, last = super().invocation(spelling, call)
        return [
            "@torch.compile(fullgraph=True, dynamic=False)",
            f"def compiled({names}):",
            *(f"    {line}" for line in body),
            f"    return {last.removeprefix('got = ')}",
            f"got = compiled({names})",
        ]

    def count_host_reads(self, action: Callable[[], object]) -> int:
        raise Unsupported("counting host reads in compiled code")


def _traceable(torch: Any, spelling: Spelling, case: Case) -> Callable[..., Any]:
    """Dynamo cannot look into a Case, so it gets the plain fields that spellings read."""
    fields = {name: getattr(case, name) for name in ("axis", "sizes", "combine", "tupled")}
    plain = cast(Case, SimpleNamespace(**fields, x=SimpleNamespace(shape=case.x.shape)))
    operation, in_place = spelling.call, spelling.in_place

    def function(x: Any, entries: tuple[Any, ...], value: Any) -> Any:
        result = operation(Call(torch, plain, x, entries, value))
        return x if in_place else result

    return function
