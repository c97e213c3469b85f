"""The issue for compiled code that differs from eager mode, and that no case can say."""

from indexspec.model.clauses import clause
from indexspec.report.issue_text import OWN_VALUES, Draft, Script
from indexspec.report.markdown import block, code
from indexspec.report.schema import WriteUp
from indexspec.report.trackers import Part, tracker_of

_SYMPTOMS = {
    "mode.agreement": "takes a call that eager mode refuses",
    "program.sharing": "gives a result that shares memory, where eager mode's does not",
}


def script(write_up: WriteUp) -> Script | None:
    return Script(write_up.text, "python", ".py") if write_up.language == "python" else None


def draft(write_up: WriteUp) -> Draft:
    tracker = tracker_of(write_up.backend)
    compiler = "`jax.jit`" if write_up.backend.startswith("jax") else "`torch.compile`"
    symptom = _SYMPTOMS.get(write_up.clause, "gives another result than eager mode")
    outcome = [f"Eager mode: {code(write_up.eager)}", f"Compiled: {code(write_up.compiled)}"]
    stage = f"The first backend that shows it is {code(write_up.stage)}."
    lead = "This fails:" if script(write_up) else "This part of the traced function shows it:"
    parts: dict[Part, list[str]] = {
        "summary": [f"{compiler} {symptom}, with no error."],
        "script": [lead, block(write_up.text, write_up.language)],
        "outcome": outcome if write_up.eager else [],
        "evidence": [f"Compiled code must do as eager mode does: {clause(write_up.clause).title}."],
        "diagnosis": [stage] if write_up.stage else [],
        "environment": [f"{code(write_up.backend)}, version {code(write_up.version)}"],
        "origin": [f"`indexspec watch` found it at {code(write_up.called_at)}."],
    }
    if write_up.is_private:
        parts["origin"].append(f"{OWN_VALUES} inputs.")
    elif script(write_up) and not write_up.eager:
        parts["origin"].append("The script has neutral values, and is not known to fail with them.")
    title = f"{tracker.prefix}{compiler} {symptom} [{write_up.clause}]"
    return Draft(title, tracker, parts, private=write_up.is_private)
