"""Following an eager run of torch one operator at a time: to stop it before any effect, and to
learn each tensor's tolerance.

It is imported only once the program has loaded torch.
"""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from indexspec.watch import agreement
from indexspec.watch.agreement import NOT_COMPARED, Noise, Tolerance
from indexspec.watch.calls import Unchecked

torch: Any = import_module("torch")
_trees: Any = import_module("torch.utils._pytree")
_Mode: Any = import_module("torch.utils._python_dispatch").TorchDispatchMode


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WRITES = _names("index_put index_put_impl scatter index_copy put")
_INDEXING = _WRITES | _names(
    "index index_select gather take embedding select index_add index_fill index_reduce "
    "scatter_add scatter_reduce select_scatter"
)
_MOVES = (_INDEXING - {"index_add", "index_reduce", "scatter_add", "scatter_reduce"}) | _names(
    "masked_select masked_fill masked_scatter slice_scatter where clone copy to_copy cat stack "
    "flip roll repeat unsafe_view zero zeros zeros_like new_zeros ones ones_like new_ones neg abs "
    "tril triu fill full full_like new_full scalar_tensor constant_pad_nd"
)
_JUMPS = _names(
    "floor ceil round trunc frac sign sgn copysign angle atan2 fmod remainder floor_divide "
    "heaviside threshold hardshrink histc histogram mode "
    "unique unique2 unique_dim unique_consecutive"
)
# Their positions may go to any of several equal elements.
_TIES = _names("sort topk max min argmax argmin kthvalue median nanmedian mode cummax cummin")
# Memory that was never set, a layout that a compiler may choose, or one of several right answers.
_UNDETERMINED = re.compile(r"(new_)?empty|resize|as_strided|set$|linalg_|fake_quantize")
_RANDOM = NOT_COMPARED + "it draws random numbers"
_LACK = re.compile(r"not implemented|allocate memory")
_OF_AN_INDEX = re.compile(r"(?i)out of (range|bounds)")


def overlap(first: Any, second: Any) -> bool:
    """Whether the stretches of memory that two tensors span meet."""

    def span(tensor: Any) -> tuple[int, int]:
        last = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
        return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()

    (a, a_end), (b, b_end) = span(first), span(second)
    return bool(first.numel() and second.numel() and a < b_end and b < a_end)


def _tensors(tree: Any) -> list[Any]:
    return [leaf for leaf in _trees.tree_flatten(tree)[0] if isinstance(leaf, torch.Tensor)]


def _is_float(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


class ToleranceTracker(_Mode):  # type: ignore[misc]
    def __init__(self, limit: int, noise: Noise | None) -> None:
        super().__init__()
        self._limit, self._noise = limit, noise
        self._tolerances: dict[int, Tolerance] = {}  # by storage, so that views have their base's
        self._refusal: Exception | None = None
        self.epsilon = 0.0
        self.moved = False  # whether the graph names a device other than the CPU

    def tolerance(self, tensor: Any) -> Tolerance:
        if not isinstance(tensor, torch.Tensor):
            return Tolerance.EXACT
        return self._tolerances.get(tensor.untyped_storage()._cdata, Tolerance.EXACT)

    def is_refusal(self, error: Exception, on_its_device: bool) -> bool:
        """Whether the program's own eager call would raise too. Only a stray index is sure to
        elsewhere than on the CPU, and nothing is after a result that may come out either way.
        """
        is_lack = isinstance(error, NotImplementedError | MemoryError) or _LACK.search(str(error))
        is_sure = error is self._refusal or (on_its_device and not (self.moved or is_lack))
        return is_sure and Tolerance.ANY not in self._tolerances.values()

    def __torch_dispatch__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, schema = func.overloadpacket.__name__.strip("_"), func._schema.arguments
        names = [parameter.name for parameter in schema]
        named = {**dict(zip(names, args, strict=False)), **(kwargs or {})}
        self._allow(func, name, named)
        if (kwargs or {}).get("device") is not None and kwargs["device"].type != "cpu":
            kwargs, self.moved = {**kwargs, "device": torch.device("cpu")}, True
        given = _tensors(named)
        written = _tensors(
            [named.get(a.name) for a in schema if a.alias_info and a.alias_info.is_write]
        )
        before = [self.tolerance(tensor) for tensor in given]
        moves = func.is_view or (name in _MOVES and not _computes(named, given))
        finite = moves or all(bool(tensor.isfinite().all()) for tensor in given)
        if self._noise and not moves:
            args = _trees.tree_map(lambda argument: self._perturbed(argument, written), args)
        try:
            result = func(*args, **(kwargs or {}))
        except (IndexError, RuntimeError) as error:
            if name in _INDEXING and _OF_AN_INDEX.search(str(error)):
                self._refusal = error
            raise
        made = _tensors(result)
        if not made and any(tolerance is not Tolerance.EXACT for tolerance in before):
            raise Unchecked(agreement.PARTLY)  # it has become a Python number
        unsure = (
            _UNDETERMINED.match(name)
            or _collides(name, named, result)
            or _reads_its_target(written, given)
        )
        jumps = name in _JUMPS or named.get("rounding_mode") is not None
        for tensor in (*made, *written):
            if tensor.numel() > self._limit:
                raise Unchecked(agreement.TOO_LARGE)
            found = agreement.result_tolerance(
                before, "f" if _is_float(tensor) else "i", moves, jumps
            )
            if _is_float(tensor):
                self.epsilon = max(self.epsilon, torch.finfo(tensor.dtype).eps)
                # An overflow that wider intermediate results would have been spared.
                unsure = unsure or (not moves and finite and not tensor.isfinite().all())
            is_tied = name in _TIES and (name.startswith("arg") or tensor is not made[0])
            chosen = not _is_float(tensor) and (is_tied or _truncates(name, given, tensor))
            self._tolerances[tensor.untyped_storage()._cdata] = (
                Tolerance.ANY if unsure or chosen else found
            )
        return result

    def _allow(self, func: Any, name: str, named: dict[str, Any]) -> None:
        if func.namespace != "aten" or name in ("print", "record_stream", "pin_memory"):
            raise Unchecked(agreement.EFFECTS)
        never_drops = "attention" in name and not named.get("dropout_p")
        if torch.Tag.nondeterministic_seeded in func.tags and not never_drops:
            raise Unchecked(_RANDOM)

    def _perturbed(self, argument: Any, written: Sequence[Any]) -> Any:
        if not (self._noise and isinstance(argument, torch.Tensor) and _is_float(argument)):
            return argument
        factors = torch.from_numpy(self._noise.factors(argument.shape))
        perturbed = (argument * factors).to(argument.dtype)
        if any(argument is target for target in written):
            return argument.copy_(perturbed)
        return perturbed


def _computes(named: dict[str, Any], given: Sequence[Any]) -> bool:
    """Whether an operator that can only move elements adds or converts them this time."""
    floats = {tensor.dtype for tensor in given if _is_float(tensor)}
    converts = len(floats) > 1 or (given and named.get("dtype") not in (None, given[0].dtype))
    return bool(converts or named.get("accumulate") or named.get("reduce"))


def _truncates(name: str, given: Sequence[Any], result: Any) -> bool:
    """What a float out of an integer's range becomes is up to the hardware."""
    casts = name in ("to_copy", "copy") and result.dtype is not torch.bool
    return casts and any(map(_is_float, given))


def _reads_its_target(written: Sequence[Any], given: Sequence[Any]) -> bool:
    def place(tensor: Any) -> object:
        return tensor.data_ptr(), tensor.shape, tensor.stride()

    return any(overlap(a, b) and place(a) != place(b) for a in written for b in given)


def _collides(name: str, named: dict[str, Any], result: Any) -> bool:
    """Whether a write has sent different values to one position."""
    value = next((named[n] for n in ("values", "src", "source") if n in named), None)
    if name not in _WRITES or named.get("accumulate") or value is None or value.numel() < 2:
        return False
    target = named["self"]
    places = torch.arange(target.numel()).reshape(target.shape)
    if name.startswith("index_put"):
        selected = torch.ops.aten.index(places, named["indices"])
    elif name == "put":
        selected = places.take(named["index"])
    else:
        read = places.gather if name == "scatter" else places.index_select
        selected = read(named["dim"], named["index"])
    if selected.unique().numel() == selected.numel():
        return False
    if name == "scatter":
        value = value[tuple(map(slice, selected.shape))]
    sent = value.reshape(selected.shape) if value.numel() == selected.numel() else value
    return not bool((result.take(selected) == sent).all())
