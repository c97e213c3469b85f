from assorted_faults import HOSTILE
from diagnosed_runs import report_of
from markdown_it import MarkdownIt
from msgspec.structs import replace

from indexspec.model.clauses import clause, clauses
from indexspec.report.citation import portable
from indexspec.report.issue_text import issue
from indexspec.report.reproducer import script
from indexspec.report.schema import DeviationNote, Diagnosis


def structure(markdown):
    """The block tokens, and all text outside code."""
    tokens = MarkdownIt().parse(markdown)
    inline = [child for token in tokens for child in token.children or ()]
    markup = {child.type for child in inline} - {"text", "code_inline", "softbreak"}
    prose = "".join(child.content for child in inline if child.type == "text")
    return [token.type for token in tokens], markup, prose


def test_an_issue_holds_the_clause_the_script_and_the_environment():
    report = report_of("outer", "x = count((3, 4)); x[[0, 2], [1, 3]]")
    (finding,) = report.findings
    program = script(report, finding)
    text = issue(report, finding, program)
    assert text.partition("\n")[0].endswith(" [array.zip]")
    assert all(line in text for line in portable(clause("array.zip").text).splitlines())
    assert program.text in text
    assert "outer indexing" in text
    assert report.environment.python in text
    assert "http" not in text
    linked = issue(report, finding, program, "https://example.org/spec/")
    assert "(https://example.org/spec/spec/arrays.html#array.zip)" in linked


def test_no_text_of_a_report_escapes_its_quoting():
    report = report_of("hostile", "x = count((3,)); x[None]")
    (finding,) = report.findings

    def filled(text):
        case = replace(finding.shown.stored_case, spelling=text)
        example = replace(
            finding.shown,
            stored_case=case,
            expected=text,
            got=text,
            called_at=(text,),
            remarks=(text,),
        )
        diagnosis = replace(
            finding.diagnosis, minimal=example, needs=(text,), passes=(text,), resembles=text
        )
        used = replace(report.environment, version=text, chip=text, details={text: text})
        notes = {"known": DeviationNote(finding.clause, text, text)}
        forged = replace(report, backend=text, profile=text, environment=used, deviations=notes)
        return issue(forged, replace(finding, diagnosis=diagnosis, deviation="known"), None)

    blocks, markup, _ = structure(filled("harmless"))
    for text in (
        HOSTILE,
        "`",
        "a ````` b",
        "[x](javascript:1) *b* <img src=x>",
        "1. one",
        "@someone #12",
    ):
        own_blocks, own_markup, prose = structure(filled(text))
        assert (own_blocks, own_markup) == (blocks, markup)
        assert "@someone" not in prose
        assert "\x1b" not in filled(text)


def test_a_quoted_clause_has_no_markup_of_the_site():
    for rule in clauses().values():
        assert "{clause}" not in portable(rule.text)
        assert ".md" not in portable(rule.text + rule.reason)


def test_a_script_is_not_said_to_fail_if_the_failure_did_not_recur():
    report = report_of("outer", "x = count((3, 4)); x[[0, 2], [1, 3]]")
    (finding,) = report.findings
    lost = replace(finding, diagnosis=Diagnosis(finding.example, finding.clause, "unreproduced"))
    assert "This fails" in issue(report, finding, script(report, finding))
    assert "This fails" not in issue(report, lost, script(report, lost))
