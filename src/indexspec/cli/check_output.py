"""What `indexspec check` prints: each backend beside the specification, as text or JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as replace_fields
from functools import partial

from indexspec.cli.check_outcome import Outcome
from indexspec.explaining import data, text
from indexspec.explaining.account import outputs, sharing
from indexspec.judging.trial import Trial, difference
from indexspec.model.case import Case
from indexspec.model.outcome import Output, Permitted
from indexspec.model.phrases import levels, listed
from indexspec.reading import lines, notation
from indexspec.reference.cases import permitted
from indexspec.report.wording import MEANINGS, operand_texts, plain


def as_text(outcomes: list[Outcome]) -> Iterator[str]:
    """A table for each way in which the backends read the line."""
    by_case: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_case.setdefault(notation.text(outcome.read.case), []).append(outcome)
    for number, alike in enumerate(by_case.values()):
        read = alike[0].read
        if number or not read.line.endswith(notation.expression(read.case)) or read.notes:
            yield "" if number else text.heading(read)
            yield from (f"  {plain(note)}" for note in read.notes)
            whose = listed([plain(outcome.name) for outcome in alike], "and")
            yield f"In the notation{f', to {whose}' if len(by_case) > 1 else ''}, that is:"
        yield from _table(read.case, _answer(read), alike)
    if len(answers := _answers(outcomes)) > 1:
        told = (f"{listed(names, 'and')}: {answer}" for answer, names in answers)
        yield from ("\nThe backends differ.", *(f"  {plain(each, 300)}" for each in told))
    elif answers and answers[0][1][1:]:
        yield f"\n{plain(listed(answers[0][1], 'and'))} give the same answer."


def _answer(read: lines.Reading) -> Permitted:
    """The specification's own, but that jax's functions clamp a start by definition."""
    clamps = any(call.written.startswith("dynamic_") for call in read.calls)
    return permitted(read.case, {"dynamic.range": "clamp"} if clamps else {})


def _answers(outcomes: list[Outcome]) -> list[tuple[str, list[str]]]:
    """Each thing that was seen, with the backends that did it."""
    found: dict[object, tuple[str, list[str]]] = {}
    for outcome in outcomes:
        for seen in (
            seen for seen in outcome.seen if seen.status not in ("unsupported", "transfer")
        ):
            blobs = seen.outputs[: len(outcome.read.case.program.outputs)]
            same: object = seen.status
            told = {"raised": "raises", "crash": "crashes"}.get(seen.status, "hangs")
            if seen.status == "returned":
                same = tuple((blob.dtype, blob.shape, bytes(blob.data)) for blob in blobs)
                told = "; ".join(notation.described(blob.values()) for blob in blobs)
            names = found.setdefault(same, (told, []))[1]
            names += [] if outcome.name in names else [outcome.name]
    return list(found.values()) if sum(bool(outcome.seen) for outcome in outcomes) > 1 else []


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
    if trial.judgement.clause == "program.order" and trial.judgement.verdict == "wrong":
        pairs = zip(trial.observed.outputs, trial.answer.expected, strict=False)
        differences = (difference(blob.values(), right) for blob, right in pairs)
        return trial.got() + next(filter(None, differences), "")
    if trial.failed or trial.observed.status != "returned" or not trial.answer.outputs:
        return trial.got()
    return _outputs_text(trial.case, _observed(trial))


def _table(case: Case, answer: Permitted, outcomes: list[Outcome]) -> Iterator[str]:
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
        for seen in outcome.seen[:1]:
            if seen.status == "raised":
                yield "", f"it raises {seen.message}"
            elif seen.status == "returned" and seen.result:
                yield "", f"it gives {notation.described(seen.result.values())}"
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


def as_json(outcomes: list[Outcome]) -> dict[str, object]:
    read, answers = outcomes[0].read, _answers(outcomes)
    case, answer = read.case, _answer(read)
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
            "case": notation.text(outcome.read.case),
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
    return {
        "case": notation.text(case),
        "spec": specified,
        "backends": backends,
        "same_answer": len(answers) == 1 if answers else None,
        "worked_out": read.worked_out,
    }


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
        "deviation": deviation.id if deviation else None,
        "upstream": deviation.upstream if deviation else None,
    }
