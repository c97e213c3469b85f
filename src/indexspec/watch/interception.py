"""The stand-in for a framework's function: it makes the call, and lets the monitor look on."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType, FunctionType, TracebackType
from typing import Any, Protocol

from indexspec.watch.agreement import Graph
from indexspec.watch.calls import RAISED, Framework, Translate, Unchecked
from indexspec.watch.capture import Capture
from indexspec.watch.places import Place, place_of


class CallListener(Protocol):
    """What the stand-ins need of the monitor. A `before` gives None to leave its call unchecked."""

    @property
    def checks_all(self) -> bool: ...

    def before(
        self, watched: "Watched", caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Capture, Place] | None: ...

    def after(
        self, pending: tuple[Capture, Place], result: Any, error: Exception | None
    ) -> None: ...

    def before_graph(
        self, graph: Graph, frame: FrameType, inputs: Sequence[Any]
    ) -> tuple[Any, Place] | None: ...

    def after_graph(
        self,
        graph: Graph,
        pending: tuple[Any, Place],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
    ) -> None: ...

    def leave_unchecked(self, error: Exception, place: Place | None = None) -> None: ...


class _Thread(threading.local):
    # Inside a watched call or a check. Indexing done there is no call of the program's.
    busy = False
    # While a compiled graph is run call by call: the line of the program that each stands for.
    place: Place | None = None


thread = _Thread()
# The one monitor that is attached, if any. A stand-in can outlive it, in `from torch import take`.
monitors: list[CallListener] = []

_RELAY = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


@lru_cache(maxsize=4096)
def _relay_code(file: str, line: int, name: str) -> CodeType:
    return _RELAY.replace(co_filename=file, co_firstlineno=line, co_name=name)


def _relay(caller: FrameType) -> Callable[..., Any]:
    """A function that passes for the caller's line, so that a warning names that line."""
    code = caller.f_code
    return FunctionType(
        _relay_code(code.co_filename, caller.f_lineno or 0, code.co_name), caller.f_globals
    )


def _past_the_relay(trace: TracebackType | None) -> TracebackType | None:
    relay = trace and trace.tb_next
    return relay and relay.tb_next


def compiled_call(
    graph: Graph,
    inputs: Sequence[Any],
    call: Callable[[], Any],
    outputs: Callable[[Any], Sequence[Any]] = lambda returned: returned,
) -> Any:
    """Make a call of compiled code, and let the monitor compare it with eager mode."""
    if thread.busy or not monitors:
        return call()
    monitor = monitors[0]
    try:
        thread.busy = True
        pending = monitor.before_graph(graph, sys._getframe(), inputs)
        try:
            returned = call()
        except Exception:
            if pending:
                count_unchecked(Unchecked(RAISED))
            raise
        if pending:
            monitor.after_graph(graph, pending, inputs, outputs(returned))
        return returned
    finally:
        thread.busy = False


@contextmanager
def counted_if_it_fails() -> Iterator[None]:
    """A change in a compiler's insides must cost a check, and not the program."""
    try:
        yield
    except Exception as error:
        count_unchecked(error)


def count_unchecked(reason: Exception) -> None:
    for monitor in monitors:
        monitor.leave_unchecked(reason, Place(*place_of(sys._getframe())[:2]))


class Watched:
    """It equals the function that it stands for, and so finds that function's place in a table."""

    def __init__(self, original: Any, framework: Framework, translate: Translate) -> None:
        self.__wrapped__ = original
        self.__doc__, self.__module__ = original.__doc__, getattr(original, "__module__", "")
        self.framework = framework
        self.translate = translate
        self.compiling = framework.compiling

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.compiling() or thread.busy or not monitors:
            return self.__wrapped__(*args, **kwargs)
        caller = sys._getframe().f_back or sys._getframe()
        monitor, pending = monitors[0], None
        compiler = self.framework.swap_compiler(None)
        try:
            thread.busy = True
            pending = monitor.before(self, caller, args, kwargs)
            try:
                result = _relay(caller)(self.__wrapped__, args, kwargs)
            except Exception as error:
                error.__traceback__ = _past_the_relay(error.__traceback__)
                if pending:
                    monitor.after(pending, None, error)
                raise
            if pending:
                monitor.after(pending, result, None)
            return result
        finally:
            thread.busy = False
            self.framework.swap_compiler(compiler)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return self.__wrapped__ is (other.__wrapped__ if isinstance(other, Watched) else other)

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> Any:
        """A saved model must load where nothing is watched."""
        original = self.__wrapped__
        return original.__reduce__() if isinstance(original, type(len)) else original.__qualname__
