"""Conditions that cover a run's failures, and as few of its passes as will do.

Each starts from what a diagnosis found to be needed. It is widened only where the cases gained
mostly fail, and narrowed while most of the cases covered pass.
"""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from math import log
from typing import TypeAlias

import numpy as np

from indexspec.diagnosis.fitting.evidence import Evidence, Failure
from indexspec.model.conditions import Wanted
from indexspec.model.dtypes import Values
from indexspec.model.outcome import Permitted
from indexspec.model.properties import PROPERTIES, level_traits
from indexspec.report.schema import Diagnosis

# One property with what is wanted of it. "clauses" has one clause to an atom.
Atom: TypeAlias = tuple[str, Wanted]
Table: TypeAlias = dict[str, Wanted]

# Those that narrowing may use, the more readable first.
_NARROWING = (
    "spelling dtype entry combine mode grad layout value index_dtype index_place index_layout "
    "value_place value_layout value_dtype rank index_rank value_rank axis size index_size key "
    "transform cotangent include_self mapped batch_axis container bound_dtype place"
).split()
# A program's key is only a list of its operands.
_NARROWING_PROGRAMS = "any_step step_spelling steps dtype layout spelling rank size".split()
_BOUNDED = ("rank", "index_rank", "value_rank", "axis", "size", "index_size")
_MOST_ATOMS = 9


def _atoms(diagnosis: Diagnosis) -> list[Atom]:
    atoms: list[Atom] = []
    for name, wanted in diagnosis.conditions.items():
        each = wanted if name == "clauses" and isinstance(wanted, tuple) else [wanted]
        atoms += [(name, one) for one in each]
    return atoms


def _own_atoms(failure: Failure) -> Iterator[Atom]:
    yield from (("clauses", clause) for clause in failure.clauses)
    yield from level_traits(failure.case)
    for name in _NARROWING_PROGRAMS if failure.case.steps else _NARROWING:
        for value in dict.fromkeys(
            PROPERTIES[name].values(failure.case, Permitted(failure.clauses))
        ):
            if name in _BOUNDED and int(value) > 0:
                yield name, f">={2 ** (int(value).bit_length() - 1) if 'size' in name else value}"
            if "size" not in name or not value:
                yield name, value


def table(atoms: Sequence[Atom]) -> Table:
    """As a `when` is written."""
    named = {name: wanted for name, wanted in atoms if name != "clauses"}
    clauses = tuple(str(wanted) for name, wanted in atoms if name == "clauses")
    named = {"op": named.pop("op"), **named, **({"clauses": clauses} if clauses else {})}
    return {n: w[0] if isinstance(w, tuple) and len(w) == 1 else w for n, w in named.items()}


def joined(tables: Sequence[Table]) -> list[Table]:
    """Tables that differ in one property alone become one that lists the alternatives."""
    for name in dict.fromkeys(name for own in tables for name in own):
        alike: dict[object, list[Table]] = {}
        for own in tables:
            rest = frozenset(item for item in own.items() if item[0] != name)
            # A list of clauses means all of them, so only single ones are alternatives.
            apart = name not in own or (name == "clauses" and isinstance(own[name], tuple))
            alike.setdefault(id(own) if apart else rest, []).append(own)
        tables = [_either(group, name) for group in alike.values()]
    return list(tables)


def _either(tables: list[Table], name: str) -> Table:
    if len(tables) == 1:
        return tables[0]
    listed = (own[name] for own in tables)
    options = tuple(dict.fromkeys(o for w in listed for o in (w if isinstance(w, tuple) else [w])))
    renamed = "any_clause" if name == "clauses" else name
    return dict((renamed, options) if item[0] == name else item for item in tables[0].items())


class Coverer:
    def __init__(self, evidence: Evidence, diagnoses: Sequence[Diagnosis]) -> None:
        self._evidence = evidence
        self._having = cache(evidence.having)
        self._diagnosed = list(dict.fromkeys(tuple(_atoms(d)) for d in diagnoses if d.conditions))

    def cover(self, failures: Sequence[Failure]) -> Iterator[tuple[list[Atom], list[Failure]]]:
        """For failures of one behaviour: conditions, each with the failures that it adds."""
        left = sorted(failures, key=lambda f: (f.case.elements, len(f.case.key), f.number))
        self._passed = self._evidence.passed(like=left[0])
        while left:
            wanted = self._evidence.these(left)
            atoms = self._start(left[0], wanted)
            atoms = self._widened(atoms, wanted)
            if left[0].verdict == "accepted":  # each rule that goes unchecked is named
                atoms = list(dict.fromkeys([*atoms, ("clauses", left[0].clause)]))
            atoms = self._narrowed(atoms, left[0], wanted)
            covered = self._covered(atoms)
            yield atoms, [failure for failure in left if covered[failure.number]]
            left = [failure for failure in left if not covered[failure.number]]

    def _covered(self, atoms: Sequence[Atom]) -> Values:
        return reduce(np.logical_and, [self._having(*atom) for atom in atoms])

    def _counts(self, atoms: Sequence[Atom], wanted: Values) -> tuple[int, int]:
        covered = self._covered(atoms)
        return int((covered & wanted).sum()), int((covered & self._passed).sum())

    def _start(self, seed: Failure, wanted: Values) -> list[Atom]:
        """As much of the best fitting diagnosis as is true of the seed."""
        own: Atom = ("op", seed.case.op)
        options = [
            [own, *(a for a in atoms if a[0] != "op" and self._having(*a)[seed.number])]
            for atoms in self._diagnosed
        ]

        def merit(atoms: list[Atom]) -> float:
            failing, passing = self._counts(atoms, wanted)
            return float(failing**2 / (failing + passing))

        return max([*options, [own]], key=merit)

    def _widened(self, atoms: list[Atom], wanted: Values) -> list[Atom]:
        for atom in atoms[1:]:
            rest = [other for other in atoms if other != atom]
            (failing, passing), (more, excess) = (self._counts(a, wanted) for a in (atoms, rest))
            if more > failing and 2 * (excess - passing) <= more - failing:
                atoms = rest
        return atoms

    def _narrowed(self, atoms: list[Atom], seed: Failure, wanted: Values) -> list[Atom]:
        while len(atoms) < _MOST_ATOMS:
            failing, passing = self._counts(atoms, wanted)
            named = {name for name, _ in atoms} - {"clauses"}
            best, gain = None, 0.0
            for atom in (a for a in _own_atoms(seed) if a[0] not in named):
                kept, still = self._counts([*atoms, atom], wanted)
                # Losing failures costs another condition, which only a poor fit is worth.
                if still <= 0.7 * passing < passing and (kept == failing or passing > failing):
                    own = kept * log(kept / (kept + still) * (failing + passing) / failing)
                    best, gain = (atom, own) if own > gain else (best, gain)
            if best is None or 4 * passing <= failing:
                break
            atoms = [*atoms, best]
        return atoms
