"""NumPy, and any module that is like NumPy or follows the Array API standard."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from indexspec.adapters import namesakes, numpy_moves
from indexspec.adapters.adapter import Adapter
from indexspec.adapters.numpy_spellings import NUMPY_ONLY, TABLE
from indexspec.adapters.programs import NUMPY_MOVES, Moves
from indexspec.adapters.spelling import OINDEX, VINDEX, Call, Spelling, Unsupported, attribute
from indexspec.model.case import Array
from indexspec.model.code import Code
from indexspec.model.contents import as_dtype
from indexspec.model.dtypes import BITS, Values, same_bits
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.features import SCALARS, Feature
from indexspec.model.layout import View
from indexspec.model.outcome import Description, error_text
from indexspec.model.phrases import listed

# What libraries call the making of an array from NumPy's, and the way back.
_CONSTRUCTORS = ("asarray", "array", "convert_to_tensor", "tensor", "Tensor", "from_numpy")
_READERS = ("numpy", "todense", "unwrap_numpy")
# What each move is tried with, on a vector of three.
_MOVE_ARGUMENTS = {"reshape": (3, 1), "transpose": (0,), "flip": 0, "broadcast_to": (2, 3)}


def _is_numpys(native: object) -> bool:
    return type(native) is np.ndarray or isinstance(native, np.generic)


class ModuleAdapter(Adapter):
    """Uses only the module's own functions, and leaves out the spellings that it lacks.

    A subclass names its `module`, and overrides what does not go as in NumPy.
    """

    module = ""
    known: Sequence[str | Path] = ("numpy",)
    table: Sequence[Spelling] = (*TABLE, *numpy_moves.TABLE, *OINDEX, *VINDEX)
    features: Collection[Feature] = (*Adapter.features, "programs")
    moves: Moves = NUMPY_MOVES
    remedy = "install it, or put its folder on PYTHONPATH"
    constructor = "asarray"
    _reader = ""
    # Set if only the module's constructor stands between a case and NumPy's own indexing.
    _array_type: type | None = None

    def __init__(self, name: str, module: str | None = None) -> None:
        super().__init__(name)
        if self.module and self.framework == Adapter.framework:
            self.framework = self.module.partition(".")[0]
        self.module = module or self.module or name.partition(":")[2]
        if not all(part.isidentifier() for part in self.module.split(".")):
            remedy = "; set `module` in the class" * name.startswith("adapter:")
            raise InputError(f"{self.module!r} is not an import name, such as dask.array{remedy}")
        self.preamble = self.preamble or (f"import {self.module} as {self.lib_name}",)

    def open(self) -> Description:
        try:
            self.lib = import_module(self.module)
        except Exception as error:
            cause = error_text(error)
            raise Unavailable(f"cannot import {self.module} ({cause}); {self.remedy}") from None
        sample, details = self._sample()
        wanted = self.table
        self.table = [spelling for spelling in wanted if self._offers(spelling, sample)]
        self.moves = {
            name: move
            for name, move in self.moves.items()
            if self._has(name) and not self._moves_to_numpy(name, sample)
        }
        offered = {spelling.name for spelling in self.table}
        if lacks := [s.name for s in wanted if s.name not in offered]:
            details["lacks"] = ", ".join(dict.fromkeys(lacks))
        # A dtype that is refused is lacking. One that is silently changed fails in transfer.
        dtypes = self._held_dtypes(
            self._probe, [name for name in BITS if not hasattr(self.lib, name)]
        )
        if not dtypes:
            raise Unavailable(f"{self.module} takes no NumPy array that can be read back")
        package = import_module(self.module.partition(".")[0])
        version = str(getattr(package, "__version__", "unversioned"))
        return Description(version, self.device_name(), dtypes, details)

    def _sample(self) -> tuple[Any, dict[str, str]]:
        """One of the module's arrays, and what it took to make it and to read it back."""
        details = {"numpy": np.__version__}
        if type(self).upload is ModuleAdapter.upload:
            self._choose_constructor(details)
        try:
            sample = self.upload(np.zeros(3, "float32"), Array("float32", (3,)))
        except Exception as error:
            cause = error_text(error)
            raise Unavailable(f"{self.module} cannot make a float32 array ({cause})") from None
        if self._uploads_by_constructor() and self.lib is not np:
            if not _is_numpys(sample):
                self._array_type = type(sample)
            elif self.table is ModuleAdapter.table:
                raise Unavailable(
                    f"{self.module}.{self.constructor} makes NumPy's own arrays, so NumPy would be "
                    "tested in its place; write an adapter whose `upload` makes the library's"
                )
        if type(self).to_host is ModuleAdapter.to_host:
            found = [name for name in _READERS if callable(getattr(sample, name, None))]
            details |= {"reader": found[0]} if found else {}
        # Where a slice is another library's array, an operand made by slicing would test that one.
        with suppress(Exception):
            if self.strided and type(sample[1:]) is np.ndarray is not type(sample):
                details["strided"] = "no"
        self.as_recorded(details)
        return sample, details

    def _choose_constructor(self, details: dict[str, str]) -> None:
        """The first that makes the library's own array, or else the first that there is."""
        found = [name for name in (self.constructor, *_CONSTRUCTORS) if hasattr(self.lib, name)]
        if not found:
            lack = f"{self.module} has no {listed(_CONSTRUCTORS, 'or')} to make an array with"
            raise Unavailable(f"{lack}; write an adapter that overrides `upload`")
        chosen = next(filter(self._makes_library_array, found), found[0])
        if chosen != self.constructor:
            details["constructor"] = self.constructor = chosen

    def _makes_library_array(self, constructor: str) -> bool:
        with suppress(Exception):
            return not _is_numpys(getattr(self.lib, constructor)(np.zeros(3, "float32")))
        return False

    def _uploads_by_constructor(self) -> bool:
        kind = type(self)
        return kind.upload is ModuleAdapter.upload and kind.upload_operand is Adapter.upload_operand

    def _moves_to_numpy(self, name: str, sample: Any) -> bool:
        """Whether a program's steps after this move would run on NumPy's array."""
        if self._array_type:
            with suppress(Exception):
                return _is_numpys(self.moves[name](self.lib, sample, _MOVE_ARGUMENTS.get(name)))
        return False

    def _bypasses_library(self, function: str) -> bool:
        """Whether the module re-exports NumPy's function, which just converts its arrays."""
        if self._array_type is None or not hasattr(np, function):
            return False
        is_ufunc = isinstance(getattr(np, function), np.ufunc)
        dispatches = hasattr(
            self._array_type, "__array_ufunc__" if is_ufunc else "__array_function__"
        )
        return not dispatches and getattr(self.lib, function, None) is getattr(np, function)

    def perform(self, spelling: Spelling, call: Call) -> Any:
        if self._array_type and _is_numpys(call.x):
            raise Unsupported(f"a source that {self.module} leaves as NumPy's own array")
        return super().perform(spelling, call)

    def as_recorded(self, details: Mapping[str, str]) -> None:
        if details.get("constructor") in _CONSTRUCTORS:
            self.constructor = details["constructor"]
        if details.get("reader") in _READERS:
            self._reader = details["reader"]
        self.strided = self.strided and "strided" not in details

    def _probe(self, native: Any) -> Any:
        return native

    def device_name(self) -> str:
        sample = self.upload(np.zeros(1, "float32"), Array("float32", (1,)))
        name = str(getattr(sample, "device", "cpu")).lower()
        return "cpu" if "cpu" in name else name

    def _offers(self, spelling: Spelling, sample: Any) -> bool:
        if spelling in (*OINDEX, *VINDEX):
            return hasattr(sample, spelling.name)
        return all(map(self._has, spelling.needs))

    def _has(self, path: str) -> bool:
        found = attribute(self.lib, path) is not None
        return found and not self._bypasses_library(path.partition(".")[0])

    def upload(self, values: Values, array: Array) -> Any:
        return values if array.place == "host" else getattr(self.lib, self.constructor)(values)

    def to_host(self, native: Any) -> Any:
        if self._reader and hasattr(native, self._reader):
            return getattr(native, self._reader)()
        if isinstance(native, np.ndarray | np.generic | Code):
            return native
        if hasattr(native, "__array__") or hasattr(native, "__array_interface__"):
            with suppress(Exception):
                return np.asarray(native)
        if hasattr(native, "__dlpack__"):
            with suppress(Exception):
                return np.from_dlpack(native)
            return import_module("array_api_compat").to_device(native, "cpu")
        return np.asarray(native)

    def download(self, native: Any) -> Values:
        """What is read from a wrapper is copied, because `shares` goes on to overwrite it."""
        values = super().download(native)
        return values if isinstance(native, np.ndarray) else values.copy()

    def view(self, buffer: Any, view: View) -> Any:
        if view.broadcast is not None and not hasattr(self.lib, "broadcast_to"):
            raise Unsupported("broadcast operands, for want of broadcast_to")
        return super().view(buffer, view)

    def permute(self, native: Any, axes: tuple[int, ...]) -> Any:
        # A reproducer's stand-in has every name, so it gets the one that NumPy 1 also has, unless
        # the module is the standard's own.
        names = ("transpose", "permute_dims")
        for name in reversed(names) if "array_api" in self.module else names:
            if hasattr(self.lib, name):
                return getattr(self.lib, name)(native, axes)
        if not hasattr(native, "transpose"):
            raise Unsupported("permuted operands, for want of transpose or permute_dims")
        return native.transpose(axes)

    def shares(self, result: Any, x: Any) -> bool | None:
        if isinstance(result, np.generic):
            return False
        if isinstance(result, np.ndarray) and isinstance(x, np.ndarray):
            return bool(np.may_share_memory(np.asarray(result), np.asarray(x)))
        # Anything else is asked by experiment: overwrite x, and see whether the result follows.
        with suppress(Exception):
            before, source = self.download(result).copy(), self.download(x).copy()
            other = np.asarray(source == 0).astype(source.dtype)
            x[...] = self.upload(other.copy(), Array(as_dtype(other.dtype.name), other.shape))
            if same_bits(self.download(x), other):
                return not same_bits(self.download(result), before)
        return None


class NumpyAdapter(ModuleAdapter):
    lib_name = "np"
    table: Sequence[Spelling] = (*TABLE, *NUMPY_ONLY, *numpy_moves.TABLE, *numpy_moves.NUMPY_ONLY)
    features = (*ModuleAdapter.features, SCALARS)
    namesakes = namesakes.of_numpy()

    def __init__(self, name: str) -> None:
        super().__init__(name, "numpy")
        self.preamble = ()

    def upload(self, values: Values, array: Array) -> Any:
        return values

    def download(self, native: Any) -> Values:
        return np.asarray(native)

    def sharing_test(self, first: Any, second: Any) -> Any:
        return self.lib.shares_memory(first, second)
