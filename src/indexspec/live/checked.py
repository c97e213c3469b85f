"""`indexspec.check`: the user's own call on the user's own array, before the gate's judge."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.adapters import Adapter, Call, Spelling
from indexspec.explaining import picture
from indexspec.explaining.text import refusal_text
from indexspec.filing import drafts
from indexspec.judging.trial import Trial
from indexspec.live.asking import Asking, Question
from indexspec.live.frameworks import Live, framework_of
from indexspec.live.functions import CheckedFunction, checked_function
from indexspec.live.verdicts import Verdict
from indexspec.model import limits
from indexspec.model.case import Case, one_call
from indexspec.model.errors import InputError, unknown
from indexspec.model.operations import GETITEM, SETITEM
from indexspec.model.outcome import Permitted
from indexspec.model.stored import case_id
from indexspec.reading import notation
from indexspec.reading.values import stored
from indexspec.report import citation
from indexspec.report.issue_text import Draft, holds_user_values
from indexspec.report.schema import Example, Report, Selection
from indexspec.report.tally import Tally
from indexspec.report.wording import MEANINGS, diagnosis_rows, operand_texts, operation, plain
from indexspec.session.session import Session, Settings
from indexspec.watch import neutral, shrinking
from indexspec.watch.calls import (
    OTHER_ARGUMENTS,
    TRACED,
    ProgramCall,
    Unchecked,
    bound_call,
    on_lanes,
    subscript,
)
from indexspec.watch.capture import Capture, capture
from indexspec.watch.local import LocalSession

_SHRINKING_SECONDS = 120.0
_PRIVATE = "print(result.issue), which holds values of yours, so result.link opens an empty form"
_NOT = "The case has the shapes of the call and neutral values, and is not known to fail."
_APART = "run in a process of its own, on a copy, since it could end or damage this one"


@dataclass(repr=False)
class Checked(Verdict):
    """The verdict on one call. It is true if the call conforms."""

    backend: str
    reason: str | None = None  # why there is no verdict
    _case: Case | None = None
    _trial: Trial | None = None
    _report: Report | None = None
    _remarks: list[str] = field(default_factory=list)

    @property
    def conforms(self) -> bool | None:
        return None if self._trial is None else not self._trial.failed

    @property
    def verdict(self) -> str:
        return self._trial.judgement.verdict if self._trial else "unsupported"

    @property
    def clause(self) -> str | None:
        """The one that it breaks."""
        return self._report.findings[0].clause if self._report else None

    def _write_draft(self) -> Draft | None:
        if (report := self._report) is None:
            return None
        return next(drafts(report, report.findings, citation.configured_base_url(None)))[2]

    def __repr__(self) -> str:
        said = {True: "conforms", False: "DEVIATES", None: "not checked"}[self.conforms]
        head = f"{notation.expression(self._case)} on " if self._case else ""
        rows = (f"  {label:<12} {plain(text, 600)}" for label, text in self._rows())
        return "\n".join([plain(f"{head}{self.backend}: {said}"), *rows])

    def _repr_html_(self) -> str:
        return picture.page(self._case, {}, repr(self))

    def _rows(self) -> list[tuple[str, str]]:
        trial, rows = self._trial, [("note", remark) for remark in self._remarks]
        if trial is None:
            return [("because", self.reason or ""), *rows]
        if self._report is None:
            if trial.observed.status == "raised":
                rows.insert(0, ("as due", refusal_text(trial.answer)))
            return [("got", trial.got()), *rows]
        finding = self._report.findings[0]
        rows[:0] = [
            ("breaks", f"{finding.clause}: {MEANINGS[finding.verdict]}"),
            ("expected", trial.expected()),
            ("got", trial.got()),
        ]
        if known := trial.deviation:
            return [*rows, ("known", f"{known.summary} {known.upstream or ''}")]
        if finding.diagnosis:
            least = finding.shown.case
            rows.append(
                ("smallest", f"{operation(least)}, where {'; '.join(operand_texts(least))}")
            )
        rows += [*diagnosis_rows(finding), *(("note", remark) for remark in finding.shown.remarks)]
        if holds_user_values(finding):
            return [*rows, ("to report it", _PRIVATE)]
        return [*rows, ("to report it", "print(result.issue), or open result.link")]


def checking(x: Any) -> Asking[Checked] | Callable[..., CheckedFunction]:
    if (framework := framework_of(x)) is not None:
        return Asking(partial(_checked, x, framework))
    if callable(x):
        return partial(checked_function, x)
    raise InputError(
        f"check takes an array of NumPy, torch, jax or MLX, or a function, not {type(x).__name__}"
    )


def _checked(x: Any, framework: Live, question: Question) -> Checked:
    try:
        framework.require_eager()
        if any(wrap.level for wrap in framework.unwrapped(x)[1]):
            raise Unchecked(TRACED)
        framework.trait(x)
        with framework.quietly(), np.errstate(all="ignore"):
            request = _request(x, framework, question)
            if request.in_place:
                _on_copies(request, framework)
            captured = capture(request, framework, limits.RESULT_ELEMENTS)
            session = LocalSession(captured.backend, framework)
            with session:
                return _judged(captured, framework, session)
    except Unchecked as lack:
        return Checked(framework.name, str(lack))


def _request(x: Any, framework: Live, question: Question) -> ProgramCall:
    if not question.function:
        writes = question.combine is not None
        request = subscript((SETITEM if writes else GETITEM).name, "[]", x, question.key)
        request.value, request.combine = question.value, question.combine or "replace"
        request.in_place = writes
        return request
    rows = [row for row in framework.rows if row.spelling and row.takes_x_first]
    if question.function not in (names := {row.name for row in rows}):
        raise InputError(unknown("function", question.function, names))
    for row in (row for row in rows if row.name == question.function):
        with suppress(Unchecked):
            call = bound_call(row, (x, *question.args), question.kwargs, understood=())
            if call and call.parts is None:
                return on_lanes(call)
    raise Unchecked(OTHER_ARGUMENTS)


def _on_copies(request: ProgramCall, framework: Live) -> None:
    operands = [request.x, *request.key, request.value]
    places = [n for n, each in enumerate(operands) if isinstance(each, framework.array_type)]
    for place in places:
        framework.trait(operands[place])
    for place, copy in zip(
        places, framework.scratch_copies([operands[n] for n in places]), strict=True
    ):
        operands[place] = copy
    request.x, request.key, request.value = operands[0], tuple(operands[1:-1]), operands[-1]


def _judged(captured: Capture, framework: Live, session: LocalSession) -> Checked:
    x, adapter = captured.request.x, session.backend
    assert isinstance(adapter, Adapter)
    spelling = _spelling(adapter, captured)
    case = captured.case.spelled(spelling.name)
    answer, checked = session.permitted(case), Checked(captured.backend, _case=captured.case)
    if reason := session.reason_not_to_run(case, answer):
        return Checked(captured.backend, reason, captured.case)
    example = None
    if _is_dangerous(session, case, answer):
        checked._remarks.append(_APART)
        with Session(Settings(captured.backend)) as apart:
            (trial,) = apart.check(case.map_arrays(stored))
            example = _example(apart, trial) if trial.failed else None
    else:
        trial = _trial(captured, framework, session, spelling, answer)
    if trial.judgement.verdict == "unsupported":
        return Checked(captured.backend, f"unsupported: {trial.got()}", captured.case)
    if trial.failed and captured.request.doubt:
        return Checked(captured.backend, captured.request.doubt, captured.case)
    checked._trial = trial
    if trial.failed:
        laid_out = framework.laid_out(x) if case.x.layout != "contiguous" else ""
        checked._report = _report(session, trial, laid_out, example)
    return checked


def _spelling(adapter: Adapter, captured: Capture) -> Spelling:
    """For brackets, the first is the one that people write."""
    request = captured.request
    call = one_call(request.op, captured.case.x) if not captured.case.is_one_call else captured.case
    if request.spelling != "[]":
        named = adapter.named(request.op, request.spelling)
        for spelling in (each for each in named if each.takes(call.spelled(request.spelling))):
            return spelling
        raise Unchecked(f"its manual does not give {request.spelling} for such operands")
    fitting = (s for s in adapter.table if s.op == request.op and request.combine in s.combines)
    if (first := next(fitting, None)) is None or not first.takes(call):
        raise Unchecked(f"{adapter.framework} has no call for this write with such a key")
    return first


def _is_dangerous(session: LocalSession, case: Case, answer: Permitted) -> bool:
    """Whether the call could ruin a GPU's context, end MLX's process, or is known to crash."""
    ends = (d for d in session.known if d.record.behaviour in ("crash", "timeout"))
    careful = session.description.device != "cpu" or session.backend.framework == "mlx"
    return (careful and answer.refusal is not None) or any(d.covers(case, answer) for d in ends)


def _trial(
    captured: Capture, framework: Live, session: LocalSession, spelling: Spelling, answer: Permitted
) -> Trial:
    request, case = captured.request, captured.case
    request.spelling, request.in_place = spelling.name, spelling.in_place
    seen = case if case.is_one_call else one_call(request.op, case.x, **request.fields)
    returned, error = None, None
    try:
        call = Call(
            getattr(session.backend, "lib", None), seen, request.x, request.key, request.value
        )
        returned = spelling.fitted(seen).call(call)
        if isinstance(returned, np.generic):
            returned = np.array(returned)
        # A lazy framework raises only when the result is read.
        with suppress(Unchecked):
            framework.download(request.x if spelling.in_place else returned)
    except Exception as raised:
        error = raised
    trial = session.judged(case, answer, [captured.observe(returned, error)])
    return session.reconsidered(trial, request)


def _example(session: Session, trial: Trial) -> Example:
    """With none of the user's values, if the failure can do without them."""
    if not trial.deviation:
        return neutral.example(session, trial)
    blank = neutral.replaced(trial.case)
    again, name = neutral.again(session, blank), case_id("given", blank)
    if again and again.deviation == trial.deviation:
        return again.example(name)
    return neutral.outline(name, blank, trial, _NOT)


def _report(session: LocalSession, trial: Trial, laid_out: str, apart: Example | None) -> Report:
    example = apart or _example(session, trial)
    tally = Tally(cases=1)
    tally.add_group(trial.group(example))
    shrinking.shrink(session.backend.name, tally, _SHRINKING_SECONDS, None if apart else session)
    if laid_out and not trial.deviation:
        for key, group in tally.groups.items():
            remarks = (*group.example.remarks, f"The array that was checked has {laid_out}.")
            tally.groups[key] = replace(group, example=replace(group.example, remarks=remarks))
    return replace(tally.fill(session.blank_report(Selection(None)), 0), complete=True)
