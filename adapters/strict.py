"""array-api-strict, the Array API standard's minimal implementation."""

from typing import Any

import numpy as np

from indexspec.adapters.numpy_like import ModuleAdapter


class StrictAdapter(ModuleAdapter):
    framework = "array-api-strict"
    profile = "array-api"
    known = ("array-api-strict",)
    features = ()
    remedy = "run `pip install array-api-strict`"

    def __init__(self, name: str) -> None:
        super().__init__(name, "array_api_strict")

    def device_name(self) -> str:
        return "cpu"

    def shares(self, result: Any, x: Any) -> bool | None:
        """Its arrays wrap NumPy's, and reading one back does not copy it."""
        return bool(np.may_share_memory(self.to_host(result), self.to_host(x)))
