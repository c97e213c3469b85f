"""The compiler that torch.compile hands its graphs to, as a backend's name gives it."""

import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from indexspec.adapters.registry import compiler_of
from indexspec.model.code import Code, named
from indexspec.model.errors import InputError, Unavailable, unknown
from indexspec.model.outcome import error_text


class Compiler:
    def __init__(self, backend: str) -> None:
        self.is_default = backend.endswith("-compile") and not compiler_of(backend)
        self.name = "inductor" if self.is_default else compiler_of(backend)
        module, colon, attribute = self.name.partition(":")
        words = [*module.split("."), attribute] if colon else [self.name.replace("-", "_")]
        if not all(word.isidentifier() for word in words):
            raise InputError(
                "after -compile: write a registered name such as aot_eager, or MODULE:CALLABLE"
            )
        self.imports = (f"from {module} import {attribute} as compiler",) if colon else ()

    def load(self, torch: Any) -> Callable[..., Any]:
        if self.is_default:
            return lambda graph, inputs: torch._inductor.compile(graph, inputs)
        registered = torch._dynamo.list_backends(exclude_tags=())
        if not self.imports and self.name not in registered:
            raise Unavailable(unknown("compiler", self.name, registered))
        sys.path += {str(Path.cwd())} - set(sys.path)
        try:
            found = pkgutil.resolve_name(self.name) if self.imports else self.name
            compiler: Callable[..., Any] = torch._dynamo.lookup_backend(found)
        except Exception as error:
            raise Unavailable(f"cannot load {self.name} ({error_text(error)})") from None
        return compiler

    def keyword(self, beside: Code) -> dict[str, Any]:
        """How a reproducer names it to torch.compile."""
        if self.is_default:
            return {}
        return {"backend": named("compiler", None, beside) if self.imports else self.name}
