"""An account as JSON."""

import ast
from dataclasses import asdict
from math import prod

from indexspec.explaining.account import Account, Result, call_shape, outputs, refused_step, sharing
from indexspec.model.case import Case
from indexspec.model.contents import to_number, to_python
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.outcome import Permitted
from indexspec.reading import notation

JSON_ELEMENTS = 10_000


def as_json(account: Account) -> dict[str, object]:
    every = [account, *account.others] if account.others else []
    told = {
        **_reading_json(account),
        "readings": [{"libraries": each.libraries, **_reading_json(each)} for each in every],
        "deviations": [asdict(departure) for departure in account.departures],
        "framework": _theirs_json(account),
    }
    if account.is_ambiguous:
        unsettled: dict[str, object] = {
            "outcome": "ambiguous",
            "named_shape": None,
            "axes": [],
            "results": [],
        }
        told |= {**array_json(None), **unsettled, "outputs": {}, "sharing": []}
    return told


def _theirs_json(account: Account) -> dict[str, object] | None:
    if (theirs := account.theirs) is None:
        return None
    return {
        "name": account.framework,
        "outcome": "result" if theirs.results else "refused" if theirs.refusal else "unknown",
        **(_result_json(theirs.results[0]) if theirs.results else array_json(None)),
        "reason": theirs.refusal or theirs.doubt or None,
    }


def _reading_json(account: Account) -> dict[str, object]:
    read, results = account.reading, account.results
    itemised = results if read.rest or len(results) > 1 else []
    return {
        "case": notation.text(read.case),
        **outcome_json(read.held_case, read.told.answer, bool(results)),
        **(_result_json(results[0]) if results else array_json(None)),
        "axes": [{"length": length, "origin": origin} for length, origin in account.axes],
        "clauses": list(account.clauses),
        "choices": account.taken,
        **program_json(read.held_case, read.told.answer),
        "results": [{"name": result.name, **_result_json(result)} for result in itemised],
        "indexing": [
            {"text": ast.unparse(call.node), "shape": call_shape(call)} for call in read.calls
        ],
        "named_shape": account.named.get("result 0"),
        "lengths": dict(account.lengths),
        "notes": read.notes,
        "worked_out": read.worked_out,
    }


def program_json(case: Case, answer: Permitted) -> dict[str, object]:
    if case.is_one_call:
        return {"outputs": {}, "sharing": []}
    return {
        "outputs": {output.name: _result_json(output) for output in outputs(case, answer)},
        "sharing": sharing(case, answer.sharing),
    }


def _result_json(result: Result) -> dict[str, object]:
    return {**array_json(result.values), "shape": list(result.shape), "dtype": result.dtype}


def array_json(values: Values | None) -> dict[str, object]:
    """Shape, dtype and values (null if many). NaNs, infinities and complex numbers are strings."""
    if values is None:
        return {"shape": None, "dtype": None, "values": None}
    small = prod(n or 1 for n in values.shape) <= JSON_ELEMENTS and values.dtype != object
    listed = _numbers(to_python(values)) if small else None
    return {"shape": list(values.shape), "dtype": dtype_name(values.dtype), "values": listed}


def outcome_json(case: Case, answer: Permitted, has_result: bool) -> dict[str, object]:
    """The outcome and its refusal. A refusal beside a result is permitted, and not required."""
    if (refusal := answer.refusal) is None:
        return {"outcome": "result" if has_result else "undefined", "refusal": None}
    details: dict[str, object] = {
        "clause": refusal.clause,
        "reason": refusal.reason,
        "required": not has_result,
    }
    details["step"] = refused_step(case, answer)
    return {"outcome": "result" if has_result else "refused", "refusal": details}


def _numbers(nested: object) -> object:
    if isinstance(nested, list):
        return list(map(_numbers, nested))
    return to_number(nested) if isinstance(nested, float | complex) else nested
