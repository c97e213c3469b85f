"""Running a program in a child process, so that the summary outlasts any way that it may end."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from indexspec.supervisor import leave_no_core, parent_death_signal
from indexspec.watch import program
from indexspec.watch.options import Options

_NOTHING_CHECKED = 5  # as the gate has it
_FORWARDED = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


def supervise(options: Options, is_module: bool, words: list[str], report: Path | None) -> int:
    """Run the program under watch, and return the exit status.

    That is 1 after a wrong result. Otherwise it is the program's own, unless that is 0 and
    nothing could be checked.
    """
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    with tempfile.TemporaryDirectory(prefix="indexspec-", ignore_cleanup_errors=True) as folder:
        started = time.monotonic()
        command = [sys.executable, *flags, *program.command(options, folder, is_module, words)]
        child = subprocess.Popen(command, close_fds=False, preexec_fn=parent_death_signal())
        previous = _forward_signals(child)
        try:
            from indexspec.watch.conclusion import conclude  # loads while the program starts

            status = child.wait()
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)  # type: ignore[arg-type]
        ended = conclude(Path(folder), options, time.monotonic() - started, status == 0, report)
    print(ended.summary, file=sys.stderr, flush=True)
    if ended.wrong:
        return 1
    if status < 0:
        _die_of(-status)
    return _NOTHING_CHECKED if ended.blind and not status else status


def _forward_signals(child: "subprocess.Popen[bytes]") -> dict[int, object]:
    def forward(number: int, frame: object) -> None:
        if not (signal.Signals(number).name in _FROM_THE_KEYBOARD and _in_foreground()):
            child.send_signal(number)

    numbers = [getattr(signal, name) for name in _FORWARDED if hasattr(signal, name)]
    return {number: signal.signal(number, forward) for number in numbers}


def _in_foreground() -> bool:
    """Whether a terminal sends Ctrl-C to the child itself, which must not get it twice."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _die_of(number: int) -> None:
    """End as the program did, but leave no core file in place of the program's."""
    leave_no_core()
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
