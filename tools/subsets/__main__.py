"""Choose the standard tier, and the subset of each costly backend, and write them to the corpus.

It needs every framework that `make test` installs. The standard tier is chosen for torch, whose
time it is held to, and then extended for what only NumPy takes. Each planted fault that it would
lose has one of its cases put back. No case is put into a subset for the sake of one.
"""

import argparse
import gc
import multiprocessing
import warnings
from collections.abc import Callable, Collection, Sequence

import msgspec
import numpy as np

from indexspec.corpus import Family, all_families
from indexspec.corpus.design import subsets
from indexspec.corpus.design.family import built
from indexspec.corpus.design.subsets import EVERY, Coverage, Subset
from indexspec.model import files
from indexspec.model.case import TIERS
from indexspec.model.stored import encode
from indexspec.session.session import Session, Settings
from subsets.candidates import Candidate, Target, candidates
from subsets.cover import Cover
from subsets.floor import Row, below_the_floor, followers

# A subset's budgets are beside the cases that always run.
TARGETS = {
    "torch-compile": Target("torch-cpu-compile", (0, 2_000, 20_000), 3_000_000, compiles=True),
    "jax": Target("jax-cpu", (250, 3_500, 40_000), 3_000_000, refills=5, compiles=True),
    "jax-jit": Target("jax-cpu-jit", (500, 8_000, 60_000), 1_000_000, refills=3, compiles=True),
    "dask": Target("dask", (800, 28_000, 150_000), 300_000),
    "torch-lazy": Target("torch-lazy", (800, 8_000, 60_000), 300_000),
}
STANDARD = {
    "torch": Target("torch-cpu", (0, 68_000, 0), 40_000),
    "numpy": Target("numpy", (0, 15_000, 0), 40_000),
}
FAMILIES = all_families()
NEVER = len(TIERS)

Pool = list[tuple[Family, Candidate]]


def _cover(pool: Pool) -> Cover:
    places = {(family.name, own.row): place for place, (family, own) in enumerate(pool)}
    before = [places.get((f.name, own.row - 1)) if own.follows else None for f, own in pool]
    return Cover([own for _, own in pool], before)


def _coverage(cover: Cover, pool: Pool, every: tuple[int, int]) -> Coverage:
    def count(places: Collection[int], spellings: bool) -> int:
        needed = {need for place in places for need in pool[place][1].needed}
        return sum(isinstance(second, str) == spellings for _, second in needed)

    chosen, whole = list(cover.chosen), range(len(pool))
    named = [(count(chosen, own), count(whole, own)) for own in (False, True)]
    return Coverage(
        (len(chosen), len(pool)), *named, *zip(cover.reached(chosen), every, strict=True)
    )


def _costs(pool: Pool, places: Collection[int]) -> dict[str, float]:
    costs = dict.fromkeys((family.name for family in FAMILIES), 1.0)
    for family, candidate in (pool[place] for place in places):
        costs[family.name] += candidate.cost
    return {name: round(cost) for name, cost in costs.items()}


def _one_more_of_each_family(cover: Cover, pool: Pool, below: Collection[Row]) -> None:
    """A small budget can leave a family with nothing beyond what the tier below has."""
    fresh = [n for n, (family, own) in enumerate(pool) if (family.name, own.row) not in below]
    chosen = set(cover.chosen)
    served = {pool[place][0].name for place in fresh if place in chosen}
    for place in sorted(fresh, key=lambda place: pool[place][1].cost):
        if (name := pool[place][0].name) not in served:
            served.add(name)
            cover.choose(place)


def subset(pool: Pool, target: Target) -> tuple[dict[Row, int], Subset]:
    cover, firsts, coverage = _cover(pool), dict[Row, int](), {}
    every = cover.reached(range(len(pool)))
    for number, (tier, budget) in enumerate(zip(TIERS, target.budgets, strict=True)):
        spent = cover.spent
        for place, (family, _) in enumerate(pool):
            if family.runs_whole:
                cover.choose(place)
        among = [place for place, (_, own) in enumerate(pool) if own.quick or tier != "quick"]
        cover.extend(among, budget + cover.spent - spent)
        if tier == "standard":
            _one_more_of_each_family(cover, pool, firsts)
        for family, candidate in (pool[place] for place in cover.chosen):
            firsts.setdefault((family.name, candidate.row), number)
        coverage[tier] = _coverage(cover, pool, every)
        if tier == "standard":
            costs = _costs(pool, cover.chosen)
    return firsts, Subset(coverage, {}, costs, target.refills)


def standard(pools: dict[str, Pool]) -> tuple[dict[Row, int], Subset]:
    rows: set[Row] = set()
    for family in FAMILIES:
        # No CPU's eager mode takes a case beside itself, and so the cover would choose none.
        quick = {encode(case) for case in family.cases("quick")}
        listed = enumerate(map(built, family.source("standard")))
        rows |= {
            (family.name, n) for n, case in listed if encode(case) in quick or case.beside_eager
        }
    for name, target in STANDARD.items():
        cover, pool = _cover(pools[name]), pools[name]
        for place, (family, own) in enumerate(pool):
            if (family.name, own.row) in rows or family.runs_whole:
                cover.choose(place)
        cover.extend(range(len(pool)), cover.spent + target.budgets[1])
        rows |= {(pool[place][0].name, pool[place][1].row) for place in cover.chosen}
    for name in STANDARD:
        rows |= _witnesses(pools[name], rows, _sessions[name][1].backend.as_received, name)
    every = {
        (f.name, n): built(row) for f in FAMILIES for n, row in enumerate(f.source("standard"))
    }
    rows |= below_the_floor(every, rows)
    rows |= followers(every, rows)
    pool = pools["torch"]
    chosen = [place for place, (f, own) in enumerate(pool) if (f.name, own.row) in rows]
    return dict.fromkeys(rows, TIERS.index("standard")), Subset({}, {}, _costs(pool, chosen))


def _witnesses(pool: Pool, rows: set[Row], as_received: Callable, name: str) -> set[Row]:
    """For each planted fault that only other rows catch, the first of those with the one before."""
    from detection import screen
    from detection_faults import FAULTS

    plain = (own for own in pool if own[1].group not in ("refused", "program", "transform"))
    usable = {(family.name, own.row) for family, own in plain}

    def cases(wanted: Collection[Row]):
        for family in FAMILIES:
            for number, row in enumerate(family.source("standard")):
                if (family.name, number) in wanted:
                    yield (family.name, number), as_received(built(row))

    caught = screen(FAULTS.values(), cases(usable & rows), enough=1)[0]
    others = usable - rows
    others |= usable & {(family, number - 1) for family, number in others}
    lost = screen([f for f in FAULTS.values() if f.name not in caught], cases(others), enough=1)[0]
    print(
        f"{name}: the cover catches {len(caught)} planted faults, and would lose", *lost, flush=True
    )
    return {(family, max(number - back, 0)) for family, number in lost.values() for back in (0, 1)}


_sessions: dict[str, tuple[Target, Session]] = {}
_pools: dict[str, Pool] = {}


def _candidates(place: int) -> dict[str, list[Candidate]]:
    return candidates(FAMILIES[place], _sessions)


def _chosen(name: str) -> tuple[dict[Row, int], Subset]:
    return standard(_pools) if name == EVERY else subset(_pools[name], TARGETS[name])


def _in_parallel(work: Callable, items: Sequence) -> list:
    with multiprocessing.get_context("fork").Pool() as processes:
        return processes.map(work, items, 1)


def main() -> None:
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    gc.disable()  # which would walk millions of conditions, again and again
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[EVERY, *TARGETS], help="by default, all")
    names = parser.parse_args().names
    targets = {name: TARGETS[name] for name in names if name != EVERY}
    for name, target in (targets | (STANDARD if EVERY in names else {})).items():
        with Session(Settings(target.backend)) as session:
            _sessions[name] = target, session
    for family, found in zip(
        FAMILIES, _in_parallel(_candidates, range(len(FAMILIES))), strict=True
    ):
        for name, own in found.items():
            _pools.setdefault(name, []).extend((family, candidate) for candidate in own)
    # The examples of known deviations change often, and no tier takes only some of them.
    digests = {f.name: f.digest() for f in FAMILIES if not f.runs_whole}
    stored = dict(subsets.stored().subsets)
    for name, (firsts, own) in zip(names, _in_parallel(_chosen, names), strict=True):
        for family, (_, count) in digests.items():
            own.families[family] = subsets.packed(
                [firsts.get((family, n), NEVER) for n in range(count)]
            )
        stored[name] = own
        print(name, len(firsts), *(f"\n  {tier}: {reach}" for tier, reach in own.coverage.items()))
    whole = subsets.Subsets({name: own for name, (own, _) in digests.items()}, stored)
    files.write(subsets.FILE, msgspec.json.format(msgspec.json.encode(whole), indent=1) + b"\n")


if __name__ == "__main__":
    main()
