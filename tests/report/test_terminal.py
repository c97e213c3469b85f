import site_reports

from indexspec.report import schema, terminal
from indexspec.report.schema import DeviationNote


def test_bugs_are_listed_apart_from_what_is_excused_or_expected():
    notes = {
        "excused": DeviationNote("int.select", "Excused.", status="documented"),
        "plain": DeviationNote("int.select", "Plain."),
        "bug": DeviationNote("int.select", "Bug.", status="unreported"),
        "expected": DeviationNote("int.select", "Expected.", status="confirmed", measured=False),
    }
    found = [
        site_reports.finding("int.select", "wrong", "x = [1]; x[0]", "1", "2", n) for n in notes
    ]
    notes["absent"] = notes["expected"]
    report = site_reports.report(
        "any", found, deviations=notes, selection=schema.Selection("standard")
    )
    assert [text.split(": ")[-1] for text, _ in terminal.summary(report)][:9] == [
        "Known bugs, still checked:",
        "Bug.",
        "Expected (reported, not measured before), and seen in this run:",
        "Expected.",
        "Known deviations that are documented or by design, still checked:",
        "Excused.",
        "Known deviations, still checked:",
        "Plain.",
        "absent",
    ]
