"""The graphs that torch.compile captures, and running one again in eager mode on the CPU."""

import copy
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np

from indexspec.adapters.pytorch.spellings import ROWS
from indexspec.model.dtypes import same_bits
from indexspec.model.outcome import encodable, error_text
from indexspec.watch import agreement
from indexspec.watch.agreement import NOT_COMPARED, Graph, Noise, Result, Run
from indexspec.watch.calls import Framework, Unchecked
from indexspec.watch.imports import ImportListener
from indexspec.watch.interception import compiled_call, count_unchecked, counted_if_it_fails, thread

_DYNAMO = "torch._dynamo.output_graph"
_INDEXING = {"__getitem__", "__setitem__", "copy_", *(row.name for row in ROWS)}
# Their functions do nothing but call operators, each of which is looked at before it runs.
_PLAIN_MODULES = (
    "torch torch.functional torch.nn.functional torch._tensor torch._ops.aten torch._C._nn "
    "torch._C._linalg torch._C._special torch._C._fft _operator math"
).split()
_HARMLESS = ("_set_grad_enabled", "_log_api_usage_once", "getattr", "min", "max", "abs", "round")
_NOT_COMPILED = "torch.compile raised an error, which the program saw for itself"


@contextmanager
def graphs_hooked(framework: Framework, torch: Any) -> Iterator[None]:
    """Dynamo takes seconds to load, so it is waited for. Only what it compiles later is seen."""
    undo: list[Callable[[], None]] = []

    @counted_if_it_fails()
    def hook(name: str) -> None:
        owner = sys.modules[name].OutputGraph
        original = owner.call_user_compiler
        owner.call_user_compiler = _compiler(original, framework, torch)
        undo.append(lambda: setattr(owner, "call_user_compiler", original))

    listener = ImportListener([_DYNAMO], hook)
    listener.start()
    try:
        yield
    finally:
        listener.stop()
        for step in undo:
            step()


def _compiler(original: Callable[..., Any], framework: Framework, torch: Any) -> Callable[..., Any]:
    def call_user_compiler(output: Any, module: Any, *rest: Any) -> Any:
        graph = None
        with counted_if_it_fails():
            # What is exported or packaged must stay the compiler's own object.
            leaves = output.export or getattr(output, "package", None) is not None
            if not leaves and any(_indexes(node, torch) for node in module.graph.nodes):
                graph = TorchGraph(framework, torch, module)
        busy, thread.busy = thread.busy, True  # a compiler's own indexing is not the program's
        try:
            compiled = original(output, module, *rest)
        except Exception as error:
            if graph and hasattr(error, "inner_exception"):  # and not one of dynamo's restarts
                count_unchecked(Unchecked(_NOT_COMPILED))
            raise
        finally:
            thread.busy = busy
        if graph is None:
            return compiled
        return lambda *inputs: compiled_call(graph, inputs, lambda: compiled(*inputs))

    return call_user_compiler


def _name(node: Any) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def _indexes(node: Any, torch: Any) -> bool:
    if not node.op.startswith("call_"):
        return False
    if f"__{_name(node)}__" in _INDEXING:  # square brackets, which also unpack a tuple
        return isinstance(getattr(node.args[0], "meta", {}).get("example_value"), torch.Tensor)
    return _name(node) in _INDEXING


def _is_plain(node: Any) -> bool:
    if node.op != "call_function":
        return node.op not in ("get_attr", "call_module")
    module, name = getattr(node.target, "__module__", None), _name(node)
    if module in ("builtins", "torch._C"):
        return name in _HARMLESS
    return module in _PLAIN_MODULES and not re.match(r"_?(set|use|print)(_|$)", name)


class TorchGraph(Graph):
    def __init__(self, framework: Framework, torch: Any, module: Any) -> None:
        """The graph is copied, since a backend may change it."""
        self.framework = framework
        self._torch, self._module = torch, None
        nodes = list(module.graph.nodes)
        self._names = [_input_name(node.name) for node in nodes if node.op == "placeholder"]
        if all(map(_is_plain, nodes)):
            graph = copy.deepcopy(module.graph)
            for node in graph.nodes:
                node.meta = {}
            self._module = self._torch.fx.GraphModule({}, graph)

    def snapshot(self, inputs: Sequence[Any], limit: int) -> list[Any]:
        torch = self._torch
        if self._module is None:
            raise Unchecked(agreement.EFFECTS)
        if torch._C._is_any_autocast_enabled():
            raise Unchecked(NOT_COMPARED + "autocast is on")
        tensors = [operand for operand in inputs if not isinstance(operand, int | float)]
        for tensor in tensors:
            if not isinstance(tensor, torch.Tensor) or tensor.is_conj() or tensor.is_neg():
                raise Unchecked(agreement.OTHER_INPUT)
            self.framework.trait(tensor)
            if tensor.is_cpu and tensor.is_shared():
                raise Unchecked(agreement.RACED)
        sizes = {_storage(t): t.untyped_storage().nbytes() // t.element_size() for t in tensors}
        self.elements = sum(sizes.values())
        if self.elements > limit:
            raise Unchecked(agreement.TOO_LARGE)
        device = next((tensor.device.type for tensor in tensors if not tensor.is_cpu), "cpu")
        self.backend = f"torch-{device}-compile"
        return self._copies(inputs)

    def _copies(self, inputs: Sequence[Any]) -> list[Any]:
        """Copies on the CPU, where a bad index harms no device. Strides and sharing stay."""
        torch, storages = self._torch, dict[int, Any]()

        def copied(tensor: Any) -> Any:
            if _storage(tensor) not in storages:
                storage = torch.UntypedStorage(tensor.untyped_storage().nbytes(), device="cpu")
                storages[_storage(tensor)] = storage.copy_(tensor.untyped_storage())
            empty = torch.empty(0, dtype=tensor.dtype, device="cpu")
            storage = storages[_storage(tensor)]
            return empty.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

        with torch.inference_mode(False):
            return [
                copied(operand) if isinstance(operand, torch.Tensor) else operand
                for operand in inputs
            ]

    def run_eagerly(self, snapshot: list[Any], limit: int, noise: Noise | None = None) -> Run:
        # That module imports torch, which must not be loaded before the program loads it.
        from indexspec.watch.torch_operators import ToleranceTracker

        torch, inputs = self._torch, self._copies(snapshot)
        tracker = ToleranceTracker(limit, noise)
        assert self._module is not None
        try:
            with _warnings_ignored(), torch.inference_mode(False), torch.no_grad(), tracker:
                outputs = self._module(*inputs)
        except Unchecked:
            raise
        except Exception as error:
            if error is not tracker.refusal:
                raise Unchecked(NOT_COMPARED + "it does not run on the CPU") from None
            return Run(refusal=encodable(error_text(error)))
        run = self.observed(inputs, outputs)
        every = [*outputs, *inputs]
        run.results = [
            result._replace(tolerance=tracker.tolerance(tensor))
            for result, tensor in zip(run.results, every, strict=True)
        ]
        # A move between devices, which makes a copy or not, is none here.
        pairs = combinations(range(len(every)), 2)
        run.shared = {
            (a, b) for a, b in pairs if tracker.moved or self._same_storage(every[a], every[b])
        }
        run.epsilon = tracker.epsilon
        return run

    def _same_storage(self, first: Any, second: Any) -> bool:
        tensors = all(isinstance(value, self._torch.Tensor) for value in (first, second))
        return tensors and _storage(first) == _storage(second)

    def observed(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Run:
        from indexspec.watch.torch_operators import overlap

        names = [f"output {number}" for number in range(len(outputs))]
        names += [f"{name} afterwards" for name in self._names]
        every, run = [*outputs, *inputs], Run()
        for name, value in zip(names, every, strict=True):
            values = np.asarray(value) if type(value) in (int, bool) else None
            if isinstance(value, self._torch.Tensor):
                self.framework.trait(value)
                values = self.framework.download(value)
            run.results.append(Result(name, values))
        for a in range(len(outputs)):
            later = range(a + 1, len(every))
            sharing = (b for b in later if self._same_storage(every[a], every[b]))
            run.shared |= {(a, b) for b in sharing if overlap(every[a], every[b])}
        return run

    def raced(self, snapshot: list[Any], inputs: Sequence[Any], eager: Run) -> bool:
        """Whether an input that the graph leaves alone has changed, with other threads about."""
        download, after = self.framework.download, eager.results[len(eager.results) - len(inputs) :]
        return any(
            same_bits(download(before), result.values)
            and not same_bits(download(now), result.values)
            for before, now, result in zip(snapshot, inputs, after, strict=True)
            if result.values is not None and isinstance(now, self._torch.Tensor)
            if self.framework.exposed(now)
        )


def _storage(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _input_name(placeholder: str) -> str:
    """The words for a graph's input, by its name in the source: Dynamo calls x `l_x_`."""
    return "the input " + re.sub(r"^[lLgG]_|_$", "", placeholder)


@contextmanager
def _warnings_ignored() -> Iterator[None]:
    """`catch_warnings` would make the program's own warnings show a second time."""
    filters: Any = warnings.filters
    filters.insert(0, ignoring := ("ignore", None, Warning, None, 0))
    try:
        yield
    finally:
        filters.remove(ignoring)
