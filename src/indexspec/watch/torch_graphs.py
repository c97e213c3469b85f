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

from indexspec.model.dtypes import same_bits
from indexspec.model.outcome import encodable, error_text
from indexspec.watch import agreement
from indexspec.watch.agreement import NOT_COMPARED, Graph, Noise, Result, Run
from indexspec.watch.calls import TRACED, Framework, Unchecked
from indexspec.watch.imports import ImportListener
from indexspec.watch.interception import compiled_call, count_unchecked, counted_if_it_fails, thread
from indexspec.watch.places import Place, place_in

_DYNAMO = "torch._dynamo.output_graph"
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
            if leaves:
                count_unchecked(Unchecked(TRACED))
            else:
                graph = TorchGraph(framework, torch, module.graph, output.compiler_fn)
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
        graph.compiled = compiled
        return lambda *inputs: compiled_call(graph, inputs, lambda: compiled(*inputs))

    return call_user_compiler


def _name(node: Any) -> str:
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0]


def _is_plain(node: Any) -> bool:
    if node.op != "call_function":
        return node.op not in ("get_attr", "call_module")
    module, name = getattr(node.target, "__module__", None), _name(node)
    if module in ("builtins", "torch._C"):
        return name in _HARMLESS
    return module in _PLAIN_MODULES and not re.match(r"_?(set|use|print)(_|$)", name)


class TorchGraph(Graph):
    def __init__(self, framework: Framework, torch: Any, graph: Any, compiler: Any) -> None:
        """The graph is copied, since a backend may change it."""
        self.framework, self.torch, self.version = framework, torch, str(torch.__version__)
        self.device = torch.device("cpu")
        self.compiler = getattr(compiler, "_torchdynamo_orig_backend", compiler)
        self.module: Any = None
        self.compiled: Callable[..., Any] | None = None
        nodes = list(graph.nodes)
        self._names = [_input_name(node.name) for node in nodes if node.op == "placeholder"]
        self._places = [place_in(node.stack_trace or "") for node in nodes]
        if all(map(_is_plain, nodes)):
            graph = copy.deepcopy(graph)
            for node in graph.nodes:
                node.meta = {}
            self.module = torch.fx.GraphModule({}, graph)

    @property
    def compiler_name(self) -> str:
        return str(
            getattr(self.compiler, "compiler_name", None)
            or getattr(self.compiler, "__name__", "inductor")
        )

    def like(self, graph: Any) -> "TorchGraph":
        other = TorchGraph(self.framework, self.torch, graph, self.compiler)
        other.device = self.device
        return other

    def copied(self) -> Any:
        return copy.deepcopy(self.module.graph)

    def snapshot(self, inputs: Sequence[Any], limit: int) -> list[Any]:
        torch = self.torch
        if self.module is None:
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
        sizes = {storage_of(t): t.untyped_storage().nbytes() // t.element_size() for t in tensors}
        self.elements = sum(sizes.values())
        if self.elements > limit:
            raise Unchecked(agreement.TOO_LARGE)
        self.device = next((tensor.device for tensor in tensors if not tensor.is_cpu), self.device)
        self.backend = f"torch-{self.device.type}-compile"
        return copies(torch, inputs, "cpu")  # where a bad index harms no device

    def stepped(self, snapshot: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Each node and its value, in a run on copies that calls what the program would."""
        torch, interpreter = self.torch, self.torch.fx.Interpreter(self.module)
        interpreter.args_iter = iter(copies(torch, snapshot, "cpu"))
        for node in self.module.graph.nodes:
            # The module's attribute is what a watch stands in front of.
            function = getattr(torch, _name(node), None) if node.op == "call_function" else None
            with warnings_ignored(), torch.inference_mode(False), torch.no_grad():
                if function is not None and function == node.target:
                    args, kwargs = interpreter.fetch_args_kwargs_from_env(node)
                    interpreter.env[node] = function(*args, **kwargs)
                else:
                    interpreter.env[node] = interpreter.run_node(node)
            yield node, interpreter.env[node]

    def call_by_call(self, snapshot: list[Any]) -> Iterator[Place | None]:
        steps = self.stepped(snapshot)
        for place in self._places if self.device.type == "cpu" else ():
            yield place
            next(steps)

    def has_backward_pass(self, outputs: Sequence[Any]) -> bool:
        return any(getattr(output, "grad_fn", None) is not None for output in outputs)

    def run_eagerly(self, snapshot: list[Any], limit: int, noise: Noise | None = None) -> Run:
        # That module imports torch, which must not be loaded before the program loads it.
        from indexspec.watch.torch_operators import ToleranceTracker

        torch, inputs = self.torch, copies(self.torch, snapshot, "cpu")
        tracker = ToleranceTracker(limit, noise)
        try:
            with warnings_ignored(), torch.inference_mode(False), torch.no_grad(), tracker:
                outputs = self.module(*inputs)
        except Unchecked:
            raise
        except Exception as error:
            if not tracker.is_refusal(error, self.device.type == "cpu"):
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
        tensors = all(isinstance(value, self.torch.Tensor) for value in (first, second))
        return tensors and storage_of(first) == storage_of(second)

    def observed(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Run:
        from indexspec.watch.torch_operators import overlap

        names = [f"output {number}" for number in range(len(outputs))]
        names += [f"{name} afterwards" for name in self._names]
        every, run = [*outputs, *inputs], Run()
        for name, value in zip(names, every, strict=True):
            values = np.asarray(value) if type(value) in (int, bool) else None
            if isinstance(value, self.torch.Tensor):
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
        changed = [
            number
            for number, (now, result) in enumerate(zip(inputs, after, strict=True))
            if result.values is not None and isinstance(now, self.torch.Tensor)
            if self.framework.exposed(now) and same_bits(download(snapshot[number]), result.values)
            if not same_bits(download(now), result.values)
        ]
        if not (changed and self.compiled and self.device.type == "cpu"):
            return bool(changed)
        # No other thread has these copies.
        private = copies(self.torch, snapshot, "cpu")
        self.compiled(*private)
        return not all(same_bits(download(private[n]), download(inputs[n])) for n in changed)


def copies(torch: Any, inputs: Sequence[Any], device: Any) -> list[Any]:
    """With their strides, and sharing memory as they do."""
    storages: dict[int, Any] = {}

    def copied(tensor: Any) -> Any:
        if storage_of(tensor) not in storages:
            storage = torch.UntypedStorage(tensor.untyped_storage().nbytes(), device=device)
            storages[storage_of(tensor)] = storage.copy_(tensor.untyped_storage())
        empty = torch.empty(0, dtype=tensor.dtype, device=device)
        storage = storages[storage_of(tensor)]
        return empty.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())

    with torch.inference_mode(False):
        return [copied(each) if isinstance(each, torch.Tensor) else each for each in inputs]


def storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _input_name(placeholder: str) -> str:
    """The words for a graph's input, by its name in the source: Dynamo calls x `l_x_`."""
    return "the input " + re.sub(r"^[lLgG]_|_$", "", placeholder)


@contextmanager
def warnings_ignored() -> Iterator[None]:
    """`catch_warnings` would make the program's own warnings show a second time."""
    filters: Any = warnings.filters
    filters.insert(0, ignoring := ("ignore", None, Warning, None, 0))
    try:
        yield
    finally:
        filters.remove(ignoring)
