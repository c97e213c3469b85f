"""The gate's command-line options, checked before anything runs."""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from indexspec.gate.selection import names_a_file
from indexspec.model import files
from indexspec.model.case import TIERS, Tier
from indexspec.model.errors import InputError, unknown
from indexspec.report.schema import Selection
from indexspec.session.session import Settings


@dataclass(frozen=True)
class Options:
    settings: Settings
    selection: Selection
    fuzz_seconds: float | None
    shrink_seconds: float | None
    strict_known: bool
    report: Path | None
    write_known: Path | None
    notes: tuple[str, ...]  # of options that cannot apply


def read(given: argparse.Namespace, fresh_seed: int) -> Options:
    fuzzing = given.spec_fuzz is not None
    for name in ("fuzz", "timeout", "shrink"):
        seconds = getattr(given, f"spec_{name}")
        if seconds is not None and not (0 < seconds < 1e6 or (seconds == 0 and name == "shrink")):
            raise InputError(f"--spec-{name} takes a positive number of seconds, not {seconds:g}")
    if given.spec_seed is not None and (not fuzzing or given.spec_seed < 0):
        raise InputError("--spec-seed takes a number from 0 up, and goes with --spec-fuzz")
    if fuzzing + bool(given.spec_case) + bool(given.spec_shard) > 1:
        raise InputError("give only one of --spec-fuzz, --spec-case and --spec-shard")
    tier = _tier(given.spec_tier)
    selection = Selection(
        tier=None if fuzzing or given.spec_case else tier,
        clauses=tuple(glob for globs in given.spec_clause or () for glob in globs.split(",")),
        cases=tuple(given.spec_case or ()),
        shard=_shard(given.spec_shard),
        seed=(fresh_seed if given.spec_seed is None else given.spec_seed) if fuzzing else None,
    )
    if given.spec_strict_known and not selection.whole:
        raise InputError("--spec-strict-known needs a whole tier: no shard, clause, case or fuzz")
    if given.spec_strict_known and not given.spec_known:
        raise InputError("--spec-strict-known checks the entries of --spec-known; give that too")
    settings = Settings(
        backend=given.spec_backend,
        profile=given.spec_profile,
        known=given.spec_known or (),
        shipped_known=not given.spec_no_known,
        timeout=given.spec_timeout,
        in_process=given.spec_in_process,
        skips_crashes=given.spec_in_process,
    )
    report, write_known = _output(given.spec_report), _output(given.spec_write_known)
    case_files = [text.strip() for text in selection.cases if names_a_file(text)]
    names = (*settings.known, settings.profile, *case_files)
    inputs = [Path(name).expanduser().resolve() for name in names if name]
    if report in (*inputs, write_known) and report is not None:
        raise InputError(f"--spec-report would overwrite {report}, which this run also uses")
    return Options(
        settings,
        selection,
        given.spec_fuzz,
        given.spec_shrink,
        given.spec_strict_known,
        report,
        write_known,
        tuple(_idle(given)),
    )


def _idle(given: argparse.Namespace) -> Iterator[str]:
    if given.spec_tier and given.spec_case:
        yield "--spec-tier has no effect with --spec-case, which names the cases itself"
    if given.spec_tier and given.spec_fuzz is not None:
        yield "--spec-tier has no effect with --spec-fuzz, which does not use the corpus"
    if given.spec_timeout and given.spec_in_process:
        yield "--spec-timeout has no effect with --spec-in-process, which cannot stop a case"


def _tier(given: str | None) -> Tier:
    for tier in TIERS:
        if tier == ("standard" if given is None else given.strip().lower()):
            return tier
    raise InputError(unknown("tier", given or "", TIERS))


def _shard(given: str | None) -> tuple[int, int] | None:
    if given is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", given)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--spec-shard takes I/N with I from 1 to N, as in 2/4, not {given!r}")
    return int(found[1]), int(found[2])


def _output(given: str | None) -> Path | None:
    if given is None:
        return None
    path = Path(given).expanduser()
    files.check_writable(path)
    return path.resolve()
