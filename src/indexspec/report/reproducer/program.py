"""A Python reproducer: the adapter's own calls, with the checks that the finding's clause needs."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from msgspec.structs import replace

from indexspec.adapters.adapter import Adapter
from indexspec.adapters.batching import BatchingAdapter
from indexspec.adapters.listing import Listing
from indexspec.adapters.observing import eager_cases
from indexspec.model.case import Array, Case, Given, Ref
from indexspec.model.clauses import clause
from indexspec.model.code import Code, source, subscript
from indexspec.model.contents import contents, slab
from indexspec.model.dtypes import Values, dtype_name
from indexspec.model.layout import view_of
from indexspec.model.outcome import Permitted
from indexspec.model.programs import finals, judged_refs, targets
from indexspec.reference.cases import typed
from indexspec.report.reproducer.expectation import Unscriptable as Unscriptable
from indexspec.report.reproducer.expectation import comparison, literal, same
from indexspec.report.schema import Finding

_LINES = 20
_HANG_SECONDS = 30
_STANDARD = ("base64", "contextlib", "faulthandler", "hashlib", "warnings", "zlib")
_SAME = "np.testing.assert_array_equal({}, {}, strict=True)"


def program(adapter: Adapter, finding: Finding, answer: Permitted) -> str:
    example = finding.shown
    if finding.clause == "device.bulk":
        raise Unscriptable
    if example.together and isinstance(adapter, BatchingAdapter):
        listing = adapter.listing_together(list(map(typed, example.before)), typed(example.case))
    else:
        listing = adapter.listing(_spelled(adapter, example.case)[0])
    if finding.clause in ("mode.result", "mode.strides"):
        body = list(_like_eager(listing, finding.clause))
    elif example.case.beside_eager:
        eager = [adapter.eager_listing(case) for case in eager_cases(listing.case)]
        body = _beside_eager(eager, listing, _checked(listing, finding.clause, answer))
    else:
        body = _checked(listing, finding.clause, answer)
    if example.case.runs > 1:
        body = [f"for attempt in range({example.case.runs}):", *_indented(body)]
    if example.before and not example.together:
        body = [*_earlier_calls(adapter, example.before), "", *body]
    if finding.verdict == "timeout":
        body.insert(0, f"faulthandler.dump_traceback_later({_HANG_SECONDS}, exit=True)")
    if finding.clause == "device.fallback":
        body.insert(0, 'warnings.filterwarnings("error", message=".*CPU")')
    used = [n for n in (*_STANDARD, "ml_dtypes") if re.search(rf"\b{n}\.", "\n".join(body))]
    imports = [*(f"import {name}" for name in used), "import numpy as np", *adapter.preamble]
    rule = clause(finding.clause)
    lines = [f"# {rule.id}: {rule.title}", *imports, "", *body]
    if len(lines) > _LINES:
        lines = [line for line in lines if line.strip()]
    return "".join(f"{line}\n" for line in lines[len(lines) > _LINES :])


def _spelled(adapter: Adapter, case: Case) -> list[Case]:
    case = typed(case)
    if case.spelling:
        return [case]
    return [replace(case, spelling=name) for name in adapter.spellings(case)] or [case]


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def _earlier_calls(adapter: Adapter, before: Sequence[Case]) -> Iterator[str]:
    yield "with contextlib.suppress(Exception):  # the failure depends on what ran before it"
    for number, case in enumerate(c for earlier in before for c in _spelled(adapter, earlier)):
        if number:
            yield "with contextlib.suppress(Exception):"
        listing = adapter.listing(case)
        yield from _indented([*listing.operands, *listing.statements])


def _like_eager(listing: Listing, clause_id: str) -> Iterator[str]:
    case, adapter = listing.case, listing.adapter
    name = "result" if case.derivative else "got[0]" if case.program.outputs[1:] else "got"
    seen = listing.on_host(name, case.x.dtype, copied=True)
    if clause_id == "mode.strides":
        seen = f"[s for s, n in zip({adapter.strides(Code(name))}, {name}.shape) if n > 1]"
    yield "eager = []"
    for member in map(adapter.eager_listing, eager_cases(case)):
        yield from (*member.operands, *member.statements)
        yield f"eager.append({seen.replace('result', 'got')})"
    yield from ("", *listing.operands, *listing.statements, "")
    batch = tuple(vmap.members for vmap in reversed(case.vmaps))
    expected = f"np.reshape(eager, (*{batch}, *eager[0].shape))" if batch else "eager[0]"
    yield _SAME.format(seen, expected)


def _beside_eager(members: list[Listing], listing: Listing, checked: list[str]) -> list[str]:
    """The two may come to agree either way. A refused read leaves its operands fit to use again."""
    eager, *others = members
    more = [line for member in others for line in (*member.operands, *member.statements)]
    reused = eager.operands == listing.operands and not listing.case.writes
    return [
        *eager.operands,
        "try:",
        *_indented(
            [*eager.statements, *more, 'raise SystemExit(print("eager mode takes it too"))']
        ),
        "except Exception as error:",
        '    print("eager mode on the CPU refuses it:", error)',
        "",
        *(checked[len(listing.operands) :] if reused else checked),
    ]


def _checked(listing: Listing, clause_id: str, answer: Permitted) -> list[str]:
    case = listing.case
    if clause_id == "transfer.round-trip":
        return [*listing.operands, *_transferred(listing)]
    if clause_id == "grad.result":
        listing = dataclasses.replace(listing, statements=[*listing.statements, "got = result"])
        answer = dataclasses.replace(answer, outputs=answer.outputs[1:])
    if answer.first.clause == "program.order":
        return [*listing.operands, *_program_checked(listing, clause_id, answer)]
    dtype = dtype_name(answer.results[0].dtype) if answer.results else case.x.dtype
    before, after = _side_effects(listing, clause_id, answer)
    *steps, last = listing.statements
    if after and (clause_id.startswith("view.") or clause_id == "device.result"):
        return [*listing.operands, *before, *listing.statements, "", *after]
    if last == "got = x":
        call = [*steps, f"got = {listing.on_host('x', dtype)}"]
    else:
        call = [*listing.statements, f"got = {listing.on_host('got', dtype)}"]
    if len(case.program.outputs) > 1:  # which is to be refused
        call = [*listing.statements, f"got = [{listing.on_host('each', dtype)} for each in got]"]
    if not answer.results:
        call = [
            "try:",
            *_indented(call),
            "except Exception as error:",
            '    print("refused, as it should be:", error)',
            "else:",
            '    raise AssertionError(f"this should be refused, but gave {got!r}")',
        ]
    elif answer.refusal is not None:
        call = _may_refuse(call)
    result = comparison(case, answer) if answer.results else []
    checks = [*after, *result]
    return [*listing.operands, *before, *call, *([""] if checks else []), *checks]


def _program_checked(listing: Listing, clause_id: str, answer: Permitted) -> Iterator[str]:
    case, adapter = listing.case, listing.adapter
    count = len(case.program.outputs)
    outputs = [f"got[{place}]" for place in range(count)] if count > 1 else ["got"]
    inputs = dict(zip(_named_refs(case), listing.named, strict=False))
    names = [*outputs, *(inputs[ref] for ref in finals(case.program)[count:])]
    if clause_id in ("result.operands", "write.functional", "write.untouched"):
        before, after = _side_effects(listing, clause_id, answer)
        yield from (*before, *listing.statements, "", *after)
        return
    if answer.refusal is None:
        yield from (*listing.statements, "")
    else:
        yield from _may_refuse(listing.statements)
    if clause_id == "device.result":
        for name in outputs:
            yield f'assert {name}.device == x.device, f"a result is on {{{name}.device}}"'
        return
    if clause_id == "program.sharing":
        for a, b, shares in (pair for pair in answer.sharing if pair[0] < count):
            if (test := adapter.sharing_test(Code(names[a]), Code(names[b]))) is None:
                raise Unscriptable
            complaint = f"{names[a]} and {names[b]} should {'' if shares else 'not '}share memory"
            yield f"assert {test if shares else f'not ({test})'}, {source(complaint)}"
        return
    written = [] if adapter.immutable else [inputs[ref] for ref in judged_refs(case)[count:]]
    for name, output in zip([*outputs, *written], answer.outputs, strict=False):
        values = output.results[0]
        got = listing.on_host(name, dtype_name(values.dtype))
        yield from same(f'{got}.astype("int64")' if output.any_dtype else got, values)


def _named_refs(case: Case) -> list[Ref]:
    """The inputs that `Listing.named` holds."""
    inputs = enumerate(case.program.inputs)
    return [Given(n) for n, given in inputs if isinstance(given, Array) and given.place != "python"]


def _may_refuse(call: Sequence[str]) -> list[str]:
    return ["try:", *_indented(call), "except Exception:", "    raise SystemExit  # it may refuse"]


def _transferred(listing: Listing) -> Iterator[str]:
    for name, array in listing.named.items():
        back = listing.on_host(name, array.dtype)
        if array.size <= 64:
            yield f"back, sent = {back}, {literal(contents(array))}"
        else:
            yield f"back, sent = {back}, np.broadcast_to({slab(array, Code('np'))}, {array.shape})"
        yield "assert (back.dtype, back.shape) == (sent.dtype, sent.shape), back"
        yield "assert back.tobytes() == sent.tobytes(), back"


def _side_effects(
    listing: Listing, clause_id: str, answer: Permitted
) -> tuple[list[str], list[str]]:
    """The lines that go before the call and after it."""
    case, named = listing.case, listing.named
    x_now, x_copy = (listing.on_host("x", case.x.dtype, copied) for copied in (False, True))
    match clause_id:
        case "result.operands" | "write.functional":
            in_place = clause_id == "result.operands" and not listing.adapter.immutable
            written = targets(case.program) if in_place and not case.transforms else []
            pairs = zip(_named_refs(case), named.items(), strict=False)
            kept = [(name, array.dtype) for ref, (name, array) in pairs if ref not in written]
            kept = kept[:1] if clause_id == "write.functional" else kept
            return (
                [f"{n}_before = {listing.on_host(n, dtype, copied=True)}" for n, dtype in kept],
                [_SAME.format(listing.on_host(n, dtype), f"{n}_before") for n, dtype in kept],
            )
        case "write.untouched" if any(line.startswith("base = ") for line in listing.operands):
            inside = subscript(view_of(case.x.shape, case.x.layout).key)
            base = listing.on_host("base", case.x.dtype, copied=True)
            return [f"before = {base}"], [
                f"after = {base}",
                f"after[{inside}] = before[{inside}]  # compare only what is outside the view",
                _SAME.format("after", "before"),
            ]
        case "bounds.refused-write" if not answer.results:
            pair = [x_now, "before"]
            if answer.touched is not None and answer.touched.size:
                pair = [f"np.delete({side}, {literal(np.unique(answer.touched))})" for side in pair]
            return [f"before = {x_copy}"], [_SAME.format(*pair)]
        case "device.result":
            return [], ['assert got.device == x.device, f"the result is on {got.device}"']
        case _ if clause_id.startswith("view.") and answer.shares:
            return [], _sharing(listing, answer.shares[1])
    return [], []


def _sharing(listing: Listing, is_view: bool) -> list[str]:
    x = listing.case.x
    complaint = "a view of x" if is_view else "a copy, not a view of x"
    verdict = f'assert {"" if is_view else "not "}shared, "the result should be {complaint}"'
    got, origin = listing.on_host("got", x.dtype), listing.on_host("x", x.dtype)
    if view_of(x.shape, x.layout).broadcast is not None:  # x cannot be written
        return [f"shared = np.shares_memory({got}, {origin})", verdict]
    other = Code(f"np.array({origin} == 0, before.dtype)")
    uploaded = listing.adapter.upload_operand(cast(Values, other), x, "x", listing.case)
    return [
        f"before = {listing.on_host('got', x.dtype, copied=True)}",
        f"x[...] = {uploaded}",
        f"shared = {got}.tobytes() != before.tobytes()",
        verdict,
    ]
