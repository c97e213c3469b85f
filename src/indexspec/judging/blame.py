"""Which of the clauses that a case applied a failure is filed under."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache

from indexspec.model.case import Case
from indexspec.model.clauses import clauses as all_clauses
from indexspec.model.clauses import judged_on
from indexspec.model.operations import OPS
from indexspec.model.outcome import Permitted

# Most specific first. Shrinking strips what a failure does not need, so the first clause left
# names the rarest thing that it does need.
_PRECEDENCE = """
    mode.agreement grad.program program.refusal program.order vmap.derivative vmap.*
    grad.cotangent grad.reduce grad.forward grad.repeated grad.read grad.target
    grad.accumulate grad.value
    reduce.nan reduce.overflow reduce.without-self reduce.*
    mixed.empty-ellipsis mixed.newaxis result.small-floats *.overflow
    dynamic.range dynamic.negative dynamic.unsigned general.range general.batch
    diagonal.outside join.empty pad.negative pad.far
    write.overlap write.index-overlap result.subnormal write.scalar-range
    bounds.unsigned bounds.unused bounds.empty-* bounds.mode bounds.read bounds.write bounds.take
    bounds.integer one-hot.range take.wrap take.clip
    coerce.float coerce.int-dtype coerce.uint8 coerce.take-bool coerce.empty-list coerce.*
    slice.negative-step slice.clamp mask.empty-axis view.zero-d select.zero-d
    write.cast write.scalar-cast write.element write.mask-value write.leading-ones write.list
    device.host-* layout.independent
    write.accumulate write.augmented write.duplicates
    vindex.first oindex.mask mixed.separated mixed.integer mixed.mask
    *.negative select.axis write.broadcast write.empty mixed.*
    diagonal.write strided.write shape.view part.* axes.* shape.* diagonal.* window.* strided.*
    move.* join.* pad.* pick.* triangle.* dynamic.* general.* support.*
    one-hot.map one-hot.select one-hot.* *.broadcast along.* coords.* nonzero.* masked.*
    take.* put.* tile.rank tile.count tile.* repeat.counts repeat.flat repeat.*
    mask.none mask.order mask.partial mask.*
    oindex.* vindex.* array.zip array.repeat array.shape write.array-index array.*
    slice.step slice.negative-bound slice.empty newaxis.* ellipsis.*
    write.select int.* slice.select slice.* key.* result.zero-d *
"""

# These say only what type an operand has. A failure is filed under one once it is shown to need
# that type, and the property beside it is then among its conditions.
OPERAND_TYPES = {
    "coerce.int32": "index_dtype",
    "coerce.int-dtype": "index_dtype",
    "coerce.uint8": "index_dtype",
    "coerce.list": "index_place",
    "coerce.index-protocol": "index_place",
    "device.host-index": "index_place",
    "device.host-value": "value_place",
}

# A refusal under another clause shows that these hold too.
_BESIDE_A_REFUSAL = ("bounds.unsigned", "program.refusal")


@cache
def _rank(clause: str) -> tuple[int, int]:
    """An operation that is not listed ranks with the functions, and its later clauses first."""
    globs = _PRECEDENCE.split()
    listed = next(glob for glob in globs if fnmatchcase(clause, glob))
    if listed == "*" and clause.partition(".")[0] in OPS:
        return globs.index("take.*"), -list(all_clauses()).index(clause)
    return globs.index(listed), 0


def most_specific(clauses: Iterable[str]) -> str:
    return min(clauses, key=_rank)


def rarest(answer: Permitted) -> str:
    """For a case that a backend does not support, which may well be for an operand's type."""
    return refusal_clause(answer) if not answer.results else most_specific(answer.clauses)


def needed(clauses: Collection[str], conditions: Collection[str] = ()) -> str:
    """The most specific of the clauses that a failure with these conditions may need."""
    shown = [c for c in clauses if c not in OPERAND_TYPES or OPERAND_TYPES[c] in conditions]
    if "scalar_type" in conditions and "coerce.index-protocol" in clauses:
        shown.append("coerce.index-protocol")
    return most_specific(shown or clauses)


def blame(answer: Permitted) -> str:
    return refusal_clause(answer) if not answer.results else needed(answer.clauses)


def refusal_clause(answer: Permitted) -> str:
    return answer.refusal.clause if answer.refusal else ""


def refusing_clauses(answer: Permitted) -> tuple[str, ...]:
    """What a refusal bears out. It shows nothing of the clauses that only came before it."""
    return refusal_clause(answer), *(c for c in answer.clauses if c in _BESIDE_A_REFUSAL)


def borne_on(case: Case, answer: Permitted) -> set[str]:
    """The clauses that a case bears on: those the reference applied, and those the judge will."""
    if answer.plain and answer.plain.results:
        return {"mode.agreement", "mode.result", "mode.strides", *judged_on("refusal")}
    if not answer.results:
        return {
            *refusing_clauses(answer),
            *judged_on("refusal", "refused-write" if case.writes else "refusal"),
        }
    sharing = answer.shares[:1] if answer.shares else ()
    named = [*sharing, *(output.clause for output in answer.outputs if output.clause)]
    return {*answer.clauses, *named, *judged_on("result", "write" if case.writes else "result")}
