"""NumPy, and any module that is like NumPy or follows the Array API standard."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.numpy_spellings import NUMPY_ONLY, TABLE
from indexspec.adapters.programs import NUMPY_MOVES, Moves
from indexspec.adapters.spelling import Spelling, Unsupported
from indexspec.model.case import Array
from indexspec.model.code import Code
from indexspec.model.dtypes import Values, same_bits
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.features import Feature
from indexspec.model.layout import View
from indexspec.model.outcome import Description, error_text


class ModuleAdapter(Adapter):
    """Uses only the module's own functions, and leaves out the spellings that it lacks."""

    known: Sequence[str] = ("numpy",)
    table: Sequence[Spelling] = TABLE
    constructor = "asarray"
    features: Collection[Feature] = (*Adapter.features, "programs")
    moves: Moves = NUMPY_MOVES
    remedy = "install it, or put its folder on PYTHONPATH"

    def __init__(self, name: str, module: str | None = None) -> None:
        super().__init__(name)
        self.module = module or name.partition(":")[2]
        if not all(part.isidentifier() for part in self.module.split(".")):
            raise InputError(f"{self.module!r} is not an import name, such as dask.array")
        self.preamble = (f"import {self.module} as xp",)

    def open(self) -> Description:
        try:
            self.lib = import_module(self.module)
        except Exception as error:
            cause = error_text(error)
            raise Unavailable(f"cannot import {self.module} ({cause}); {self.remedy}") from None
        if not hasattr(self.lib, self.constructor):
            lack = f"{self.module} has no {self.constructor}"
            raise Unavailable(f"{lack}, so it is not an array module")
        self.table = [spelling for spelling in self.table if self._has(spelling.name)]
        self.moves = {name: move for name, move in self.moves.items() if self._has(name)}
        # A dtype that is refused is lacking. One that is silently changed fails in transfer.
        dtypes = self._held_dtypes(
            self._probe, () if hasattr(self.lib, "bfloat16") else ("bfloat16",)
        )
        if not dtypes:
            raise Unavailable(f"{self.module}.asarray takes no NumPy array that can be read back")
        package = import_module(self.module.partition(".")[0])
        version = str(getattr(package, "__version__", "unversioned"))
        return Description(version, self.device_name(), dtypes, {"numpy": np.__version__})

    def _probe(self, native: Any) -> Any:
        return native

    def device_name(self) -> str:
        return str(getattr(self.lib.asarray(np.zeros(1, "float32")), "device", "cpu")).lower()

    def _has(self, spelling: str) -> bool:
        for needed in spelling.partition(" ")[0].split("+") if spelling != "[]" else ():
            found = self.lib
            for attribute in needed.split("."):
                found = getattr(found, attribute, None)
            if found is None:
                return False
        return True

    def upload(self, values: Values, array: Array) -> Any:
        return values if array.place == "host" else self.lib.asarray(values)

    def to_host(self, native: Any) -> Any:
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
            x[...] = self.lib.asarray(np.asarray(source == 0).astype(source.dtype))
            if same_bits(self.download(x), np.asarray(source == 0).astype(source.dtype)):
                return not same_bits(self.download(result), before)
        return None


class NumpyAdapter(ModuleAdapter):
    lib_name = "np"
    table: Sequence[Spelling] = (*TABLE, *NUMPY_ONLY)

    def __init__(self, name: str) -> None:
        super().__init__(name, "numpy")
        self.preamble = ()

    def upload(self, values: Values, array: Array) -> Any:
        return values

    def download(self, native: Any) -> Values:
        return np.asarray(native)

    def sharing_test(self, first: Any, second: Any) -> Any:
        return self.lib.shares_memory(first, second)
