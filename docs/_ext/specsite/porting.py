"""What changes when code moves between two backends: the examples that they answer differently."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce

from msgspec.structs import replace

from indexspec.corpus.families.named import examples
from indexspec.judging.blame import blame
from indexspec.model.case import Case
from indexspec.model.clauses import clause
from indexspec.model.keys import indices
from indexspec.model.outcome import FAILURES
from indexspec.reading import notation
from indexspec.reading.examples import printing
from indexspec.reference.cases import permitted
from indexspec.report.schema import Answer, Report, example_key
from specsite.columns import Column

_VIEW, _DECLARED = ", a view of x", ", declared a copy"
_SHARING = (_VIEW, ", a copy", _DECLARED)


@dataclass(frozen=True)
class Change:
    clause: str
    cause: str  # a sentence
    case: Case
    before: Answer
    after: Answer

    @property
    def code(self) -> str:
        return notation.text(self.case)

    @property
    def silent(self) -> bool:
        return not self.after.raised

    @property
    def order(self) -> tuple[bool, bool, bool, int]:
        """Another result is worse than a lost error, and that than a new one."""
        borrowed = self.clause not in printing(self.case)
        return self.after.raised, self.before.raised, borrowed, len(self.code)


@dataclass(frozen=True)
class Move:
    silent: Sequence[Change]
    loud: Sequence[Change]
    compared: int  # examples that both runs answered


@cache
def _examples() -> Mapping[str, Case]:
    return {example_key(case): case for own in examples() for case in own.cases("standard")}


@cache
def _applied(key: str) -> tuple[tuple[str, ...], str]:
    """The clauses that could explain a difference, and the one that says most."""
    answer = permitted(case := _examples()[key])
    own = (*(answer.shares[:1] if answer.shares else ()), *answer.clauses, *printing(case))
    # The choice of what brackets do with arrays bears on keys that NumPy's meaning never zips.
    zipped = ("array.zip",) * bool(case.operation.brackets and indices(case))
    return (*own, *zipped), (*printing(case), blame(answer) or own[-1])[0]


def _told_apart(before: Answer, after: Answer) -> bool:
    if before.raised or after.raised:
        return before.raised != after.raised
    # Not every backend can be asked what its result shares.
    asked = before.got.endswith(_SHARING) and after.got.endswith(_SHARING)
    unshared = asked and before.got.endswith(_VIEW) != after.got.endswith(_VIEW)
    return unshared or _values(before) != _values(after)


def _values(answer: Answer) -> str:
    return reduce(str.removesuffix, _SHARING, answer.got)


def _answer(report: Report, key: str) -> Answer:
    """No run can see what an immutable array shares, so there its profile's word stands."""
    own = report.answers[key]
    unseen = own.verdict == "pass" and not (own.raised or own.got.endswith(_SHARING))
    copies = report.choices_of(own.spelling).get("view.basic") == "copy"
    is_read = any(id.startswith("view.") for id in _applied(key)[0])
    return replace(own, got=own.got + _DECLARED) if unseen and copies and is_read else own


def _cause(key: str, old: Report, new: Report) -> tuple[str, str]:
    """The clause, and why the two differ on it."""
    for report in (new, old):
        if (answer := report.answers[key]).verdict in FAILURES:
            note = report.deviations.get(answer.deviation or "")
            told = note.summary if note else f"It breaks the rule “{clause(answer.clause).title}”."
            return answer.clause, f"{report.backend}: {told}"
    (applied, main), was, now = _applied(key), old.answers[key], new.answers[key]
    before, after = old.choices_of(was.spelling), new.choices_of(now.spelling)
    only_shares = not (was.raised or now.raised) and _values(was) == _values(now)
    if now.verdict == "unsupported" or was.verdict == "unsupported":
        lacking = new if now.verdict == "unsupported" else old
        return lacking.answers[key].clause or main, f"{lacking.backend} does not support this."
    for id in applied:
        if id.startswith("view.") == only_shares and before.get(id) != after.get(id):
            return id, f"The choice is {before.get(id)} before, and {after.get(id)} after."
    return main, "The specification permits both."


@cache
def move(source: Column, target: Column) -> Move:
    """One row for each cause, shown by its plainest example."""
    old, new = source.report, target.report
    assert old is not None
    assert new is not None
    shared = [key for key in _examples() if key in old.answers and key in new.answers]
    rows: dict[tuple[str, str, bool], Change] = {}
    for key in shared:
        before, after = _answer(old, key), _answer(new, key)
        if _told_apart(before, after):
            change = Change(*_cause(key, old, new), _examples()[key], before, after)
            name = change.clause, change.cause, change.silent
            rows[name] = min(rows.get(name, change), change, key=lambda own: own.order)
    changes = sorted(rows.values(), key=lambda own: own.order[:2])
    return Move([c for c in changes if c.silent], [c for c in changes if not c.silent], len(shared))
