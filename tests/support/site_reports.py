"""Made-up reports that between them show every kind of cell on the site."""

from msgspec.structs import replace

from indexspec.model.clauses import clauses
from indexspec.model.stored import stored
from indexspec.reading.notation import parse
from indexspec.report import schema
from indexspec.report.schema import DeviationNote, Environment, Example, Finding, Group, Report

MARKUP = "<img src=planted.png class=planted>\"'`{{ 7 * 7 }}` **bold** [link](planted.html)"
UPSTREAM = "https://example.org/issues/1"
UNCOUNTED = ("device.result", "device.fallback")


def finding(clause, verdict, case, expected, got, deviation=None):
    parsed = replace(parse(case), spelling="[]")
    example = Example("example", stored(parsed), expected, got)
    group = Group(verdict, clause, parsed.op, "[]", 3, example, deviation)
    name = f"{deviation or clause}-{verdict}"
    return Finding(name, clause, verdict, bool(deviation), 3, example, (group,), deviation)


def report(backend, findings=(), counts=None, choices=None, text="1.0", **fields):
    """A whole run that passes every clause, but for what the arguments say."""
    counted = {id: {"pass": 5} for id in clauses() if id not in UNCOUNTED} | (counts or {})
    for found in findings:
        counted[found.clause] = {**counted[found.clause], found.verdict: found.count}
    environment = Environment(
        indexspec="0.1.0",
        framework=backend.partition("-")[0],
        version=text,
        device=text,
        dtypes=("int64",),
        details={text: text},
        python=text,
        numpy=text,
        os="linux",
        os_version=text,
        chip=text,
        machine="x86_64",
        interpreter="x86_64",
        rosetta=False,
        variables={text: text},
    )
    whole = Report(
        format=1,
        complete=True,
        backend=backend,
        date="2026-01-02",
        environment=environment,
        selection=schema.Selection("quick"),
        totals=schema.Totals(700, 1.0, {"pass": 700}),
        profile="numpy",
        choices={c.id: c.choices[0] for c in clauses().values() if c.choices} | (choices or {}),
        clauses=counted,
        checksums={id: clauses()[id].checksum for id in counted},
        findings=tuple(findings),
        deviations={},
        unchecked={},
    )
    return replace(whole, **fields)


TRANSPOSED = finding(
    "mixed.separated",
    "wrong",
    "x = count((2, 3, 4)); x[0, :, [0, 1]]",
    "int64 (2, 3) [[0, 4, 8], [1, 5, 9]]",
    "int64 (3, 2) [[0, 1], [4, 5], [8, 9]]",
    "integers-first",
)


def deviating(backend="torch-cpu"):
    made = report(
        backend,
        [
            TRANSPOSED,
            finding("slice.negative-step", "refused", "x = [1, 2]; x[::-1]", "[2, 1]", "no"),
            finding("mask.none", "crash", "x = [1]; x[[False]]", "[]", "SIGABRT"),
        ],
        counts={
            "coerce.int-dtype": {"pass": 1, "unsupported": 9},
            "grad.read": {"unsupported": 4},
            "error.class": {"pass": 2, "advisory": 1},
        },
        choices={"bounds.read": "clamp"},
        deviations={"integers-first": DeviationNote("mixed.separated", "Transposed.", UPSTREAM)},
        unchecked={"unsupported: coerce.int-dtype, an optional feature": 9},
    )
    return replace(made, checksums={**made.checksums, "tile.whole": "an earlier wording"})


def marked_up():
    """Markup in every field that a framework or a user can fill."""
    wrong = finding("mask.order", "wrong", "x = [1]; x[0]", MARKUP, MARKUP, MARKUP)
    return report(
        f"module:{MARKUP}",
        [wrong],
        text=MARKUP,
        date=MARKUP,
        profile=MARKUP,
        selection=schema.Selection("quick", subset=MARKUP),
        deviations={MARKUP: DeviationNote("mask.order", MARKUP, "javascript:planted()")},
        unchecked={MARKUP: 1},
        notes=(MARKUP,),
    )


def save(folder, **reports):
    for name, made in reports.items():
        schema.save(made, folder / f"{name}.json")
    return folder
