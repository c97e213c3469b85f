"""An account for a person to read."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence

from indexspec.explaining.account import (
    Account,
    Result,
    call_shape,
    refused_step,
    selection,
    sharing,
)
from indexspec.model.batches import whole
from indexspec.model.case import SOURCE, Case, Count, Given, Jvp, cotangent_of
from indexspec.model.clauses import CHOICES, clause
from indexspec.model.contents import contents
from indexspec.model.outcome import Permitted
from indexspec.model.phrases import listed
from indexspec.model.programs import judged_refs
from indexspec.reading import notation, program
from indexspec.reading.lines import Reading
from indexspec.reading.values import Call, Tensor
from indexspec.report.wording import plain

_ORIGINS = {"new axis": "a new axis", "index arrays": "the index arrays", "mask": "the mask"}
_STATUSES = {"documented": "documented", "by-design": "by design"}
_UNDEFINED = "undefined: the specification requires nothing here"


def lines(account: Account) -> Iterator[str]:
    read = account.reading
    yield heading(read)
    yield from _table(_where(account))
    if account.is_ambiguous:
        yield "\nLibraries read this line differently. --profile picks one."
        for each in (account, *account.others):
            yield f"\nAs {_readers(each)} it:"
            yield from _table(_outcome(each))
        return
    yield from _table(_outcome(account))
    for other in account.others:
        dtypes = listed([result.dtype for result in other.results], "and")
        yield from _table([("or", f"{dtypes}, as {_readers(other)} it")])
    yield from _table([*_theirs(account), *(("note", note) for note in read.notes)])
    if len(read.calls) > 1 or (read.calls and not _gives_result(read)):
        yield "\nIndexing, in the order done:"
        for number, call in enumerate(read.calls):
            shape = call_shape(call)
            lack = "no result" if call.told else "not worked out"
            gives = lack if shape is None else account.shape_text(f"step {number}", shape)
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


def _table(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"  {label:<8} {plain(text, 1600)}" for label, text in rows)


def _readers(account: Account) -> str:
    names = [name.replace("numpy", "NumPy") for name in account.libraries]
    return f"{listed(names, 'and')} {'read' if names[1:] else 'reads'}"


def _theirs(account: Account) -> Iterator[tuple[str, str]]:
    if (theirs := account.theirs) is None:
        return
    label = f"in {account.framework}"
    if theirs.refusal:
        yield label, f"it raises. {theirs.refusal}"
    elif theirs.doubt:
        yield label, f"it may not be so: {theirs.doubt}. `indexspec check` runs it."
    for result in theirs.results:
        if account.lengths and not account.fixed:
            where = ", ".join(f"{name} = {length}" for name, length in account.lengths.items())
            yield label, f"{result.dtype} {result.shape}, where {where}"
        else:
            yield label, f"{result.dtype} {result.shape} {_values(result)}"


def heading(read: Reading) -> str:
    return plain(read.line.replace("\n", " ; "))


def refusal_text(answer: Permitted) -> str:
    return f"{answer.refusal.reason} ({answer.refusal.clause})" if answer.refusal else ""


def sharing_text(pairs: Sequence[tuple[str, str, bool]]) -> str:
    return "; ".join(
        f"{a} {'shares' if shares else 'does not share'} memory with {b}" for a, b, shares in pairs
    )


def no_result_text(case: Case, answer: Permitted, step_text: Callable[[int], str]) -> str:
    """Why a case is refused or undefined, with the step that is to blame if it has several."""
    number = refused_step(case, answer)
    step = "" if number is None else f"step {number + 1}, {step_text(number)}"
    if answer.refusal:
        return ": ".join(filter(None, [step, refusal_text(answer)]))
    if not step or case.vmaps:
        return _UNDEFINED
    return f"undefined, since {step}, is refused but not used: {refusal_text(answer.calls[-1][1])}"


def _gives_result(read: Reading) -> bool:
    """Whether the main call's result is the line's."""
    return read.main is not None and list(read.script.results) in ([], [read.main.result])


def _written(call: Call) -> str:
    return plain(ast.unparse(call.node), 80)


def _where(account: Account) -> Iterator[tuple[str, str]]:
    read = account.reading
    named = [(name, value) for name, value in read.operands.items() if name not in account.lengths]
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
    array = whole(value.array, account.reading.held_case)
    shape = (
        str(array.shape)
        if value.array.batch
        else account.shape_text(f"operand {name}", array.shape)
    )
    description = f"is {array.dtype} {shape}"
    if value.view:
        return f"{description}, a view of {program.root(value, ()).name}"
    if array.layout != "contiguous":
        description += f", {array.layout}"
    if type(array.values) is Count and array.dtype != "bool":
        return (
            description if account.lengths else f"{description}, counting from {array.values.start}"
        )
    small = value.known and array.size <= (200 if array.dtype == "bool" else 24)
    return f"{description}: {notation.show(contents(array))}" if small else description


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
        reason = no_result_text(case, answer, lambda number: _written(read.lowered.steps[number]))
        yield "refused" if answer.refusal else "result", reason
        return
    yield from _transforms(read)
    selected = selection(read)
    if selected and read.main and read.main.step.value is not None and _gives_result(read):
        yield "writes", f"a selection of shape {account.shape_text('selection', selected.shape)}"
    has_values = account.fixed or not account.lengths
    # An input among the outputs is shown as it is afterwards.
    refs = [] if read.rest or case.transforms else judged_refs(case)
    after = {read.name(ref) for ref in refs if isinstance(ref, Given)}
    if len(results) == 1:
        name = results[0].name
        yield "shape", account.shape_text("result 0", results[0].shape)
        yield "dtype", results[0].dtype
        label = f"{name} after" if len(name) < 3 else "after"
        if has_values:
            yield label if after else "values", _values(results[0])
    else:
        for number, result in enumerate(results):
            shape = account.shape_text(f"result {number}", result.shape)
            label = f"{result.name} after" if result.name in after else result.name
            yield label, f"{result.dtype} {shape} {_values(result) if has_values else ''}"
    if account.fixed:
        yield "in full", " and ".join(str(result.shape) for result in results)
    if any("?" in words for words in account.named.values()):
        yield "note", "? is a length that no rule gives in the names, as when a mask selects."
    if answer.first.candidates:
        yield "or", "a position that is written twice may keep any one of its values"
    yield from _memory(read)
    if answer.refusal:
        yield "or", f"it may be refused: {refusal_text(answer)}"


def _values(result: Result) -> str:
    return "not worked out" if result.values is None else notation.show(result.values, 200)


def _transforms(read: Reading) -> Iterator[tuple[str, str]]:
    case = read.held_case
    of = read.name(Given(case.derivative.wrt)) if case.derivative else ""
    for vmap in case.vmaps:
        yield "batch", f"{vmap.members} members, whose results are stacked along axis 0"
    if isinstance(case.derivative, Jvp):
        yield "gives", f"the result's derivative along 1, 2, ..., 7, 1, ... laid over {of}"
    elif case.derivative:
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
    if read.main and read.main.step.in_place:
        chain = program.sources(read.main.source)
        for call in [call for call in chain if _is_copy(call)][:1]:
            target = chain[-1].source.name or "the array"
            yield "memory", f"{_written(call)} is a copy, so the write misses {target}"
    if read.rest or read.unrun:
        return
    if answer.shares and len(answer.outputs) < 2 and SOURCE not in case.program.outputs:
        clause_id, is_view = answer.shares
        yield "memory", f"{f'a view of {read.name(SOURCE)}' if is_view else 'a copy'} ({clause_id})"
    elif pairs := sharing(case, answer.sharing, read.name):
        yield "memory", f"{sharing_text(pairs)} (program.sharing)"


def _is_copy(call: Call) -> bool:
    if call.told is None or call.told.answer.shares is None:
        return False
    _, is_view = call.told.answer.shares
    return not is_view


def _axes(account: Account) -> Iterator[str]:
    read = account.reading
    assert read.main is not None
    whose = "the result" if _gives_result(read) else _written(read.main)
    if read.main.step.value is not None:
        whose = "the selection" if _gives_result(read) else f"the selection of {whose}"
    yield f"\nAxes of {whose}:"
    lengths = account.named.get("selection") or [f"{length:,}" for length, _ in account.axes]
    for axis, (length, (_, origin)) in enumerate(zip(lengths, account.axes, strict=True)):
        named = _ORIGINS.get(origin, origin)
        if origin.startswith("axis"):
            which, comma, how = origin.partition(",")
            named = f"{which} of {read.main.source.name or 'the array'}{comma}{how}"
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
