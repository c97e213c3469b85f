"""A finding as an issue for the framework's tracker, whose readers owe this project nothing."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from indexspec.model.clauses import clause
from indexspec.model.phrases import listed
from indexspec.reading import notation
from indexspec.report import their_terms
from indexspec.report.citation import WEB_ADDRESS, citation, portable
from indexspec.report.markdown import block, code, prose, quotation
from indexspec.report.schema import DeviationNote, Finding, Report
from indexspec.report.terminal import rerun_command
from indexspec.report.trackers import Part, Tracker, tracker_of
from indexspec.report.wording import diagnosis_rows, plain

# How an example's remark starts if its operands are the user's data.
OWN_VALUES = "The case holds the program's own values"

_RERUN_LIMIT = 2000
_TITLE_LENGTH = 160  # past which a detail is left out; nothing is ever cut short
_LINK_LENGTH = 8000  # GitHub refuses a longer address
_DULL = re.compile(r"spell|^rank ")  # needs that a title does without
_PASTE = "(Paste this part from the issue's text: it is too long for a link.)"
_LABELS = {"needs": "It needs", "passes with": "It passes with", "also": "It also shows in"}
_LABELS |= {"same as": "The result is that of"}


@dataclass(frozen=True)
class Script:
    text: str
    language: str  # as Markdown names it
    suffix: str


@dataclass(frozen=True)
class Gathered:
    """What was run for the issue, beyond what its report holds."""

    # By who made the same call: whether it gave what is expected, and what it gave.
    comparisons: Mapping[str, tuple[bool, str]] = field(default_factory=dict)
    traceback: str | None = None
    environment: str | None = None  # in the form that the tracker asks for


@dataclass(frozen=True)
class Draft:
    title: str
    tracker: Tracker
    parts: Mapping[Part, Sequence[str]]
    dissuasion: str | None = None  # why it should not be filed
    private: bool = False  # its text may hold the user's data

    @property
    def text(self) -> str:
        return f"# {self.title}\n\n{self._body(self.parts)}\n"

    def _sections(self, parts: Mapping[Part, Sequence[str]]) -> list[str]:
        return [
            "\n\n".join(text for name in section.parts for text in parts[name])
            for section in self.tracker.sections
        ]

    def _body(self, parts: Mapping[Part, Sequence[str]]) -> str:
        if self.dissuasion:
            shown = (*parts["script"], *parts["outcome"], *parts["environment"])
            return "\n\n".join([self.dissuasion, *shown])
        pairs = zip(self.tracker.sections, self._sections(parts), strict=True)
        return "\n\n".join(f"{section.heading}\n\n{text}" for section, text in pairs if text)

    @property
    def link(self) -> str | None:
        """Opens the tracker's form, filled in. The longest parts are left out until it fits."""
        if self.dissuasion or not self.tracker.repository:
            return None
        form = f"https://github.com/{self.tracker.repository}/issues/new"
        if self.private:  # opening a link sends all that is in it, and even a title can hold values
            return f"{form}?template={self.tracker.template}" if self.tracker.template else form
        parts, ids = dict(self.parts), [section.field for section in self.tracker.sections]
        for longest in sorted(parts, key=lambda name: -sum(map(len, parts[name]))):
            fields = dict(zip(map(str, ids), self._sections(parts), strict=True))
            query = {"template": self.tracker.template, "title": self.title}
            query |= fields if all(ids) else {"body": self._body(parts)}
            words = urlencode({name: text for name, text in query.items() if text}, quote_via=quote)
            link = f"{form}?{words}"
            if len(link) <= _LINK_LENGTH:
                break
            parts[longest] = [_PASTE]
        return link


def title(report: Report, finding: Finding) -> str:
    case = finding.shown.case
    head = f"{tracker_of(report.backend).prefix}{_headline(report, finding)}"
    details = []
    if case.operation.brackets and "[]" in (case.spelling or "[]") and not case.transforms:
        details.append(f" for {code(notation.expression(case), _RERUN_LIMIT)}")
    told = finding.diagnosis and not tracker_of(report.backend).mirrored
    needs = finding.diagnosis.needs if finding.diagnosis and told else ()
    if needs := tuple(need for need in needs if need == prose(need) and not _DULL.search(need)):
        details.append(f" with {listed(needs[:2], 'and')}")
    for detail in details:
        if len(head + detail) <= _TITLE_LENGTH:
            head += detail
    return f"{head} [{finding.clause}]"


def _headline(report: Report, finding: Finding) -> str:
    case = finding.shown.case
    called = " with ".join(map(code, their_terms.functions(report, case)[:3]))
    return f"{called} {their_terms.circumstances(report, case)} {their_terms.symptom(finding)}"


def draft(
    report: Report,
    finding: Finding,
    script: Script | None,
    base_url: str | None = None,
    gathered: Gathered | None = None,
) -> Draft:
    gathered, tracker = gathered or Gathered(), tracker_of(report.backend)
    note = report.deviations.get(finding.deviation or "")
    parts: dict[Part, list[str]] = {
        "summary": [_summary(report, finding, note)],
        "script": list(_reproducer(report, finding, script)),
        "outcome": list(_outcome(finding, gathered)),
        "evidence": list(_evidence(report, finding, gathered, base_url)),
        "diagnosis": list(filter(None, ["\n".join(_diagnosis(finding))])),
        "environment": list(_environment(report, tracker, gathered)),
        "origin": list(_origin(finding)),
    }
    if tracker.mirrored and script:
        parts["outcome"], parts["diagnosis"] = list(_outcome_of_test(finding)), []
    private = holds_user_values(finding)
    return Draft(title(report, finding), tracker, parts, dissuasion(report, finding), private)


def holds_user_values(finding: Finding) -> bool:
    examples = [finding.example, finding.shown, *(group.example for group in finding.groups)]
    return any(remark.startswith(OWN_VALUES) for each in examples for remark in each.remarks)


def issue(
    report: Report, finding: Finding, script: Script | None, base_url: str | None = None
) -> str:
    return draft(report, finding, script, base_url).text


def dissuasion(report: Report, finding: Finding) -> str | None:
    """Why not to file a finding that is reported, documented or declined; None for any other."""
    note = report.deviations.get(finding.deviation or "")
    if note is None or note.status == "unreported" or not (note.upstream or note.status):
        return None
    where = ""
    if link := note.upstream:
        where = f": <{link}>" if WEB_ADDRESS.fullmatch(link) else f": {code(link)}"
    said = {
        "documented": f"**This is not a bug to report.** The framework documents it{where}",
        "by-design": f"**This is not a bug to report.** Its maintainers mean it, or have declined "
        f"to change it{where}",
    }.get(note.status or "", f"**This is already reported**, so add to it and open no other{where}")
    return f"{said}\n\nThis is a known deviation: {prose(note.summary)}"


def _summary(report: Report, finding: Finding, note: DeviationNote | None) -> str:
    version = prose(f"version {report.environment.version}", 100)
    known = f" {prose(note.summary)}" if note else ""
    return f"{_headline(report, finding)}, in {version}.{known}"


def _reproducer(report: Report, finding: Finding, script: Script | None) -> Iterator[str]:
    if script:
        if finding.diagnosis and finding.diagnosis.state == "unreproduced":
            yield "This is the call that failed. It passed when it was run again alone."
        else:
            yield "This fails while the behaviour is there, and passes once it is gone."
        yield block(script.text, script.language)
        return
    yield "There is no standalone script for this. The call is:"
    yield block(plain(notation.text(finding.shown.case), _RERUN_LIMIT))
    if len(command := rerun_command(report, finding)) <= _RERUN_LIMIT:
        yield "It runs with indexspec installed:"
        yield block(command.replace("\n", " "), "sh")


def _outcome(finding: Finding, gathered: Gathered) -> Iterator[str]:
    expected, got = (plain(text, 1500) for text in (finding.shown.expected, finding.shown.got))
    yield block(f"expected: {expected}\ngot:      {got}")
    if gathered.traceback:
        yield block(gathered.traceback, "pytb")


def _outcome_of_test(finding: Finding) -> Iterator[str]:
    """The report's shapes and positions would mislead, so the script is left to show its own."""
    if finding.verdict in ("refused", "crash", "timeout") or finding.clause == "device.bulk":
        yield block(f"got: {plain(finding.shown.got, 1500)}")
    else:
        yield "The test that fails prints what it got beside what it expected."


def _evidence(
    report: Report, finding: Finding, gathered: Gathered, base_url: str | None
) -> Iterator[str]:
    """The evidence, most persuasive first: their manual, their other modes, NumPy, our clause."""
    points = []
    if promise := their_terms.promise(report, finding):
        points.append(f"**Documentation.** {promise}")
    for who, (agrees, got) in gathered.comparisons.items():
        said = "does as expected" if agrees else "does not do as expected either"
        points.append(f"**{who}** {said}: {code(got, 300)}")
    rule = clause(finding.clause)
    points.append(f"**The rule**, from {citation(rule.id, base_url)}:")
    yield "\n".join(f"- {point}" for point in points)
    yield quotation(portable(rule.text))
    if tracker_of(report.backend).mirrored:
        yield "The rule counts from 0, and its first axis is Julia's last."
    if choice := report.choices_of(finding.shown.case.spelling).get(rule.id):
        offered = ", ".join(f"`{name}`" for name in rule.choices)
        yield f"The rule offers {offered}. This library is taken to have chosen `{choice}`."


def _diagnosis(finding: Finding) -> Iterator[str]:
    for label, text in diagnosis_rows(finding):
        said = _LABELS.get(label, label.capitalize())
        yield f"- **{said}:** {'; '.join(map(prose, text.split('; ')))}"
    yield from (f"- **Called at:** {code(place)}" for place in finding.shown.called_at)
    yield from (f"- {prose(remark)}" for remark in finding.shown.remarks)


def _origin(finding: Finding) -> Iterator[str]:
    text = "This was found with indexspec, a conformance suite for indexing"
    text += ", which shrank the case." if finding.diagnosis else "."
    if finding.count > 1:
        text += f" {finding.count:,} of its cases fail alike."
    if finding.known:
        text += " This is a known deviation there, with no report of it linked."
    yield text


def _environment(report: Report, tracker: Tracker, gathered: Gathered) -> Iterator[str]:
    used = report.environment
    variables = [f"{name}={value}" for name, value in used.variables.items()]
    if gathered.environment:
        further = [line for line in variables if line not in gathered.environment]
        yield block("\n".join([gathered.environment, *map(plain, further)]))
        return
    rosetta = ", under Rosetta" if used.rosetta else ""
    lines = [
        f"{report.backend} {used.version} on {used.device}",
        *(f"{name}: {value}" for name, value in used.details.items() if name != "numpy"),
        f"python: {used.python}, numpy {used.numpy}",
        f"system: {used.os} {used.os_version}, {used.machine}{rosetta}, {used.chip}",
        *variables,
    ]
    yield block("\n".join(map(plain, lines)))
    if tracker.environment:
        command = code(f'python -c "{tracker.environment}"')
        yield f"<!-- The template asks for the output of {command} on the machine that failed. -->"
