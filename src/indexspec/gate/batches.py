"""Running valid cases many to a graph, on a backend for which each graph is costly.

A pass in a batch stands. Anything else is run again alone, and that verdict stands. A case that
fails only beside others is a finding too, with the fewest of them that it needs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from indexspec.gate.crashes import Found
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import Observed
from indexspec.model.stored import case_id
from indexspec.reference.cases import typed
from indexspec.report.schema import Diagnosis
from indexspec.session.session import Session
from indexspec.session.worker import Job

_BATCH_ELEMENTS = 2**24
# A run looks for what so many failures need of their batches, and then keeps each batch whole.
_SEARCHES = 4
_TOGETHER = "It is right when it is compiled alone."


class Member(NamedTuple):
    job: Job
    case: Case  # with its spelling


class Batches:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._searches = 0
        self.found: list[Found] = []  # failures that need their batch

    def run(self, jobs: Iterable[Job], wanted: Callable[[Job], bool]) -> Iterator[Job]:
        """As `Worker.run` does, though not in order."""
        waiting = defaultdict[object, list[Member]](list)
        for job in jobs:
            names = [
                n
                for n in self._session.backend.spellings(typed(job.case, job.answer))
                if job.case.spelling in (None, n)
            ]
            members = [Member(job, replace(job.case, spelling=name)) for name in names]
            if not (members and all(map(self._can_join, members))):
                yield from self._session.worker.run([job], wanted)
                continue
            if not self._has_room(waiting[kind := (job.case.levels, bool(job.case.backward))]):
                yield from self._finished(waiting.pop(kind))
            waiting[kind] += members
        for members in waiting.values():
            yield from self._finished(members)

    def _can_join(self, member: Member) -> bool:
        case, answer = member.case, member.job.answer
        plain = answer.results and not (answer.refusal or case.host_reads or case.runs > 1)
        return bool(plain) and not self._session.expects_no_answer(case, answer)

    def _has_room(self, waiting: Sequence[Member]) -> bool:
        elements = sum(member.job.elements for member in waiting)
        return len(waiting) < self._session.backend.batch and elements < _BATCH_ELEMENTS

    def _finished(self, members: Sequence[Member]) -> Iterable[Job]:
        for member, trial in zip(members, self._settled(members), strict=True):
            member.job.seen.append([trial.observed])
        return {id(member.job): member.job for member in members}.values()

    def _trials(self, members: Sequence[Member]) -> list[Trial]:
        first, *others = members
        job = Job(
            first.case,
            first.job.answer,
            others=tuple(typed(case, job.answer) for job, case in others),
        )
        job.elements = sum(member.job.elements for member in members)
        (job,) = self._session.worker.run([job])
        # A worker that is lost has one outcome for them all.
        seen: list[Observed] = job.seen[0] * (len(members) // len(job.seen[0]))
        return [
            self._session.judged(
                case, owner.answer, [replace(observed, spelling=case.spelling or "")]
            )
            for (owner, case), observed in zip(members, seen, strict=True)
        ]

    def _settled(self, members: Sequence[Member]) -> list[Trial]:
        """The trial that stands for each."""
        trials = self._trials(members) if members else []
        if len(members) < 2:
            return trials
        spoiled = [
            n for n, t in enumerate(trials) if t.observed.status not in ("returned", "unsupported")
        ]
        standing, found = dict(enumerate(trials)), len(self.found)
        for part in (spoiled[: len(spoiled) // 2], spoiled[len(spoiled) // 2 :]):
            standing.update(zip(part, self._settled([members[n] for n in part]), strict=True))
        unexplained = len(self.found) == found and len(spoiled) > 1
        if unexplained and all(standing[n].observed.status == "returned" for n in spoiled):
            self._file([members[n] for n in spoiled], trials[spoiled[-1]], anywhere=True)
        for place, trial in enumerate(trials):
            is_new = trial.failed and not trial.deviation
            if place not in spoiled and (is_new or trial.observed.status == "unsupported"):
                (standing[place],) = self._trials([members[place]])
                if is_new and not standing[place].failed:
                    others = [*members[:place], *members[place + 1 :]]
                    self._file([*others, members[place]], trial, anywhere=False)
        return list(standing.values())

    def _file(self, members: Sequence[Member], trial: Trial, anywhere: bool) -> None:
        """The last member's failure. If it is the whole batch's, that one can be left out too."""
        self._searches += 1
        searched, size = self._searches <= _SEARCHES, len(members) // 2
        while size and searched:
            free = len(members) - (not anywhere)
            for start in range(0, free, size):
                rest = [*members[:start], *members[min(start + size, free) :]]
                again = self._trials(rest)[-1] if len(rest) > 1 else None
                if again and again.failed and again.symptom == trial.symptom:
                    members, trial, size = rest, again, min(size, len(rest) // 2)
                    break
            else:
                size //= 2
        example = replace(
            trial.example(case_id("batched", trial.case)).after(m.case for m in members[:-1]),
            together=True,
            clauses=trial.answer.clauses,
            remarks=(_TOGETHER,),
        )
        diagnosis = None if trial.deviation else Diagnosis(example, trial.clause)
        self.found.append(Found(trial, replace(trial.group(example), diagnosis=diagnosis)))
