"""Which rows of each family the standard tier has, and which of them each costly backend runs.

`make subsets` chooses them for coverage, and writes the file that is read here.
"""

import base64
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec

from indexspec.model.case import TIERS, Record, Tier

FILE = Path(__file__).with_name("subsets.json")
# The standard tier itself, which every other backend runs.
EVERY = "every"


class Coverage(Record, frozen=True):
    """Each pair is what the chosen cases reach, and what all those that the backend supports do."""

    cases: tuple[int, int]
    clauses: tuple[int, int]
    spellings: tuple[int, int]
    pairs: tuple[int, int]  # of conditions
    triples: tuple[int, int]


class Subset(Record, frozen=True):
    coverage: dict[Tier, Coverage]
    # For each family, a byte for each row: the place in `TIERS` of the first tier that has it.
    families: dict[str, str]
    costs: dict[str, float]  # of each family in the standard tier, for the time that remains
    # Where a form costs a compilation and its contents nothing, each row gets so many others.
    refills: int = 0


class Subsets(Record, frozen=True):
    digests: dict[str, str]  # of the rows that were chosen from, by which a test sees a change
    subsets: dict[str, Subset]


@cache
def stored() -> Subsets:
    return msgspec.json.decode(FILE.read_bytes(), type=Subsets)


def packed(first_tiers: Sequence[int]) -> str:
    return base64.b64encode(zlib.compress(bytes(first_tiers), 9)).decode()


def chosen(subset: str, family: str, tier: Tier) -> list[bool] | None:
    """None for a family that is newer than the file, and so runs whole."""
    if (text := stored().subsets[subset].families.get(family)) is None:
        return None
    last = TIERS.index(tier)
    return [first <= last for first in zlib.decompress(base64.b64decode(text))]
