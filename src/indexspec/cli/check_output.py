"""What `indexspec check` prints: each backend beside the specification, as text or JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields
from functools import partial

from indexspec.cli.check_outcome import Outcome
from indexspec.explaining import data, text
from indexspec.explaining.account import outputs, sharing
from indexspec.judging.trial import Trial
from indexspec.model.case import Case
from indexspec.model.outcome import Output, Permitted
from indexspec.model.phrases import levels, listed
from indexspec.reading import lines, notation
from indexspec.report.wording import MEANINGS, operand_texts, plain


def preface(read: lines.Reading) -> Iterator[str]:
    """The line, if it is not the case as that is printed below."""
    if read.line.endswith(notation.expression(read.case)) and not (read.notes or read.worked_out):
        return
    yield text.heading(read)
    yield from (f"  {plain(note)}" for note in read.notes)
    if read.worked_out:
        parts = plain("; ".join(read.worked_out), 600)
        yield f"  Worked out here, and not run as written: {parts}"
    yield f"In the notation, {'this part of it' if read.worked_out else 'that'} is:"


def _specified(case: Case, answer: Permitted) -> str:
    if case.beside_eager:
        return "whatever eager mode on the CPU does (mode.agreement, mode.result)"
    if not answer.results:
        reason = text.no_result_text(case, answer, partial(notation.step_text, case))
        return f"refused: {reason}" if answer.refusal else reason
    shown = _outputs_text(case, answer)
    if answer.first.candidates:
        shown += ", or any other value written to a repeated position"
    if answer.refusal:
        shown += f", or refused: {text.refusal_text(answer)}"
    return shown


def _outputs_text(case: Case, answer: Permitted) -> str:
    """Each output, by name if there are several, and which of them share memory."""
    named = outputs(case, answer)
    arrays = [notation.described(values) for values in answer.expected]
    if len(named) > 1:
        arrays = [f"{output.name}: {array}" for output, array in zip(named, arrays, strict=False)]
    return "; ".join(filter(None, [*arrays, text.sharing_text(sharing(case, answer.sharing))]))


def _observed(trial: Trial) -> Permitted:
    """What a backend gave, in the form of what it should."""
    seen = trial.observed
    outputs = tuple(Output((blob.values(),)) for blob in seen.outputs)
    return Permitted((), outputs, sharing=seen.sharing)


def _got(trial: Trial) -> str:
    if trial.failed or trial.observed.status != "returned" or not trial.answer.outputs:
        return trial.got()
    return _outputs_text(trial.case, _observed(trial))


def table(case: Case, answer: Permitted, outcomes: list[Outcome]) -> Iterator[str]:
    yield plain(notation.expression(case))
    yield f"  where {plain('; '.join(operand_texts(case)))}\n"
    width = min(max(len("spec"), *(len(outcome.name) for outcome in outcomes)), 30)
    yield f"{'spec':<{width}}  {'':<11} {plain(_specified(case, answer), 600)}"
    for outcome in outcomes:
        for number, (label, detail) in enumerate([*_rows(outcome), *_list_rows(outcome)]):
            name = "" if number else plain(outcome.name)
            yield f"{name:<{width}}  {label:<11} {plain(detail, 600)}"


def _rows(outcome: Outcome) -> Iterator[tuple[str, str]]:
    if not outcome.trials:
        yield "not checked" if outcome.available else "cannot run", outcome.reason or ""
    alike: dict[tuple[str, str, str], list[Trial]] = {}
    for trial in outcome.trials:
        alike.setdefault((trial.judgement.verdict, trial.clause, _got(trial)), []).append(trial)
    for (verdict, clause_id, got), trials in alike.items():
        trial = trials[0]
        yield "DEVIATES" if trial.failed else "conforms", got
        if len(alike) > 1:
            yield from (("", detail) for detail in _circumstances(outcome, trials))
        if trial.failed:
            yield "", f"{clause_id}: {MEANINGS[verdict]}"
            if outcome.choices or trial.judgement.expected:
                yield "", f"expected {trial.expected()}"
        if trial.deviation:
            note = trial.deviation.note
            standing = f"({note.standing})" if note.standing else ""
            yield "", " ".join(filter(None, ["known:", note.summary, standing, note.upstream]))
    for clause_id, choice in outcome.choices.items():
        yield "", f"declared choice: {clause_id} = {choice}"


def _circumstances(outcome: Outcome, trials: Sequence[Trial]) -> Iterator[str]:
    """The spellings and levels that set these trials apart from the outcome's others."""

    def spellings(some: Sequence[Trial]) -> list[str]:
        return list(dict.fromkeys(trial.observed.spelling for trial in some))

    if len(spellings(trials)) < len(spellings(outcome.trials)):
        yield f"spelled {listed(spellings(trials), 'and')}"
    for name in outcome.dimensions:
        these, every = (
            list(dict.fromkeys(outcome.levels(trial)[name] for trial in some))
            for some in (trials, outcome.trials)
        )
        if len(these) < len(every):
            yield f"with {levels(these, every, name)[0]}"


def _list_rows(outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Nothing if the list does as the array does."""

    def behaviour(run: Outcome) -> set[tuple[str, str]]:
        returned = [t for t in run.trials if t.observed.status == "returned"]
        return {(run.verdict, ""), *((t.judgement.verdict, t.got()) for t in returned)}

    other = outcome.as_list
    if other and other.trials and behaviour(other) != behaviour(outcome):
        for label, detail in _rows(replace_fields(other, choices={})):
            yield label, f"with a Python list as the index: {detail}" if label else detail


def as_json(case: Case, answer: Permitted, outcomes: list[Outcome]) -> dict[str, object]:
    specified = {
        **data.array_json(answer.results[0] if answer.results else None),
        **data.outcome_json(case, answer, bool(answer.results)),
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
        **(
            data.program_json(trial.case, _observed(trial))
            if trial and not trial.case.is_one_call
            else {}
        ),
        "error": (trial.observed.message or None) if trial else None,
        "clause": trial.clause if trial and trial.failed else None,
        "known": deviation is not None,
        "upstream": deviation.upstream if deviation else None,
    }
