"""Every row of the reader's table beside its framework; see `drawn_lines`."""

import re
from collections import Counter

import pytest
from drawn_lines import FORMS, forms, verdicts

from indexspec.model.dtypes import DTYPES
from indexspec.model.operations import OPERATIONS
from indexspec.reading import frameworks, notation, table

# Those that the notation's own tests read, and that no framework has.
OF_THE_NOTATION = {
    *OPERATIONS,
    "index",
    "Array",
    "print",
    "at.augment",
    "at.mean",
    "at.minimum",
    "at.maximum",
}


@pytest.mark.parametrize("framework", FORMS)
def test_a_drawn_line_gives_what_its_framework_gives(framework):
    pytest.importorskip(framework)
    turns = 1 if framework == "jax" else 4  # eager jax compiles each new line
    found = list(verdicts(framework, turns * len(forms(framework)), seed=0))
    counts = Counter(verdict for _, verdict in found)
    assert [
        (case.line, v) for case, v in found if v not in ("right", "shape only", "refused")
    ] == []
    assert counts["right"] > 0.85 * len(found)


def test_every_row_is_drawn():
    assert notation.parse  # importing it fills the table
    text = "\n".join(FORMS.values())
    words = set(re.findall(r"\w+", text))
    # A name may be put together from a choice, as in index_<add|copy>.
    for before, choice, after in re.findall(r"(\w*)<([^<>]*)>(\w*)", text):
        words |= {before + re.match(r"\w*", each)[0] + after for each in choice.split("|")}
    names = {
        name for name in (*table.ROWS, *frameworks.BY_NAME) if not name.startswith("notation:")
    }
    names = {name.rpartition(":")[2] for name in names} - OF_THE_NOTATION - {*DTYPES, "cuda"}
    assert {name for name in names if not words.issuperset(name.split("."))} == set()
