"""Run one expression on backends, side by side with the specification."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from dataclasses import replace as replace_fields

from msgspec.structs import replace

from indexspec import lines
from indexspec.adapters import registry
from indexspec.cli import expression, issue
from indexspec.diagnosis import diagnose
from indexspec.explaining import data, text
from indexspec.explaining.account import outputs, sharing
from indexspec.judging.trial import Trial
from indexspec.lines.values import stored
from indexspec.model import notation
from indexspec.model.case import Array, Case, Entry, case_id
from indexspec.model.clauses import CHOICES
from indexspec.model.errors import InputError, Unavailable
from indexspec.model.outcome import Permitted
from indexspec.model.own_dimensions import Dimensions, at_every_level, canonical, level_of
from indexspec.model.phrases import levels, listed
from indexspec.reference.cases import permitted
from indexspec.report import citation
from indexspec.report.schema import Report, Selection
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, operand_texts, plain
from indexspec.session.session import Session, Settings


@dataclass
class Outcome:
    """What one backend did."""

    name: str
    version: str | None = None
    trials: list[Trial] = field(default_factory=list)  # the worst first
    choices: dict[str, str] = field(default_factory=dict)  # declared, and unlike the default
    reason: str | None = None  # why nothing was checked
    available: bool = True
    report: Report | None = None
    as_list: "Outcome | None" = None  # with Python lists for the indices that were written as lists
    dimensions: Dimensions = field(default_factory=dict)  # the backend's own
    alone: bool = False  # the trials are of a program's steps, each by itself

    @property
    def verdict(self) -> str:
        if not self.available:
            return "unavailable"
        return self.trials[0].judgement.verdict if self.trials else "unsupported"

    def levels(self, trial: Trial) -> dict[str, str]:
        return {name: level_of(trial.case, name, self.dimensions) for name in self.dimensions}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    expression.add_arguments(parser)
    parser.add_argument(
        "--backend", metavar="NAME", nargs="+", action="extend", required=True, help="one or more"
    )
    parser.add_argument("--profile", metavar="NAME", help="hold them to this profile, or file")
    parser.add_argument("--timeout", metavar="SECONDS", type=float, help="when a call has hung")
    parser.add_argument(
        "--no-known", action="store_true", help="leave out known deviations, and so their skips"
    )
    parser.add_argument(
        "--issue", action="store_true", help="diagnose each deviation, and print its issue text"
    )
    issue.add_output_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    read = lines.read(arguments.expression, expression.given(arguments, arguments.backend))
    case = lines.runnable(read)
    base_url = citation.configured_base_url(arguments.base_url)
    filing = arguments.issue or arguments.out is not None
    if filing and arguments.json:
        raise InputError("--json goes with neither --issue nor --out")
    if arguments.timeout is not None and not 0 < arguments.timeout < 1e6:
        raise InputError("--timeout takes a positive number of seconds")
    names = {b.name: b.own_dimensions for b in map(registry.resolve, arguments.backend)}
    for name, level in case.levels:
        # A level is for those of the backends that have its dimension.
        having = [own for own in names.values() if name in own]
        for dimensions in having or [max(names.values(), key=len)]:
            canonical(name, level, dimensions)
    answer = permitted(case)
    known, timeout = not arguments.no_known, arguments.timeout
    settings = [Settings(name, arguments.profile, (), known, timeout) for name in names]
    outcomes = [_outcome(case, own, filing) for own in settings]
    if arguments.json:
        print(json.dumps(_as_json(case, answer, outcomes)))
    else:
        print("\n".join([*_preface(read), *_lines(case, answer, outcomes)]))
    for number, report in enumerate([o.report for o in outcomes if o.report], 1):
        print()
        several = arguments.out and len(outcomes) > 1
        folder = arguments.out / _folder_name(report.backend, number) if several else arguments.out
        issue.publish(report, report.findings, folder, base_url)
    return _status(outcomes, hint=not (filing or arguments.json))


def _folder_name(backend: str, number: int) -> str:
    return backend if backend.replace("-", "").isalnum() else f"backend-{number}"


def _status(outcomes: list[Outcome], hint: bool) -> int:
    failed = [trial for outcome in outcomes for trial in outcome.trials if trial.failed]
    if hint and any(trial.deviation is None for trial in failed):
        print("\nThis deviation is not a known one. Add --issue for a diagnosis and issue text.")
    if hint and any((outcome.reason or "").startswith("skipped: ") for outcome in outcomes):
        print("\nA known deviation skips this case. Add --no-known to run it.")
    if absent := [outcome.name for outcome in outcomes if not outcome.available]:
        print(f"indexspec: {plain(listed(absent, 'and'))} cannot run here", file=sys.stderr)
        return 2
    if all(outcome.verdict == "unsupported" for outcome in outcomes):
        print("indexspec: nothing was checked", file=sys.stderr)
        return 2
    return int(bool(failed))


def _outcome(case: Case, settings: Settings, filing: bool) -> Outcome:
    try:
        session = Session(settings)
    except Unavailable as error:
        return Outcome(settings.backend, reason=str(error), available=False)
    with session:
        outcome = _checked(case, session)
        if (with_lists := _with_lists(case)) != case:
            outcome.as_list = _checked(with_lists, session)
        trials = outcome.trials
        if outcome.as_list and outcome.verdict == "pass":
            trials = outcome.as_list.trials
        if filing and any(trial.failed for trial in trials):
            outcome.report = _diagnosed(trials, session)
        return outcome


def _with_lists(case: Case) -> Case:
    """The notation takes a bare list for an array, but whoever typed it may have meant a list."""

    def as_list(entry: Entry) -> Entry:
        match entry:
            case Array("int64" | "bool", shape, tuple(), "contiguous", "device") if shape:
                return replace(entry, place="python")
        return entry

    return case if case.steps or case.vmap else replace(case, key=tuple(map(as_list, case.key)))


def _checked(case: Case, session: Session) -> Outcome:
    answer = session.permitted(case)
    own = replace(case, levels=tuple(p for p in case.levels if p[0] in session.dimensions))
    alone = False
    cases = at_every_level([own, *session.twins(own)], session.dimensions)
    trials = sorted(
        (trial for each in cases for trial in session.check(each)),
        key=lambda trial: trial.severity,
    )
    if not trials and case.steps and not session.lacking(case):
        # A program is not run if one of its steps has a known deviation, so those are run alone.
        steps = (call.map_arrays(stored) for call, _ in answer.calls)
        trials = [trial for step in steps for trial in session.check(step) if trial.failed]
        alone = bool(trials)
    # A twin asks less than the case does, so its pass adds nothing.
    trials = [t for t in trials if t.failed or t.case.beside_eager == case.beside_eager]
    ran = [trial for trial in trials if trial.judgement.verdict != "unsupported"]
    outcome = Outcome(session.settings.backend, session.description.version, ran)
    outcome.dimensions, outcome.alone = session.dimensions, alone
    for spelling, its in [(None, answer), *((t.observed.spelling, t.answer) for t in ran)]:
        declared = session.profile.of(spelling).choices
        unusual = [c for c in its.clauses if c in declared and declared[c] != CHOICES[c][0]]
        outcome.choices |= {c: declared[c] for c in unusual}
    if not ran:
        lack = trials[0].judgement.got if trials else f"it has no way to say this {case.op}"
        outcome.reason = session.reason_not_to_run(case, answer) or f"unsupported: {lack}"
    return outcome


def _diagnosed(trials: list[Trial], session: Session) -> Report:
    tally = Tally(cases=1)
    for trial in (trial for trial in trials if trial.failed):
        example = trial.example(case_id("given", replace(trial.case, levels=())))
        tally.add_group(trial.group(example))
        if not trial.deviation:  # at another level it may have another cause
            kept = tally.failures.setdefault(trial.group_key, [])
            kept.append(replace(example, clauses=trial.answer.clauses))
    diagnose(tally, session, None, {})
    return replace(tally.fill(session.blank_report(Selection(None)), 0), complete=True)


def _preface(read: lines.Reading) -> Iterator[str]:
    if read.line is not None:
        yield text.heading(read)
        yield from (f"  {plain(note)}" for note in read.notes)
        part = "its indexing" if len(read.calls) == 1 else "this part of it"
        whole = not read.rest and len(read.calls) == max(len(read.case.steps), 1)
        yield f"In the notation, {'that' if whole else part} is:"


def _specified(case: Case, answer: Permitted) -> str:
    refusal = text.refusal_text(answer)
    if not answer.results:
        return f"refused: {refusal}" if answer.refusal else text.undefined_text(case, answer)
    if case.steps:
        return _program_text(case, answer)
    result = answer.results[0]
    shown = f"{result.dtype} {result.shape} {notation.show(result)}"
    shown += ", or any other value written to a repeated position" * bool(answer.candidates)
    return shown + f", or refused: {refusal}" * bool(answer.refusal)


def _program_text(case: Case, answer: Permitted) -> str:
    arrays = [
        f"{own.name}: {notation.described(own.values)}"
        for own in outputs(case, answer)
        if own.values is not None
    ]
    return "; ".join(filter(None, [*arrays, text.sharing_text(sharing(case, answer.sharing))]))


def _observed(trial: Trial) -> Permitted:
    """What a program gave, in the form of what it should."""
    seen = trial.observed
    first = (seen.result.values(),) if seen.result and seen.status == "returned" else ()
    return Permitted((), first, more=tuple(own.values() for own in seen.more), sharing=seen.sharing)


def _got(trial: Trial) -> str:
    if trial.case.steps and not trial.failed and trial.observed.status == "returned":
        return _program_text(trial.case, _observed(trial))
    return trial.got()


def _lines(case: Case, answer: Permitted, outcomes: list[Outcome]) -> Iterator[str]:
    yield plain(notation.expression(case))
    yield f"  where {plain('; '.join(operand_texts(case)))}\n"
    width = min(max(len("spec"), *(len(outcome.name) for outcome in outcomes)), 30)
    yield f"{'spec':<{width}}  {'':<11} {plain(_specified(case, answer), 600)}"
    for outcome in outcomes:
        for number, (label, said) in enumerate([*_rows(outcome), *_list_rows(outcome)]):
            name = "" if number else plain(outcome.name)
            yield f"{name:<{width}}  {label:<11} {plain(said, 600)}"


def _rows(outcome: Outcome) -> Iterator[tuple[str, str]]:
    if not outcome.trials:
        yield "not checked" if outcome.available else "cannot run", outcome.reason or ""
    alike: dict[tuple[str, str, str], list[Trial]] = {}
    for trial in outcome.trials:
        alike.setdefault((trial.judgement.verdict, trial.clause, _got(trial)), []).append(trial)
    for (verdict, clause_id, got), trials in alike.items():
        trial = trials[0]
        yield "DEVIATES" if trial.failed else "conforms", got
        if outcome.alone:
            yield "", f"in the step {notation.expression(trial.case)}, run alone"
        if len(alike) > 1:
            yield from (("", said) for said in _circumstances(outcome, trials))
        if trial.failed:
            yield "", f"{clause_id}: {MEANINGS[verdict]}"
            if outcome.choices or outcome.alone or trial.judgement.expected:
                yield "", f"expected {trial.expected()}"
        if trial.deviation:
            note = trial.deviation.note
            standing = f"({note.standing})" * bool(note.standing)
            yield "", " ".join(filter(None, ["known:", note.summary, standing, note.upstream]))
    for clause_id, choice in outcome.choices.items():
        yield "", f"declared choice: {clause_id} = {choice}"


def _circumstances(outcome: Outcome, trials: Sequence[Trial]) -> Iterator[str]:
    """The spellings and levels that set these trials apart from the outcome's others."""

    def spellings(own: Sequence[Trial]) -> list[str]:
        return list(dict.fromkeys(trial.observed.spelling for trial in own))

    if len(spellings(trials)) < len(spellings(outcome.trials)):
        yield f"spelled {listed(spellings(trials), 'and')}"
    for name in outcome.dimensions:
        own, every = (
            list(dict.fromkeys(outcome.levels(trial)[name] for trial in some))
            for some in (trials, outcome.trials)
        )
        if len(own) < len(every):
            yield f"with {levels(own, every, name)[0]}"


def _list_rows(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Nothing if the list does as the array does."""

    def deeds(own: Outcome) -> set[tuple[str, str]]:
        returned = [t for t in own.trials if t.observed.status == "returned"]
        return {(own.verdict, ""), *((t.judgement.verdict, t.got()) for t in returned)}

    other = outcome.as_list
    if other and other.trials and deeds(other) != deeds(outcome):
        for label, said in _rows(replace_fields(other, choices={})):
            yield label, f"with a Python list as the index: {said}" if label else said


def _as_json(case: Case, answer: Permitted, outcomes: list[Outcome]) -> dict[str, object]:
    specified = {
        **data.array_json(answer.results[0] if answer.results else None),
        **data.outcome_json(answer.refusal, bool(answer.results)),
        "clauses": list(answer.clauses),
        **data.program_json(case, answer),
    }
    backends = {
        outcome.name: {
            **_trial_json(outcome.trials[0] if outcome.trials else None),
            "verdict": outcome.verdict,
            "version": outcome.version,
            "choices": outcome.choices,
            "reason": outcome.reason,
            "as_list": _trial_json(other.trials[0])
            if (other := outcome.as_list) and other.trials
            else None,
            "spellings": _spellings_json(outcome.trials),
            "levels": [
                {"at": outcome.levels(t), "spelling": t.observed.spelling, **_trial_json(t)}
                for t in outcome.trials
                if outcome.dimensions
            ],
        }
        for outcome in outcomes
    }
    return {"case": notation.text(case), "spec": specified, "backends": backends}


def _spellings_json(trials: Sequence[Trial]) -> dict[str, object]:
    """The worst trial of each, whatever its level."""
    worst: dict[str, Trial] = {}
    for trial in trials:
        worst.setdefault(trial.observed.spelling, trial)
    return {spelling: _trial_json(trial) for spelling, trial in worst.items()}


def _trial_json(trial: Trial | None) -> dict[str, object]:
    result = trial.observed.result if trial and trial.observed.status == "returned" else None
    deviation = trial.deviation if trial else None
    return {
        "verdict": trial and trial.judgement.verdict,
        **data.array_json(result.values() if result else None),
        **(data.program_json(trial.case, _observed(trial)) if trial and trial.case.steps else {}),
        "error": (trial.observed.message or None) if trial else None,
        "clause": trial.clause if trial and trial.failed else None,
        "known": deviation is not None,
        "upstream": deviation.upstream if deviation else None,
    }
