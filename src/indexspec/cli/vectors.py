"""Write the cases and their permitted outcomes as JSON Lines, for other languages."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from indexspec import __version__, corpus
from indexspec.adapters.bridge import protocol, wire
from indexspec.adapters.bridge.protocol import Tensor
from indexspec.adapters.spelling import Unsupported
from indexspec.cli import shared_options
from indexspec.gate.selection import matching_clauses
from indexspec.model import files
from indexspec.model.case import TIERS, Case
from indexspec.model.clauses import CHOICES, clauses
from indexspec.model.dtypes import SMALL_FLOATS, kind
from indexspec.model.errors import InputError
from indexspec.model.features import needed
from indexspec.model.outcome import Permitted
from indexspec.model.stored import VECTOR_OPS, case_id
from indexspec.reading import notation
from indexspec.reference.cases import permitted


class Refused(msgspec.Struct, frozen=True):
    """Refusing is right. The reason is for people, and is not to be compared."""

    clause: str
    reason: str


class Contest(msgspec.Struct, frozen=True):
    """A write sends values[n] to the flat position positions[n], which may keep any sent to it."""

    positions: list[int]
    values: Tensor


class Expected(msgspec.Struct, frozen=True):
    """Any one of `results` is right, and so is a refusal if `refusal` is not null."""

    results: list[Tensor]
    refusal: Refused | None
    contest: Contest | None
    may_change: list[int]
    any_dtype: bool
    any_nan: bool
    any_nan_at: list[int]
    shares: bool | None


class Vector(msgspec.Struct, frozen=True):
    """One line. `case` is as in the bridge protocol, and `text` is the same for people."""

    id: str
    text: str
    clauses: tuple[str, ...]
    features: list[protocol.Feature]
    case: protocol.Operation
    expected: Expected


def schema() -> dict[str, Any]:
    """A vector's JSON schema: format 1, without the kinds of case that a backend must ask for."""
    described = msgspec.json.schema(Vector)
    fields = described["$defs"][protocol.Operation.__name__]["properties"]
    fields["op"]["enum"] = sorted(VECTOR_OPS)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One indexspec test vector, format {files.FORMAT}",
        **described,
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="DIR", type=Path, required=True, help="gets one file for each family")
    add("--tier", type=str.lower, choices=TIERS, default="quick", help="quick by default")
    add("--clause", metavar="GLOB", action="append", default=[], help="only cases of these clauses")
    shared_options.add_choice(parser)
    add(
        "--max-bytes",
        metavar="N",
        type=int,
        default=2**16,
        help="leave out cases whose operands and results are larger (default: 65536)",
    )


def run(arguments: argparse.Namespace) -> int:
    choices = shared_options.read_choices(arguments.choice)
    wanted = matching_clauses(arguments.clause)
    if not 0 < arguments.max_bytes <= protocol.OPERAND_BYTES:
        raise InputError(f"--max-bytes must be from 1 to {protocol.OPERAND_BYTES}")
    manifest = arguments.out / "manifest.json"
    files.check_writable(manifest)
    _refuse_to_overwrite(arguments.out)
    counts: dict[str, int] = {}
    omitted: Counter[str] = Counter()
    for family in corpus.all_families():
        cases = family.cases(arguments.tier)
        made = _vectors(family.name, cases, choices, wanted, arguments.max_bytes, omitted)
        if vectors := list(made):
            name = f"{family.name}.jsonl"
            files.write(arguments.out / name, msgspec.json.Encoder().encode_lines(vectors))
            counts[name] = len(vectors)
    if not counts:
        raise InputError("no case fits these options; try another --tier, --clause or --max-bytes")
    _save(arguments.out / "vectors.schema.json", schema())
    _save(
        manifest,
        {
            "format": files.FORMAT,
            "indexspec": __version__,
            "tier": arguments.tier,
            "choices": {name: choices.get(name, offered[0]) for name, offered in CHOICES.items()},
            "files": counts,
            "omitted": omitted,
            "checksums": {name: clause.checksum for name, clause in clauses().items()},
        },
    )
    print(f"{sum(counts.values()):,} vectors in {len(counts)} files, listed in {manifest}")
    for reason, count in omitted.most_common():
        print(f"{count:>9,} left out: {reason}", file=sys.stderr)
    return 0


def _refuse_to_overwrite(folder: Path) -> None:
    """An earlier export is replaced, but no other file that has one of its names."""
    marks = {
        f"{family.name}.jsonl": b'{"id":"' + family.name.encode()
        for family in corpus.all_families()
    }
    marks["manifest.json"] = b'"indexspec": '
    marks["vectors.schema.json"] = b"One indexspec test vector"
    for name, mark in marks.items():
        try:
            with (folder / name).open("rb") as file:
                start = file.read(256)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise InputError(f"cannot write {folder / name}: {error.strerror}") from None
        if mark not in start:
            raise InputError(f"{folder / name} is not from an earlier export; give another --out")


def _save(path: Path, data: object) -> None:
    files.write(path, msgspec.json.format(msgspec.json.encode(data)) + b"\n")


def _vectors(
    family: str,
    cases: Iterable[Case],
    choices: Mapping[str, str],
    wanted: frozenset[str] | None,
    max_bytes: int,
    omitted: Counter[str],
) -> Iterator[Vector]:
    too_large = "larger than --max-bytes"
    for case in cases:
        dtypes = [array.dtype for _, array in case.arrays() if array.dtype in SMALL_FLOATS]
        if kinds := [*needed(case), *{case.op}.difference(VECTOR_OPS), *dtypes]:
            omitted[f"{kinds[0]}, which format {files.FORMAT} cannot hold"] += 1
            continue
        if (size := wire.size(case)) > max_bytes:
            omitted[too_large] += 1
            continue
        answer = permitted(case, choices)
        if wanted is not None and wanted.isdisjoint(answer.clauses):
            continue
        if answer.undefined:
            omitted["an undefined outcome"] += 1
            continue
        if size + sum(result.nbytes for result in answer.results) > max_bytes:
            omitted[too_large] += 1
            continue
        try:
            operation = wire.operation(case)
        except Unsupported as lack:
            omitted[str(lack)] += 1
            continue
        yield Vector(
            case_id(family, case),
            notation.text(case),
            answer.clauses,
            sorted(wire.features(operation)),
            operation,
            _expected(answer),
        )


def _expected(answer: Permitted) -> Expected:
    refusal, contest, touched = answer.refusal, answer.first.candidates, answer.touched
    floats = any(kind(result.dtype) in "fc" for result in answer.results)
    return Expected(
        [Tensor.of(result) for result in answer.results],
        Refused(refusal.clause, refusal.reason) if refusal else None,
        None if contest is None else Contest(contest[0].tolist(), Tensor.of(contest[1])),
        [] if refusal is None or touched is None else sorted(set(touched.tolist())),
        answer.first.any_dtype,
        answer.first.made is not None,
        sorted(set(answer.first.made.tolist())) if answer.first.made is not None and floats else [],
        None if answer.shares is None else answer.shares[1],
    )
