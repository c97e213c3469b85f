"""An account for a person to read."""

import ast
from collections.abc import Iterator, Sequence

from indexspec.explaining.account import Account, Result, sharing
from indexspec.lines import Reading
from indexspec.lines.values import Call, Tensor, stored
from indexspec.model import notation
from indexspec.model.case import Case, Count, Jvp, cotangent_of
from indexspec.model.clauses import CHOICES, clause
from indexspec.model.contents import contents
from indexspec.model.outcome import Permitted
from indexspec.model.phrases import listed
from indexspec.report.wording import operand_texts, plain

_ORIGINS = {"new axis": "a new axis", "index arrays": "the index arrays", "mask": "the mask"}
_STATUSES = {"documented": "documented", "by-design": "by design"}
_UNDEFINED = "undefined: the specification requires nothing here"


def lines(account: Account) -> Iterator[str]:
    read = account.reading
    yield heading(read)
    rows = [*_where(account), *_outcome(account), *(("note", note) for note in read.notes)]
    yield from (f"  {label:<8} {plain(text, 1600)}" for label, text in rows)
    if len(read.calls) > 1 or read.rest:
        yield "\nIndexing, in the order done:"
        for number, call in enumerate(read.calls):
            shape = call.told.shape
            gives = "no result" if shape is None else account.shape_text(f"step {number}", shape)
            yield f"  {_written(call):<30} {gives}"
    if account.axes:
        yield from _axes(account)
    yield "\nClauses, in the order applied:"
    for clause_id in account.clauses:
        yield f"  {clause_id:<22} {clause(clause_id).title}"
        if choice := account.taken.get(clause_id):
            others = ", ".join(name for name in CHOICES[clause_id] if name != choice)
            yield f"  {'':<22} choice: {choice} (--choice {clause_id}=NAME takes {others})"
    if account.framework:
        yield from _departures(account, plain(account.framework))


def heading(read: Reading) -> str:
    return plain(read.line.replace("\n", " ; ") if read.line else notation.expression(read.case))


def refusal_text(answer: Permitted) -> str:
    return f"{answer.refusal.reason} ({answer.refusal.clause})" if answer.refusal else ""


def sharing_text(pairs: Sequence[tuple[str, str, bool]]) -> str:
    return "; ".join(
        f"{a} {'shares' if shares else 'does not share'} memory with {b}" for a, b, shares in pairs
    )


def undefined_text(case: Case, answer: Permitted) -> str:
    """The words for an undefined outcome, with the refused step if a program has one."""
    if case.vmaps or not (answer.calls and (last := answer.calls[-1][1]).refusal):
        return _UNDEFINED
    return f"undefined, since a step is refused: {refusal_text(last)}"


def _written(call: Call) -> str:
    return plain(ast.unparse(call.node), 80)


def _where(account: Account) -> Iterator[tuple[str, str]]:
    read = account.reading
    if read.line is None and not account.lengths:
        yield "where", plain("; ".join(operand_texts(read.case)))
        if read.case.x.dtype == "bool" and read.case.x.size <= 200:
            yield "x", notation.show(contents(read.case.x), 200)
    elif read.line is None:
        x = read.case.x
        x_text = f"x is {x.dtype} {account.shape_text('x', x.shape)}"
        yield "where", plain("; ".join([x_text, *operand_texts(read.case)[1:]]))
    else:
        named = [
            (name, value) for name, value in read.operands.items() if name not in account.lengths
        ]
        for number, (name, value) in enumerate(named):
            yield "" if number else "where", f"{name} {_operand(account, name, value)}"
    if account.lengths and not account.results:  # a refusal speaks in numbers
        yield (
            "",
            ", ".join(f"{name} = {length}" for name, length in account.lengths.items()) + " here",
        )


def _operand(account: Account, name: str, value: object) -> str:
    if not isinstance(value, Tensor):
        return f"= {_python(value)}"
    array = value.array
    description = f"is {array.dtype} {account.shape_text(f'operand {name}', array.shape)}"
    if array.layout != "contiguous":
        description += f", {array.layout}"
    if type(array.values) is Count and array.dtype != "bool":
        return (
            description if account.lengths else f"{description}, counting from {array.values.start}"
        )
    small = value.known and array.size <= 24
    return f"{description}: {notation.show(contents(stored(array)))}" if small else description


def _python(value: object, depth: int = 0) -> str:
    if isinstance(value, Tensor):
        return f"<{value.array.dtype} {value.shape}>"
    if isinstance(value, slice):
        return f"slice{_python((value.start, value.stop, value.step), depth)}"
    if not isinstance(value, list | tuple):
        return "..." if value is Ellipsis else str(value)
    items = [_python(item, depth + 1) for item in value[:8] if depth < 3]
    if len(items) < len(value):
        items.append("...")
    inner = ", ".join(items)
    if isinstance(value, list):
        return f"[{inner}]"
    return f"({inner},)" if len(value) == 1 else f"({inner})"


def _outcome(account: Account) -> Iterator[tuple[str, str]]:
    read, results = account.reading, account.results
    case, answer = read.held_case, read.told.answer
    if not results:
        refused = "refused", refusal_text(answer)
        yield refused if answer.refusal else ("result", undefined_text(case, answer))
        return
    yield from _transforms(case)
    large = not read.known or read.told.values is None
    if case.writes and (selected := read.told.selection) and not read.rest:
        yield "writes", f"a selection of shape {account.shape_text('selection', selected.shape)}"
    if len(results) == 1 and (case.is_one_call or read.line is not None):
        yield "shape", account.shape_text("result 0", results[0].shape)
        yield "dtype", results[0].dtype
        in_place = any(step.in_place for step in case.program.steps)
        changes = in_place and not (case.transforms or read.rest)
        label = f"{read.subject} after" if len(read.subject) < 3 else "after"
        if account.fixed or not account.lengths:
            yield label if changes else "values", _values(results[0], large)
    else:
        for number, result in enumerate(results):
            shape = account.shape_text(f"result {number}", result.shape)
            values = _values(result, large) if account.fixed or not account.lengths else ""
            yield (
                "x after" if result.name == "x" else result.name,
                f"{result.dtype} {shape} {values}",
            )
    if account.fixed:
        yield "in full", " and ".join(str(result.shape) for result in results)
    if any("?" in words for words in account.named.values()):
        yield "note", "? is a length that the names alone do not settle, as when a mask selects."
    if answer.first.candidates:
        yield "or", "a position that is written twice may keep any one of its values"
    yield from _memory(read)
    if answer.refusal:
        yield "or", f"it may be refused: {refusal_text(answer)}"


def _values(result: Result, large: bool) -> str:
    if result.values is None:
        return "not worked out at this size" if large else "not worked out"
    return notation.show(result.values, 200)


def _transforms(case: Case) -> Iterator[tuple[str, str]]:
    of = "x" if case.grad == "x" else "the value"
    for vmap in case.vmaps:
        yield "batch", f"{vmap.members} members, whose results are stacked along axis 0"
    if isinstance(case.derivative, Jvp):
        yield "gives", f"the result's derivative along 1, 2, ..., 7, 1, ... laid over {of}"
    elif case.grad:
        weights = "3" if cotangent_of(case) == "expanded" else "1, 2, ..., 7, 1, ..."
        yield "gives", f"the gradient for {of} of the sum of the result times {weights}"
    if case.combine in ("multiply", "min", "max", "mean") or not case.include_self:
        joined = (
            "sum" if case.combine == "accumulate" else case.combine.replace("multiply", "product")
        )
        with_or_without = "with" if case.include_self else "without"
        yield (
            "joins",
            f"the {joined} of the values sent to a position, {with_or_without} its own element",
        )


def _memory(read: Reading) -> Iterator[tuple[str, str]]:
    case, answer = read.held_case, read.told.answer
    if not case.is_one_call and read.line is None:
        if pairs := sharing(case, answer.sharing):
            yield "memory", f"{sharing_text(pairs)} (program.sharing)"
    elif not case.is_one_call and any(step.in_place for step in case.program.steps):
        copies = [call for call in read.calls if _is_copy(call)]
        if copies and read.main and any(copy.case.x is case.x for copy in copies):
            yield "memory", f"{_written(copies[0])} is a copy, so the write misses {read.subject}"
    elif answer.shares and not read.rest:
        clause_id, is_view = answer.shares
        yield "memory", f"{f'a view of {read.subject}' if is_view else 'a copy'} ({clause_id})"


def _is_copy(call: Call) -> bool:
    if call.told.answer.shares is None:
        return False
    _, is_view = call.told.answer.shares
    return not is_view


def _axes(account: Account) -> Iterator[str]:
    read = account.reading
    whose = _written(read.main) if read.rest and read.main else "the result"
    yield f"\nAxes of {'the selection' if read.held_case.writes else whose}:"
    lengths = account.named.get("selection") or [f"{length:,}" for length, _ in account.axes]
    for axis, (length, (_, origin)) in enumerate(zip(lengths, account.axes, strict=True)):
        named = _ORIGINS.get(origin, origin)
        if origin.startswith("axis"):
            named += f" of {read.subject}"
        yield f"  {axis}: length {length}, from {named}"


def _departures(account: Account, framework: str) -> Iterator[str]:
    if not account.departures:
        yield f"\nNo known deviation of {framework} covers this; `indexspec check` runs it."
        return
    yield f"\nKnown to differ in {framework}:"
    for departure in account.departures:
        yield f"  {departure.clause:<22} {plain(departure.summary)}"
        facts = [fact for fact in (departure.limits, _STATUSES.get(departure.status or "")) if fact]
        bracketed = f"({listed(facts, 'and')})" if facts else ""
        if remark := " ".join(filter(None, [bracketed, departure.upstream])):
            yield f"  {'':<22} {plain(remark)}"
