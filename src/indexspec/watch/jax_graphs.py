"""The jaxprs that jax.jit compiles, and running one again a primitive at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from indexspec.model.dtypes import NUMPY, kind
from indexspec.watch import agreement
from indexspec.watch.agreement import Graph, Noise, Result, Run, Tolerance
from indexspec.watch.calls import Framework, Unchecked
from indexspec.watch.interception import compiled_call, counted_if_it_fails, monitors, thread

# Each primitive is compiled by itself, which takes some hundredths of a second.
_EQUATIONS = 500
_INDEXING = ("gather", "scatter", "dynamic_slice", "dynamic_update_slice", "slice", "rev", "tile")
_MOVES = frozenset(
    "broadcast_in_dim reshape squeeze transpose concatenate pad select_n copy copy_p neg abs "
    "split stack unstack stop_gradient".split()
).union(_INDEXING)
_JUMPS = frozenset("floor ceil round sign rem atan2 nextafter reduce_precision".split())
# Ties, memory that was never set, or one of several right answers.
_UNDETERMINED = frozenset(
    "sort top_k approx_top_k empty empty2 rng_bit_generator rng_uniform "
    "eig eigh svd qr lu geqrf schur".split()
)
_INLINED = ("jit", "pjit", "closed_call", "core_call", "custom_jvp_call", "custom_vjp_call")
# Python, foreign code and memory that is written, not all of which jax counts as effects.
_FOREIGN = ("callback", "ffi", "custom_partitioning", "pallas", "shard_map", "_ref", "debug")


@contextmanager
def graphs_hooked(framework: Framework, jax: Any) -> Iterator[None]:
    """After its first call with some types and shapes, a function no longer goes through Python."""
    pjit: Any = import_module("jax._src.pjit")
    if not {"_pjit_call_impl_python", "_get_fastpath_data"} <= vars(pjit).keys():
        yield  # what is traced is counted as not checked all the same
        return
    run, fast_path = pjit._pjit_call_impl_python, pjit._get_fastpath_data
    jax_folder = str(Path(jax.__file__).parent)
    slow: list[object] = []  # the executable of the call just compared

    def call(*inputs: Any, **params: Any) -> Any:
        graph = None
        with counted_if_it_fails():
            jaxpr = params["jaxpr"].jaxpr
            defined_at = getattr(jaxpr.debug_info, "func_src_info", None)
            is_programs = defined_at and jax_folder not in defined_at
            if is_programs and not thread.busy:
                graph = JaxGraph(framework, jax, params["jaxpr"], params["donated_invars"])
        if graph is None:
            return run(*inputs, **params)
        ran = compiled_call(
            graph, inputs, lambda: run(*inputs, **params), lambda returned: returned[0]
        )
        slow[:] = [ran[1]] if monitors and monitors[0].checks_all else []
        return ran

    def unless_all_are_checked(executable: Any, *args: Any, **kwargs: Any) -> Any:
        wanted = any(compared is executable for compared in slow)
        return None if wanted else fast_path(executable, *args, **kwargs)

    pjit._pjit_call_impl_python, pjit._get_fastpath_data = call, unless_all_are_checked
    try:
        yield
    finally:
        pjit._pjit_call_impl_python, pjit._get_fastpath_data = run, fast_path


def _inner(equation: Any) -> list[Any]:
    """The jaxprs among its parameters, closed or not."""
    jaxprs = []
    for parameter in equation.params.values():
        items = parameter if isinstance(parameter, tuple | list) else [parameter]
        jaxprs += [item for item in items if hasattr(item, "eqns")]
    return jaxprs


def _names(jaxpr: Any) -> Iterator[str]:
    for equation in jaxpr.eqns:
        yield equation.primitive.name
        for inner in _inner(equation):
            yield from _names(inner)


def _kind(array: Any) -> str:
    """The dtype's kind letter. A random key's is none of NumPy's, and counts as an integer's."""
    return kind(array.dtype) if array.dtype in NUMPY.values() else "i"


class JaxGraph(Graph):
    def __init__(
        self, framework: Framework, jax: Any, closed: Any, donated: Sequence[bool]
    ) -> None:
        self.framework = framework
        self.jax, self.closed, self._donated = jax, closed, donated
        self.version = jax.__version__
        self.core: Any = import_module("jax._src.core")

    @property
    def identity(self) -> int:
        return id(self.closed)

    def snapshot(self, inputs: Sequence[Any], limit: int) -> list[Any]:
        jax, names = self.jax, list(_names(self.closed.jaxpr))
        if self.closed.effects or any(word in name for name in names for word in _FOREIGN):
            raise Unchecked(agreement.EFFECTS)
        self.elements = sum(int(np.size(operand)) for operand in inputs)
        if self.elements > limit or len(names) > _EQUATIONS:
            raise Unchecked(agreement.TOO_LARGE)
        arrays = [operand for operand in inputs if isinstance(operand, jax.Array)]
        if any(len(array.sharding.device_set) > 1 for array in arrays):
            raise Unchecked(agreement.NOT_COMPARED + "an input lies on several devices")
        self.backend = self.framework.backend(arrays[0] if arrays else jax.numpy.zeros(())) + "-jit"
        pairs = zip(inputs, self._donated, strict=True)
        return [
            operand.copy() if donated and hasattr(operand, "copy") else operand
            for operand, donated in pairs
        ]

    def run_eagerly(self, snapshot: list[Any], limit: int, noise: Noise | None = None) -> Run:
        jax, run = self.jax, Run()
        inputs = [(operand, Tolerance.EXACT) for operand in snapshot]
        with jax.log_compiles(False), jax.debug_nans(False), jax.debug_infs(False):
            outputs = _Interpreter(jax, run, limit, noise).closed(self.closed, inputs)
        results = self.observed((), [value for value, _ in outputs]).results
        run.results = [
            result._replace(tolerance=tolerance)
            for result, (_, tolerance) in zip(results, outputs, strict=True)
        ]
        return run

    def observed(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Run:
        """A constant that a jaxpr returns is no array until it is made one."""
        arrays = [self.jax.numpy.asarray(output) for output in outputs]
        values = [self.framework.download(a) if a.dtype in NUMPY.values() else None for a in arrays]
        return Run([Result(f"output {number}", host) for number, host in enumerate(values)])


Evaluated = tuple[Any, Tolerance]


class _Interpreter:
    def __init__(self, jax: Any, run: Run, limit: int, noise: Noise | None) -> None:
        self._jax, self._run, self._limit, self._noise = jax, run, limit, noise
        self._core: Any = import_module("jax._src.core")

    def closed(self, closed: Any, inputs: Sequence[Evaluated]) -> list[Evaluated]:
        jaxpr = closed.jaxpr
        known = dict(zip(jaxpr.invars, inputs, strict=True))
        constants = zip(jaxpr.constvars, closed.consts, strict=True)
        known.update((name, (value, Tolerance.EXACT)) for name, value in constants)

        def read(atom: Any) -> Evaluated:
            if isinstance(atom, self._core.Literal):
                return np.asarray(atom.val, atom.aval.dtype), Tolerance.EXACT
            return known[atom]

        for equation in jaxpr.eqns:
            results = self._equation(equation, list(map(read, equation.invars)))
            known.update(zip(equation.outvars, results, strict=True))
        return list(map(read, jaxpr.outvars))

    def _equation(self, equation: Any, given: list[Evaluated]) -> list[Evaluated]:
        name, inner = equation.primitive.name, _inner(equation)
        if name in _INLINED and hasattr(inner[0], "consts"):
            return self.closed(inner[0], given)
        if any(variable.aval.size > self._limit for variable in equation.outvars):
            raise Unchecked(agreement.TOO_LARGE)
        values = [value for value, _ in given]
        before = [tolerance for _, tolerance in given]
        moves = name in _MOVES
        floats = [_kind(variable.aval) in "fc" for variable in equation.invars]
        finite = moves or all(self._is_finite(v) for v, f in zip(values, floats, strict=True) if f)
        if self._noise and not moves:
            values = [self._perturbed(v) if f else v for v, f in zip(values, floats, strict=True)]
        results = self._applied(equation, values)
        # What goes on inside a loop or a branch is not followed.
        hidden = inner and not name.startswith(("scatter", "reduce"))
        collides = name == "scatter" and self._repeats(equation, values)
        unsure = name in _UNDETERMINED or hidden or collides
        found = []
        for result in results:
            if is_float := _kind(result) in "fc":
                self._run.note_dtype(result.dtype)
            overflows = is_float and not moves and finite and not self._is_finite(result)
            truncates = name == "convert_element_type" and floats[0] and _kind(result) in "iu"
            if unsure or overflows or truncates:
                tolerance = Tolerance.ANY
            else:
                tolerance = agreement.result_tolerance(before, _kind(result), moves, name in _JUMPS)
            found.append((result, tolerance))
        return found

    def _applied(self, equation: Any, values: list[Any]) -> list[Any]:
        """The equation's results, by jax's evaluator: releases differ in how primitives bind."""
        core = self._core
        alone = equation.replace(
            invars=[core.gensym()(variable.aval) for variable in equation.invars]
        )
        parts = {"constvars": [], "invars": alone.invars, "outvars": alone.outvars, "eqns": [alone]}
        return list(core.eval_jaxpr(SimpleNamespace(**parts), [], *values))

    def _is_finite(self, array: Any) -> bool:
        return bool(np.isfinite(np.array(array)).all())

    def _perturbed(self, array: Any) -> Any:
        assert self._noise
        values = np.array(array)
        dtype = self._jax.dtypes.canonicalize_dtype(values.dtype)
        return (values * self._noise.factors(values.shape)).astype(dtype)

    def _repeats(self, equation: Any, values: list[Any]) -> bool:
        """Whether a write sends values that may differ to one position."""
        jnp, params, (target, indices, sent) = self._jax.numpy, equation.params, values
        ones = jnp.zeros(np.shape(target), "int32"), indices, jnp.ones(np.shape(sent), "int32")
        counts = self._jax.lax.scatter_add(*ones, params["dimension_numbers"], mode=params["mode"])
        return bool(np.array(counts).max(initial=0) > 1 and len(np.unique(np.array(sent))) > 1)
