"""What the front page's box knows beyond the definition: titles, and how each backend differs."""

from collections.abc import Iterator
from typing import Any

from indexspec.judging.known import Conditions, DeviationRecord
from indexspec.model.clauses import clauses
from indexspec.model.conditions import accepting, condition, property_name, wanted_words
from indexspec.model.properties import property_named
from indexspec.reading import notation
from indexspec.reference.cases import permitted
from specsite.bugs import by_framework
from specsite.cells import Status
from specsite.site import Site

# The properties that definition.js works out. Every case that the box can make has the same others.
COMPUTED = frozenset(
    """op clauses any_clause rank size length equal_lengths axis entry entries key after_wide_mask
    before_array before_zero_d_mask integer bound step arrays index_dtype index_rank
    index_size index_layout index_place index_value true_entries repeated index_length
    result_size growth selected_rank""".split()
)
# How backends spell a plain read by a key.
_PLAIN = ("[]", "getindex", "get(ndindex)", "oindex", "vindex")
_READ = notation.parse("x = count((2, 3)); x[0]")


def tables(conditions: Conditions) -> list[dict[str, list[str]]]:
    """Those that can hold in the box, with only what is left to test there."""
    left = []
    for table in [conditions] if isinstance(conditions, dict) else conditions:
        named = {property_name(name): wanted for name, wanted in table.items()}
        spelled = "spelling" not in named or any(
            map(accepting("spelling", named["spelling"]), _PLAIN)
        )
        fixed = {n: wanted for n, wanted in named.items() if n not in (*COMPUTED, "spelling")}
        if spelled and condition(fixed)(_READ, permitted(_READ)):
            left.append({n: wanted_words(wanted) for n, wanted in named.items() if n in COMPUTED})
    return left


def _deviation(record: DeviationRecord) -> dict[str, Any]:
    # An entry may leave it to its error's text to tell its cases.
    needs = {"any_clause": [record.clause]} if record.error else {}
    when = [{**needs, **table} for table in tables(record.when)]
    return {"when": when, "unless": tables(record.unless)}


def _differences(site: Site) -> Iterator[dict[str, Any]]:
    for entries in by_framework(site.columns).values():
        for entry in entries:
            if entry.record and entry.sightings and (own := _deviation(entry.record))["when"]:
                yield own | {
                    "backends": list(dict.fromkeys(seen.column.name for seen in entry.sightings)),
                    "wrong": any(seen.finding.verdict == "wrong" for seen in entry.sightings),
                    "style": "deviates silently" if entry.silent else "deviates refuses",
                    "word": "deviates silently" if entry.silent else "deviates",
                    "text": entry.record.summary,
                    "link": f"bugs.html#{entry.anchor}",
                }
    for id, row in site.rows.items():
        alike: dict[tuple[Status, str], list[str]] = {}
        for cell in row.cells:
            report = cell.column.report
            if report and cell.choice and cell.choice != row.clause.choices[0]:
                if cell.status is not Status.UNSUPPORTED:
                    told = f"Its choice in {id} is {cell.choice}."
                    alike.setdefault((Status.CHOICE, told), []).append(cell.column.name)
            elif cell.status is Status.UNSUPPORTED and cell.note != "for writes":
                told = f"It may refuse what falls under {id}."
                alike.setdefault((Status.UNSUPPORTED, told), []).append(cell.column.name)
        for (status, text), backends in alike.items():
            link = f"spec/{row.clause.chapter}.html#{id}"
            told_as = {"style": status.style, "word": status.word, "text": text, "link": link}
            yield {"clause": id, "backends": backends, **told_as}


def data(site: Site) -> dict[str, Any]:
    return {
        "clauses": {id: [own.chapter, own.title] for id, own in clauses().items()},
        "numeric": sorted(name for name in COMPUTED if property_named(name).numeric),
        "differences": list(_differences(site)),
    }
