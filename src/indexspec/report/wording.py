"""The words for a finding, shared by the terminal, issue text and the site."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from indexspec.model.case import Case
from indexspec.model.programs import STEP_JOINT
from indexspec.reading import notation

if TYPE_CHECKING:  # the schema loads the corpus, which `explain` should not wait for
    from indexspec.report.schema import Finding

MEANINGS = {
    "wrong": "wrong result, silently",
    "accepted": "accepts an invalid case, silently",
    "refused": "refuses a valid case",
    "crash": "crashes the process",
    "timeout": "hangs",
}
_SHOWN = 5


def plain(text: str, limit: int = 400) -> str:
    """One line with no control characters: a framework's message must not drive the terminal."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text[: 8 * limit]).split())
    return line if len(line) <= limit else f"{line[: limit - 3]}..."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def operation(case: Case) -> str:
    """The expression, with the framework's name for it where that is not evident."""
    evident = set((case.spelling or "[]").split(STEP_JOINT)) <= {"[]", case.op}
    return notation.expression(case) + ("" if evident else f", spelled {case.spelling}")


def operand_texts(case: Case) -> list[str]:
    """The assignments that come before the expression."""
    named = notation.text(case).removesuffix(f"; {notation.expression(case)}").split("; ")
    return [text for text in named if not text.startswith(("spelling =", "runs ="))]


def diagnosis_rows(finding: "Finding") -> Iterator[tuple[str, str]]:
    """What is known of the cause, as labelled sentences."""
    if diagnosis := finding.diagnosis:
        if needs := diagnosis.needs:
            yield "needs", ", and ".join(filter(None, [", ".join(needs[:-1]), needs[-1]]))
        if before := diagnosis.minimal.before:
            calls = "; ".join(map(notation.expression, before[-2:]))
            kind, where = (
                ("other", "graph") if diagnosis.minimal.together else ("earlier", "process")
            )
            yield "needs", f"{counted(len(before), f'{kind} call')} in the {where}, up to {calls}"
        if diagnosis.passes:
            yield "passes with", "; ".join(diagnosis.passes)
        if diagnosis.resembles:
            yield "same as", diagnosis.resembles
        if diagnosis.rate:
            yield "rate", "intermittent: it failed {:,} of {:,} runs".format(*diagnosis.rate)
        if diagnosis.state == "unfinished":
            yield "note", "the diagnosis is unfinished: it ran out of time"
        if diagnosis.state == "unreproduced":
            yield "note", "intermittent: it failed in the run, but not when it was run again alone"
    others = {
        (group.shown.case.op, group.shown.case.spelling or "", group.verdict): group
        for group in reversed(finding.groups)
    }
    others.pop((finding.shown.case.op, finding.shown.case.spelling or "", finding.verdict), None)
    also = []
    for _, group in sorted(others.items())[:_SHOWN]:
        verdict = "" if group.verdict == finding.verdict else f" ({group.verdict})"
        also.append(plain(operation(group.shown.case) + verdict, 80))
    if len(others) > _SHOWN:
        also.append(f"and {len(others) - _SHOWN} more")
    if also:
        yield "also", "; ".join(also)
