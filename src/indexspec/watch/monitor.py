"""Choosing which calls to check, and making sure that checking one never harms the program."""

import multiprocessing.util
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from msgspec.structs import replace

from indexspec.model.case import Case
from indexspec.model.errors import LimitError
from indexspec.model.outcome import Observed
from indexspec.watch import agreement, hooks, replays
from indexspec.watch.agreement import Graph
from indexspec.watch.calls import OTHER_ARGUMENTS, Framework, InGraph, Translate, Unchecked
from indexspec.watch.capture import Capture, capture, signature
from indexspec.watch.checking import Checker
from indexspec.watch.interception import Watched, monitors, thread
from indexspec.watch.ledger import OWN_FAULT, SAMPLED_OUT, Ledger
from indexspec.watch.options import Options
from indexspec.watch.places import Place, place_of
from indexspec.watch.replays import NOT_AGAIN, UNDER_TRANSFORM, Purpose, Replay

FIRST_CALLS = 3
# A prime, so that samples do not keep landing on the same step of a loop.
_LONGEST_GAP = 1009
_ELEMENTS_A_CALL = 64
_SITES = 50_000
_REPLAYS = 2000
_SAVE_SECONDS = 0.25


@dataclass(slots=True)
class _Site:
    """The calls of one signature from one place."""

    place: Place
    calls: int = 0
    due: int = 1
    skipped: int = 0
    indexing: bool = True

    def is_due(self, always: bool) -> bool:
        """Count a call, and say whether it is to be checked."""
        self.calls += 1
        if always or self.calls >= self.due:
            return True
        self.skipped += 1
        return False

    def schedule(self, elements: int) -> None:
        """The first few calls, then at doubling gaps. Large operands wait longer in the end."""
        longest = max(_LONGEST_GAP, elements // _ELEMENTS_A_CALL)
        self.due = self.calls + (1 if self.calls < FIRST_CALLS else min(self.calls, longest))


class Monitor:
    def __init__(self, options: Options, new_path: Callable[[], Path]) -> None:
        self._options = options
        self._new_path = new_path
        self._hooks = ExitStack()
        self._attached: set[str] = set()
        self.begin()

    @property
    def checks_all(self) -> bool:
        return self._options.check_all

    def begin(self) -> None:
        """Start a ledger. A forked process does so again, lest its parent's calls count twice."""
        self._ledger = Ledger()
        self._checker = Checker(self._ledger)
        self._lock = threading.RLock()
        self._sites: dict[Hashable, _Site] = {}
        self._path = self._new_path()
        self._postponed: set[int] = set()
        self._saved = 0.0
        self._attempts = 0

    def attach(self, name: str) -> None:
        if name in self._attached:
            return
        self._ledger.frameworks.add(name)
        self._save()
        module = import_module(f"{__package__}.{name}_arrays")
        framework: Framework = module.Arrays(sys.modules[name])
        with ExitStack() as placed:
            for owner, translations in framework.doors():
                wraps: dict[str, hooks.Wrap] = {
                    attribute: partial(_stand_in, framework, translate)
                    for attribute, translate in translations.items()
                    if hasattr(owner, attribute)
                }
                placed.enter_context(
                    hooks.functions_hooked(owner, wraps)
                    if isinstance(owner, ModuleType)
                    else hooks.methods_hooked(owner, wraps, framework.own_metaclass)
                )
            placed.enter_context(framework.graphs_hooked())
            self._hooks.push(placed.pop_all())
        self._attached.add(name)
        monitors[:] = [self]

    def detach(self) -> None:
        monitors.clear()
        self._attached.clear()
        self._hooks.close()

    def before(
        self, watched: Watched, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Capture, Place] | None:
        framework, place = watched.framework, None
        try:
            place = thread.place or place_of(caller)
            framework.require_eager()
            with framework.quietly():
                kind = signature((*args, *kwargs.values()), framework)
                site = self._site(place, watched.translate, kind)
                if not (site.indexing and site.is_due(self.checks_all or bool(thread.place))):
                    return None
                try:
                    request = watched.translate(*args, **kwargs)
                except (TypeError, AttributeError):
                    raise Unchecked(OTHER_ARGUMENTS) from None
                if request is None:
                    site.indexing = False
                    return None
                captured = capture(request, framework, self._options.max_elements)
                site.schedule(captured.case.elements)
                captured.is_first = site.calls == 1 or self.checks_all
                if not captured.is_hidden:
                    return captured, place
                site.skipped += not captured.is_first
                self._postpone_transforms(captured, place)
                return None
        except Exception as error:
            self.leave_unchecked(error, place)
            return None

    def _postpone_transforms(self, captured: Capture, place: Place) -> None:
        """A call is made again under its transforms once, or with --all each time."""
        try:
            for number, case in enumerate(captured.transformed() if captured.is_first else ()):
                is_only_check = captured.is_hidden and not number
                self._postpone(
                    "transform" if is_only_check else "derivative", captured, place, case
                )
        except Unchecked as lack:
            self.leave_unchecked(Unchecked(f"{UNDER_TRANSFORM}{lack}"), place)

    def _postpone(
        self,
        purpose: Purpose,
        captured: Capture,
        place: Place,
        case: Case,
        seen: Observed | None = None,
    ) -> None:
        encoded = replays.encoded([case])
        if (known := hash((purpose, place, encoded))) in self._postponed:
            return
        if len(self._postponed) >= _REPLAYS:
            raise Unchecked(f"more than {_REPLAYS:,} calls to make again")
        self._postponed.add(known)
        with suppress(FileNotFoundError):
            Replay(purpose, captured.backend, str(place), place.source, encoded, seen).save(
                self._path.parent
            )
        self._attempted(is_new=False)

    def after(self, pending: tuple[Capture, Place], result: Any, error: Exception | None) -> None:
        captured, place = pending
        try:
            with self._lock, captured.framework.quietly():
                observed = captured.observe(result, error)
                self._postpone_against(captured, observed, place)
                self._attempted(self._checker.check(captured, observed, place))
                if error is None:
                    self._postpone_transforms(captured, place)
        except Exception as fault:
            self.leave_unchecked(fault, place)

    def _postpone_against(self, captured: Capture, observed: Observed, place: Place) -> None:
        try:
            if self._options.against:
                case = captured.case.spelled(observed.spelling)
                request = captured.request
                is_through_view = request.in_place and captured.framework.is_view(request.x)
                self._postpone(
                    "against", captured, place, case, replace(observed, shares=is_through_view)
                )
        except Unchecked as lack:
            self.leave_unchecked(
                Unchecked(f"{NOT_AGAIN.format(self._options.against)}{lack}"), place
            )

    def before_graph(
        self, graph: Graph, frame: FrameType, inputs: Sequence[Any]
    ) -> tuple[Any, Place] | None:
        place = Place(*place_of(frame)[:2])
        try:
            graph.framework.require_eager()
            with graph.framework.quietly():
                if not (site := self._site(place, graph.identity)).is_due(self.checks_all):
                    return None
                snapshot = graph.snapshot(inputs, self._options.max_elements)
                site.schedule(graph.elements)
                return snapshot, place
        except Exception as error:
            self.leave_unchecked(error, place)
            return None

    def after_graph(
        self,
        graph: Graph,
        pending: tuple[Any, Place],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
    ) -> None:
        (snapshot, place), limit = pending, self._options.max_elements
        try:
            if graph.has_backward_pass(outputs):
                self.leave_unchecked(Unchecked(agreement.BACKWARD), place)
            with self._lock, graph.framework.quietly():
                is_new = self._checker.compare(graph, snapshot, (inputs, outputs), place, limit)
                self._attempted(bool(is_new))
                if is_new is None:
                    self._check_calls(graph, snapshot, place)
        except Exception as fault:
            self.leave_unchecked(fault, place)

    def _check_calls(self, graph: Graph, snapshot: Any, place: Place) -> None:
        """Compiled code that agrees with eager mode is wrong wherever that is."""
        thread.busy = False
        try:
            for line in graph.call_by_call(snapshot):
                thread.place = line or place
        except Exception:
            raise Unchecked(
                agreement.NOT_COMPARED + "its calls raise when made one by one"
            ) from None
        finally:
            thread.busy, thread.place = True, None

    def shrink(self) -> None:
        options = self._options
        with self._outside_the_program():
            try:
                self._checker.shrink(
                    options.shrink_seconds, options.max_elements, self._path.parent
                )
            finally:
                self._save()

    def finish(self) -> None:
        with self._outside_the_program():
            self._save(finished=True)

    @contextmanager
    def _outside_the_program(self) -> Iterator[None]:
        busy, thread.busy = thread.busy, True
        try:
            with self._lock:
                yield
        except Exception as error:
            print(f"indexspec watch: a fault in indexspec: {error!r}", file=sys.stderr)
        finally:
            thread.busy = busy

    def _site(self, place: Place, *kind: Hashable) -> _Site:
        key = place, kind
        site = self._sites.get(key)
        if site is None:
            if len(self._sites) >= _SITES:  # a program that keeps generating code
                self._count_skipped()
                self._sites.clear()
            site = self._sites[key] = _Site(place)
        return site

    def leave_unchecked(self, error: Exception, place: Place | None = None) -> None:
        if isinstance(error, InGraph):
            return
        if isinstance(error, Unchecked):
            reason = str(error)
        elif isinstance(error, LimitError | MemoryError):
            reason = "too large for the reference"
        else:
            cause = str(error).partition("\n")[0][:80]
            reason = f"{OWN_FAULT}: {type(error).__name__}: {cause}"
        with suppress(Exception), self._lock:
            self._ledger.leave_unchecked(reason, str(place or ""))
            self._attempted(is_new=False)

    def _attempted(self, is_new: bool) -> None:
        self._attempts += 1
        if self._attempts == 1 and multiprocessing.parent_process():
            # Such a process leaves by os._exit, and runs only these finalisers before it does.
            multiprocessing.util.Finalize(None, self.finish, exitpriority=0)
        early = self._attempts.bit_count() == 1
        if is_new or early or time.monotonic() > self._saved + _SAVE_SECONDS:
            self._save()

    def _count_skipped(self) -> None:
        with self._lock:
            for site in list(self._sites.values()):
                if skipped := site.skipped:
                    site.skipped -= skipped
                    self._ledger.leave_unchecked(SAMPLED_OUT, str(site.place), skipped)

    def _save(self, finished: bool = False) -> None:
        self._count_skipped()
        self._ledger.unfinished = int(self._attempts > 0 and not finished)
        # A worker can outlive the watch, and with it the folder.
        with suppress(FileNotFoundError):
            self._ledger.save(self._path)
        self._saved = time.monotonic()


def _stand_in(framework: Framework, translate: Translate, original: Any) -> Watched:
    watched = Watched(original, framework, translate)
    framework.introduce(watched)
    return watched
