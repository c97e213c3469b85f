"""A worker that restarts: streams cases through a process, and names the one that ends it."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.adapters import Backend
from indexspec.model.case import Case
from indexspec.model.errors import Unavailable
from indexspec.model.outcome import Description, Observed, Permitted
from indexspec.reference.cases import typed
from indexspec.session import wire
from indexspec.session.forking import ForkServer
from indexspec.session.memory_room import MemoryRoom
from indexspec.session.process import HarnessError, InProcess, Lost, Process

# The worker runs one batch while the gate works out the next.
_BATCH_CASES = 192
_BATCH_ELEMENTS = 2**22
_MEMORY_CHECK_SECONDS = 0.5


class Death(NamedTuple):
    """The end of a process that is no case's outcome."""

    message: str
    victim: Case | None = None  # the call that met the damage, and then ran in a new process


@dataclass(slots=True)
class Job:
    case: Case
    answer: Permitted  # stays in the gate
    elements: int = field(init=False)
    seen: list[list[Observed]] = field(default_factory=list)  # for each spelling, its runs
    sample: bool = False  # it is expected to be lost, and runs to test that
    others: tuple[Case, ...] = ()  # to run as one with it, each with an outcome in `seen[0]`

    def __post_init__(self) -> None:
        self.elements = self.answer.elements(self.case)


class Worker:
    def __init__(self, backend: Backend, timeout: float, in_process: bool = False) -> None:
        self._backend = backend
        self.timeout = timeout
        self._in_process = in_process
        self._process: Process | InProcess | None = None
        self._fork_server: ForkServer | None = None
        self.may_fork = sys.platform == "linux"
        self._starts = self._served = 0
        self._memory_check = 0.0
        self._room = MemoryRoom()
        self.idle_deaths: list[Death] = []  # whoever looks into them empties the list

    def start(self) -> Description:
        self.close()
        self._process = InProcess(self._backend) if self._in_process else self._new_process()
        self._served = 0
        try:
            return self._process.open()
        except BaseException as error:
            self.close()
            if not (self._fork_server and isinstance(error, Unavailable)):
                raise
        # An import may have started the device, which then fails in every forked process.
        self._stop_processes()
        self.may_fork = False
        return self.start()

    def _new_process(self) -> Process:
        """A new worker. Most sessions need only one; from the second on, they are forked."""
        self._starts += 1
        if self._starts > 1 and self.may_fork:
            self._fork_server = self._fork_server or ForkServer(self._backend)
            try:
                return Process(self._backend, self._fork_server)
            except ConnectionError:  # killed from outside, so the next start makes another
                self._stop_processes()
        return Process(self._backend)

    def shut_down(self) -> None:
        """Leave no process behind, and tell of damage that nobody has looked into."""
        self._stop_processes()
        deaths, self.idle_deaths = self.idle_deaths, []
        if damage := [message for message, _ in deaths if message.startswith(wire.DAMAGED)]:
            print(f"indexspec: {damage[0]}", file=sys.stderr)

    def _stop_processes(self) -> None:
        try:
            self.finish()
        finally:
            if self._fork_server:
                self._fork_server.close()
            self._fork_server, self._starts = None, 0

    def finish(self) -> None:
        """Close, having let the process end by itself."""
        try:
            if self._process and (death := self._process.finish()):
                self.idle_deaths.append(Death(death))
        finally:
            self.close()

    def close(self) -> None:
        """The next case, if there is one, gets a fresh process."""
        process, self._process = self._process, None
        if process is not None:
            process.close()

    def run(
        self, jobs: Iterable[Job], wanted: Callable[[Job], bool] = lambda job: True
    ) -> Iterator[Job]:
        """Each job in order, with `seen` filled in. After a restart, `wanted` is asked again."""
        source = iter(jobs)
        pending: deque[Job] = deque()
        elements = 0
        try:
            while True:
                if self._process is None:
                    pending = deque(job for job in pending if job.seen or wanted(job))
                    elements = sum(job.elements for job in pending)
                    self._send(pending)
                while len(pending) <= _BATCH_CASES and elements < 2 * _BATCH_ELEMENTS:
                    if not (batch := _batch(source)):
                        break
                    self._send(batch)
                    pending += batch
                    elements += sum([job.elements for job in batch])
                if not pending:
                    return
                if self._finish(pending[0]):
                    elements -= pending[0].elements
                    yield pending.popleft()
        finally:
            if pending:  # replies are still on their way, and would be taken for another case's
                self.close()

    def _send(self, jobs: Iterable[Job]) -> None:
        if request := [(typed(job.case, job.answer), len(job.seen), job.others) for job in jobs]:
            if self._process is None:
                self.start()
            assert self._process is not None
            self._process.send(request)

    def _finish(self, job: Job) -> bool:
        """Collect a job's outcomes. False: the process was lost with spellings still to run."""
        process = self._process
        assert process is not None
        seconds = self.timeout * (1 + job.elements * job.case.runs / 2**24)
        try:
            plan = process.receive(seconds)
            if not isinstance(plan, wire.Plan):
                raise HarnessError("the worker's reply is out of turn")
        except HarnessError as error:
            self._replace_damaged(error, None, is_first_call=not self._served)
            return False
        except Lost as lost:
            # Between cases nothing of the framework runs, unless an earlier case did the damage.
            self.close()
            if not self._served:
                raise HarnessError(f"the worker was lost before its first case: {lost}") from None
            if lost.status == "crash":
                self.idle_deaths.append(Death(str(lost)))
            return False
        for number, spelling in enumerate(plan.spellings, 1):
            try:
                seen = process.receive(seconds, self._room.room(job.elements))
                if not isinstance(seen, wire.Seen):
                    raise HarnessError("the worker's reply is out of turn")
                runs = seen.runs
                if seen.again:
                    runs[0] = replace(runs[0], outputs=job.seen[-1][0].outputs)
            except HarnessError as error:
                victim = replace(job.case, spelling=spelling)
                self._replace_damaged(error, victim, is_first_call=not self._served and number == 1)
                return False
            except Lost as lost:
                runs = [Observed(spelling, lost.status, message=str(lost), poisoned=True)]
            if process.grown:
                self._room.record(job.elements, process.grown, not runs[-1].poisoned)
            if runs[-1].status == "transfer" and runs[-1].poisoned and self._served:
                # A device can be ruined silently, and the next case then fails before it starts.
                self.close()
                return False
            job.seen.append(runs)
            if runs[-1].poisoned or (job.others and any(run.poisoned for run in runs)):
                self.close()
                return number == len(plan.spellings)
        self._served += 1
        if self._worn_out(process, job, plan.device_bytes):
            self.close()
        return True

    def _replace_damaged(
        self, error: HarnessError, victim: Case | None, is_first_call: bool
    ) -> None:
        """Our code can trip over memory that a framework has damaged, but not in a new process."""
        self.close()
        if is_first_call or self._in_process:
            self.idle_deaths.clear()  # the last of them was this same fault
            raise error
        cause = str(error).strip().rpartition("\n")[2][:600]
        self.idle_deaths.append(Death(f"{wire.DAMAGED}: {cause}", victim))

    def _worn_out(self, process: Process | InProcess, job: Job, device_bytes: int) -> bool:
        if self._served == self._backend.recycle_cases:
            return True
        if time.monotonic() < self._memory_check or job.elements >= _BATCH_ELEMENTS:
            return False
        self._memory_check = time.monotonic() + _MEMORY_CHECK_SECONDS
        return process.memory() + device_bytes > self._backend.recycle_bytes


def _batch(source: Iterator[Job]) -> list[Job]:
    batch, elements = [], 0
    for job in source:
        batch.append(job)
        elements += job.elements
        if len(batch) == _BATCH_CASES or elements >= _BATCH_ELEMENTS:
            break
    return batch
