"""What tells one cause from another, out of all that a minimal case needs.

One fault has many minimal cases. Each needs the fault's own trigger, such as a dtype or a layout,
and also some rank, axis and entries at which the wrong answer happens to differ from the right one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from indexspec.diagnosis.phrases import FEATURES
from indexspec.model.case import Array, Case
from indexspec.model.keys import is_mask, with_key

# These say how a key is put together, which counts only if the failure needs no trait.
_STRUCTURAL = frozenset(
    "newaxis.insert array.shape take.shape array.zip array.broadcast along.broadcast "
    "mixed.integer mixed.separated mixed.empty-ellipsis".split()
)
_ACCIDENTAL = frozenset(
    "array.repeat write.duplicates coerce.zero-d mask.partial ellipsis.expand key.tuple".split()
)
# An integer that stands for a 0-d index array has the faults of an index array.
_SYNONYMS = {"int.negative": "array.negative", "bounds.integer": "bounds.read"}

Values = tuple[str, ...]


@dataclass
class Factors:
    """Each is kept with the values that fail, if it has several."""

    traits: dict[str, Values] = field(default_factory=dict)
    structure: dict[str, Values] = field(default_factory=dict)
    rank: dict[str, Values] = field(default_factory=dict)

    @property
    def telling(self) -> dict[str, Values]:
        return self.traits or self.structure or self.rank

    def add(self, name: str, values: Iterable[str] = ()) -> None:
        given = [*self.traits.get(name, ()), *values]
        if "permuted" in given:  # the two coincide on some shapes
            given.append("transposed")
        self.traits[name] = tuple(dict.fromkeys(given))

    def add_clauses(self, clauses: Iterable[str]) -> None:
        for clause in sorted(set(clauses) - _ACCIDENTAL):
            group = self.structure if clause in _STRUCTURAL else self.traits
            group[FEATURES[_SYNONYMS.get(clause, clause)]] = ()


def calls(case: Case) -> Values:
    """Its operation with each kind of array in its key. Frameworks have other code for each."""
    kinds = {"mask" if is_mask(e) else "array" for e in case.key if isinstance(e, Array)}
    op = with_key(case, case.key).op if case.spelling == "[]" else case.op
    return tuple(f"{op} {kind}" for kind in sorted(kinds)) or (op,)
