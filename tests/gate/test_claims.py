"""A claim rests on the outcomes of a whole tier, whatever a file of known deviations says."""

import pytest
from gate_runs import KEYED, LIBRARY, SMALL_CORPUS, gate, library

ENTRY = """
[[deviation]]
id = "mine"
clause = "{clause}"
summary = "So it is."
behaviour = "{behaviour}"
when = {{ {when} }}
"""


def claim(folder, faults, *options, **entry):
    if entry:
        (folder / "known.toml").write_text(ENTRY.format(**entry))
        options = *options, "--spec-known=known.toml"
    return gate(folder, *KEYED, *options, FAULTS=faults).report.get("claim", "")


def test_an_entry_that_names_another_clause_buys_nothing(tmp_path):
    plain = claim(tmp_path, "read:negative:shifts")
    assert "does not conform to core" in plain
    entry = {"clause": "tile.count", "behaviour": "wrong", "when": 'entry = "int"'}
    assert claim(tmp_path, "read:negative:shifts", **entry) == plain


@pytest.mark.parametrize(
    ("fault", "when", "lost"),
    [
        ("read:negative:shifts", 'integer = "<0"', "conforms"),
        ("read:mask:shifts", 'entry = "mask"', "masks"),
    ],
)
def test_what_is_skipped_is_not_claimed(tmp_path, fault, when, lost):
    assert lost in claim(tmp_path, "").partition("deviates")[0]
    skipped = claim(tmp_path, fault, clause="tile.count", behaviour="skip", when=when)
    assert skipped
    assert lost not in skipped


def test_a_quick_tier_supports_no_claim(tmp_path):
    assert claim(tmp_path, "", "--spec-tier=quick") == ""


def test_a_finding_that_shrinks_into_the_core_counts_against_it(tmp_path):
    """No read of the small corpus has this shape but under a key with an index array."""
    fault = """
        def read(x, entries, key):
            if x.ndim == 3 and x.dtype == "int8" and x.size:
                return np.asarray(x[entries]) + np.int8(1)
    """
    variables = library(tmp_path, fault, getitem="read")
    (tmp_path / "one_more.py").write_text(
        "import small_corpus\n"
        "from indexspec.corpus import Family\n"
        "from indexspec.reading.notation import parse\n"
        "case = parse('x = count((2, 2, 2), int8); x[0, [1]]')\n"
        "small_corpus.FAMILIES.append(Family('more', lambda: [case]))\n"
    )
    options = LIBRARY, *SMALL_CORPUS, "-p", "one_more"
    first = gate(tmp_path, *options, "--spec-write-known=known.toml", **variables)
    assert [finding["count"] for finding in first.new] == [1]
    assert "does not conform to core" in first.report["claim"]
    later = gate(tmp_path, *options, "--spec-known=known.toml", **variables)
    assert later.report["claim"] == first.report["claim"]

    entry = {"clause": "array.select", "behaviour": "wrong", "when": 'entry = "array"'}
    (tmp_path / "by_hand.toml").write_text(ENTRY.format(**entry))
    by_hand = gate(tmp_path, *options, "--spec-known=by_hand.toml", **variables)
    assert (by_hand.status, by_hand.report["claim"]) == (0, first.report["claim"])
