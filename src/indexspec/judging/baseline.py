"""The lines in which a known deviation lists the calls that fail, and how each does."""

from hashlib import blake2b
from typing import NamedTuple

from indexspec.judging import symptoms
from indexspec.model.case import Case
from indexspec.model.errors import InputError, unknown
from indexspec.model.outcome import FAILURES, Observed, Verdict
from indexspec.report.environment import scrub

# The outcome of a case that was not run, since it was expected to end the process as others did.
SET_ASIDE = "set-aside"
ANY_CALL = "*"
_SEPARATOR = " | "

# A case's id without its family, and a call, in lower case.
Key = tuple[str, str]


class Line(NamedTuple):
    id: str
    call: str  # the spelling, and any levels
    verdict: str
    detail: str = ""  # an error's first words or a result's fingerprint; if empty, any will do

    @property
    def key(self) -> Key:
        return key(self.id, self.call)

    def __str__(self) -> str:
        return _SEPARATOR.join([self.id, self.call, f"{self.verdict} {self.detail}".strip()])

    def excuses(self, failure: "Line") -> bool:
        alike = self.detail.lower() in ("", failure.detail.lower())
        return alike and self.verdict == failure.verdict


def key(case_id: str, call: str) -> Key:
    """A case is the same whichever family holds it."""
    return case_id.rpartition("/")[2].lower(), call.lower()


def call_of(case: Case, spelling: str) -> str:
    words = [spelling, *(f"{name}={level}" for name, level in case.levels)]
    return " ".join(" ".join(words).replace("|", " ").split())


def line_of(case_id: str, case: Case, observed: Observed, verdict: Verdict) -> Line:
    detail = ""
    if verdict == "wrong":
        detail = _fingerprint(observed)
    elif verdict == "refused":
        detail = symptoms.of_refusal(scrub(observed.message))
    return Line(case_id, call_of(case, observed.spelling), verdict, detail)


def _fingerprint(observed: Observed) -> str:
    facts = observed.status, observed.changed, observed.shares, observed.sharing
    hashed = blake2b(repr(facts).encode(), digest_size=4)
    for blob in observed.outputs:
        hashed.update(repr((blob.dtype, blob.shape)).encode())
        hashed.update(blob.data)
    if observed.call:
        hashed.update(_fingerprint(observed.call).encode())
    return hashed.hexdigest()


def parse(text: str) -> list[Line]:
    lines = []
    for written in filter(str.strip, text.splitlines()):
        fields = [" ".join(field.split()) for field in written.split("|")]
        if len(fields) != 3 or not all(fields):
            raise InputError(f"a line of `cases` is 'ID | CALL | OUTCOME', not {written[:100]!r}")
        verdict, _, detail = fields[2].partition(" ")
        if verdict.lower() not in (*FAILURES, SET_ASIDE):
            raise InputError(unknown("outcome", verdict, (*FAILURES, SET_ASIDE)))
        lines.append(Line(fields[0], fields[1], verdict.lower(), detail))
    return lines
