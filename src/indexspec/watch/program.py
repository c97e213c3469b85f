"""Running the user's program as Python would, in a process that has nothing else to do."""

import atexit
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from pkgutil import get_importer
from types import TracebackType
from typing import Any

from indexspec.watch.options import Options
from indexspec.watch.places import BOOT_NAME
from indexspec.watch.watcher import Watcher

# For `python -c`, which puts the current folder first on the path unless it is told not to.
BOOT = (
    "import sys\n"
    "if sys.path[:1] == ['']: del sys.path[0]\n"
    "__import__('indexspec.watch.program').watch.program.main()"
)


def command(options: Options, folder: str, is_module: bool, words: list[str]) -> list[str]:
    """What follows the interpreter and its flags on the command line."""
    settings = int(options.check_all), options.max_elements, options.shrink_seconds, int(is_module)
    return ["-c", BOOT, folder, *map(str, settings), options.against or "", *words]


def main() -> None:
    _, folder, check_all, max_elements, seconds, is_module, against, *words = sys.argv
    options = Options(check_all == "1", int(max_elements), float(seconds), against or None)
    watcher = Watcher(options, folder)
    namespace = vars(sys.modules["__main__"])
    del namespace["sys"]
    process = os.getpid()
    atexit.register(watcher.finish)  # registered first, so run last
    watcher.start()
    try:
        _run(namespace, is_module == "1", words)
    except SystemExit:
        raise
    except BaseException as error:
        error.__traceback__ = _programs_part(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        # Python is left to choose the exit status, which for Ctrl-C is a signal.
        sys.excepthook = lambda *raised: None
        raise
    finally:
        if os.getpid() == process:
            watcher.shrink()


def _run(namespace: dict[str, Any], is_module: bool, words: list[str]) -> None:
    run_module: Any = runpy._run_module_as_main  # type: ignore[attr-defined]  # what Python calls
    safe_path = getattr(sys.flags, "safe_path", sys.flags.isolated)
    if is_module:
        sys.argv[:] = ["-m", *words[1:]]
        sys.path[:0] = [] if safe_path else [os.getcwd()]
        run_module(words[0])
        return
    sys.argv[:] = words
    path = os.path.join(os.getcwd(), words[0])
    if get_importer(path):  # a folder or a zip file
        sys.path.insert(0, path)
        run_module("__main__", alter_argv=False)
        return
    sys.path[:0] = [] if safe_path else [os.path.dirname(os.path.realpath(path))]
    loader: Any = SourcelessFileLoader if path.endswith(".pyc") else SourceFileLoader
    namespace.update(__file__=path, __cached__=None, __loader__=loader("__main__", path))
    if loader is SourcelessFileLoader:
        code = namespace["__loader__"].get_code("__main__")
    else:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, namespace)  # noqa: S102 - the program that the user asked to run


def _programs_part(trace: TracebackType | None) -> TracebackType | None:
    while trace and trace.tb_frame.f_code.co_filename in (__file__, BOOT_NAME):
        trace = trace.tb_next
    return trace
