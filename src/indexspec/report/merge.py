"""Joining the shards of one run."""

from collections.abc import Mapping

from msgspec.structs import replace

from indexspec.model.errors import InputError
from indexspec.report.schema import Report
from indexspec.report.tally import Tally


def _shared(report: Report) -> dict[str, object]:
    """What all shards of a run agree on. They may come from different machines of one kind."""
    environment = report.environment
    return {
        "backend": report.backend,
        "indexspec version": environment.indexspec,
        "framework version": environment.version,
        "NumPy version": environment.numpy,
        "device": environment.device,
        "platform": (environment.os, environment.interpreter),
        "tier": report.selection.tier,
        "selection": replace(report.selection, shard=None),
        "number of shards": report.selection.shard and report.selection.shard[1],
        "profile": (report.profile, report.choices, report.spelling_choices, report.modules),
        "known deviations": sorted(report.deviations),
    }


def merge(shards: Mapping[str, Report]) -> Report:
    """One report from every shard of a run, each under the name to use in a message."""
    first_name, first = next(iter(shards.items()))
    names: dict[int, str] = {}
    checksums: dict[str, str] = {}
    tally, count = Tally(), 0
    for name, report in shards.items():
        if report.selection.shard is None:
            raise InputError(f"{name} is not a shard: its run had no --spec-shard")
        if not report.complete:
            raise InputError(f"{name} is incomplete; run that shard again")
        for what, value in _shared(report).items():
            if value != (other := _shared(first)[what]):
                raise InputError(f"{name} and {first_name} differ in {what}: {value} and {other}")
        number, count = report.selection.shard
        if number in names:
            raise InputError(f"{names[number]} and {name} are both shard {number}/{count}")
        names[number] = name
        for clause, checksum in report.checksums.items():
            if checksums.setdefault(clause, checksum) != checksum:
                raise InputError(f"{name} ran another wording of {clause} than the other shards")
        tally.add(Tally.of(report))
    if len(names) < count:
        missing = next(number for number in range(1, count + 1) if number not in names)
        raise InputError(f"shard {missing}/{count} is missing ({len(names)} of {count} given)")

    whole = replace(
        first,
        selection=replace(first.selection, shard=None),
        date=max(report.date for report in shards.values()),
        checksums=checksums,
        notes=tuple(sorted({note for report in shards.values() for note in report.notes})),
    )
    return tally.fill(whole, sum(report.totals.seconds for report in shards.values()))
