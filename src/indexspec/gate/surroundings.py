"""The gate runs in a process that a project has configured, and that CI may end."""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def interrupt_when_terminated() -> Callable[[], None]:
    """Make SIGTERM end a run as Ctrl-C does, with a report. Returns what undoes this."""
    in_main = threading.current_thread() is threading.main_thread()
    taken = [end for end in _ENDINGS if in_main and signal.getsignal(end) is signal.SIG_DFL]

    def handle_by(handler: Callable[[int, object], None] | signal.Handlers) -> None:
        for number in taken:
            signal.signal(number, handler)

    def interrupt(number: int, frame: object) -> None:
        handle_by(signal.SIG_IGN)  # a second one, as from make, must not cost the report
        raise KeyboardInterrupt(signal.Signals(number).name)

    handle_by(interrupt)
    return lambda: handle_by(signal.SIG_DFL)


@contextmanager
def undisturbed_arithmetic() -> Iterator[None]:
    """Cases overflow and cast on purpose, whatever a library has asked of NumPy or of warnings."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield
