"""Lowering a line to a case of the notation, with what else the line does kept beside it."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from indexspec.lines import given as givens
from indexspec.lines import source, table
from indexspec.lines.explanation import Explanation, explain
from indexspec.lines.given import Given
from indexspec.lines.values import Call, Dialect, Stopped, Tensor, Work, standing_in, stored
from indexspec.lines.walk import Unread, Walk, dialect_of, is_brackets, module_of, path
from indexspec.model import limits, notation
from indexspec.model.case import SOURCE, Array, Case, Count, Ref, ViewOf
from indexspec.model.errors import InputError, LimitError
from indexspec.model.notation.calls import Reader
from indexspec.model.notation.operands import retyped
from indexspec.model.operations import INDEXERS, OPERATIONS
from indexspec.model.programs import Builder

_TRANSFORMS = frozenset("grad jvp vmap host_reads beside_eager".split())


@dataclass
class Reading:
    """A text that is in the notation has nothing but its case."""

    held_case: Case  # whose operands may hold their values; see `contents.held`
    choices: Mapping[str, str]
    line: str | None = None
    subject: str = "x"  # what the line calls the case's x
    operands: dict[str, Any] = field(default_factory=dict)  # that the line uses, by its names
    calls: list[Call] = field(default_factory=list)
    main: Call | None = None  # the call that the case is, or ends with
    rest: tuple[Any, ...] = ()  # what the whole line gives, if it goes on after the case
    notes: tuple[str, ...] = ()

    @cached_property
    def case(self) -> Case:
        return self.held_case.map_arrays(stored)

    @cached_property
    def told(self) -> Explanation:
        if self.main and self.main.case is self.held_case:
            return self.main.told
        return explain(self.held_case, self.choices)

    @property
    def known(self) -> bool:
        """Whether the case has the line's own values, and none that stand in."""
        return self.main is None or self.main.known

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shapes of what the line gives."""
        if self.rest:
            return [value.shape if isinstance(value, Tensor) else () for value in self.rest]
        return [] if self.told.shape is None else [self.told.shape]


def read(
    text: str, given: Given, choices: Mapping[str, str], lengths: Mapping[str, int], start: int = 0
) -> Reading:
    """What the line means. `lengths` are of the shape's names; x counts from `start`."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with source.pointing_with_advice(source.unprompted(text)) as line:
            if not (body := source.body_of(line)):
                raise notation.NotationError("expected a line that indexes, such as x[0]", line)
            work = Work(choices)
            names, subject = _names(body, given, lengths, start, work)
            reading = _notated(line, body, names, subject, choices)
            reading = reading or _lowered(line, body, names, given.hinted, work)
    # The line itself may have defined the array.
    held = reading.operands.get(subject) if reading.line else Tensor(reading.held_case.x)
    if isinstance(held, Tensor) and subject in names:
        _require_as_given(held.array, names[subject], given)
    return reading


def read_on(line: str, names: dict[str, Any], choices: Mapping[str, str]) -> Reading:
    """What a line means whose names have their values already."""
    with np.errstate(all="ignore"), source.pointing_with_advice(line):
        return _lowered(line, source.body_of(line), names, None, Work(choices))


def _require_as_given(x: Array, named: Any, given: Given) -> None:
    if given.shape is not None and x.shape != named.shape and x.batch is None:
        raise InputError(f"--shape is {named.shape}, but EXPR gives x {x.shape}")
    if given.dtype is not None and x.dtype != (dtype := givens.read_dtype(given.dtype)):
        raise InputError(f"--dtype is {dtype}, but EXPR gives x {x.dtype}")


def _indexed(node: ast.AST) -> ast.expr | None:
    """What this node indexes, if it is an indexing operation."""
    match node:
        case ast.Call(ast.Attribute(ast.Subscript(ast.Attribute(base, "at")))):
            return base
        case ast.Subscript(ast.Attribute(base, name)) if name in INDEXERS:
            return base
        case ast.Subscript(base) if is_brackets(node):
            return base
        case ast.Call(ast.Attribute(base, name) | (ast.Name(name) as base), arguments, keywords):
            plain = name.rstrip("_")
            if plain in ("at", "get", "set") or name in OPERATIONS or table.indexes(plain):
                if isinstance(node.func, ast.Attribute) and not module_of(base):
                    return base
                named = [k.value for k in keywords if k.arg in ("input", "a", "arr", "x")]
                later = name in ("embedding", "compress", "extract")
                return next(iter([*arguments[later:], *named]), None)
    return None


def _outermost(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.expr) and _indexed(node):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _outermost(child)


def _roots(node: ast.AST, names: Mapping[str, Any]) -> Iterator[str]:
    """The names of the arrays that are indexed, from the outside in."""
    for call in _outermost(node):
        if (inner := _indexed(call)) and (root := _root(inner, names)):
            yield root
        for child in ast.iter_child_nodes(call):
            yield from _roots(child, names) if child is not inner else ()


def _root(node: ast.expr, names: Mapping[str, Any]) -> str | None:
    if path(node) in names:
        return path(node)
    if inner := _indexed(node):
        return _root(inner, names)
    match node:
        case ast.Attribute(inner, "T" | "mT" | "shape" | "data" | "flat" | "real" | "imag"):
            return _root(inner, names)
        case ast.Subscript(ast.Attribute(inner, "shape")) | ast.Call(ast.Name("len"), [inner]):
            return _root(inner, names)
        case ast.BinOp(inner) | ast.Compare(inner) | ast.UnaryOp(_, inner):
            return _root(inner, names)
        case ast.Call(ast.Attribute(base, name), arguments) if table.has(name, None):
            parts = arguments[:1] if module_of(base) else [base]
            # The n of arange(n) is a number, and no array that wants a shape.
            plain = parts and isinstance(parts[0], ast.Name | ast.Attribute)
            return (
                _root(parts[0], names) if parts and (table.takes_array(name) or not plain) else None
            )
    return path(node)


def _names(
    body: list[ast.stmt], given: Given, lengths: Mapping[str, int], start: int, work: Work
) -> tuple[dict[str, Any], str]:
    """What each name stands for, and the name that --shape and --dtype describe."""
    lets = dict(map(givens.split, given.lets))
    defined = {path(t) for s in body[:-1] if isinstance(s, ast.Assign) for t in s.targets}
    roots = [root for statement in body for root in _roots(statement, lets)]
    free = [root for root in roots if root not in lets and root not in defined]
    unnamed = "x" not in lets and any(path(n) == "x" for s in body for n in ast.walk(s))
    subject = "x" if unnamed and not free else next(iter([*free, *roots]), "x")
    names: dict[str, Any] = dict(lengths)
    dtype = givens.read_dtype("int64" if given.dtype is None else given.dtype)
    said = given.lengths
    shape = None if said is None else tuple(lengths[n] if isinstance(n, str) else n for n in said)
    if shape is not None:
        names[subject] = Tensor(Array(dtype, shape, Count(start)))
    for name, text in lets.items():
        if name not in lengths:
            names[name] = givens.value_of(text, names, work)
    work.calls.clear()
    if subject in lets and (shape is not None or given.dtype is not None):
        tensor = work.tensor(names[subject])
        if shape is not None and tensor.shape != shape:
            raise InputError(f"--shape is {shape}, but --let gives {subject} {tensor.shape}")
        if given.dtype is not None and tensor.array.dtype != dtype:
            names[subject] = Tensor(retyped(tensor.array, dtype), tensor.known)
    if free and subject not in names:
        raise InputError(
            f"{subject} has no shape; give one with --shape 2,3,4, "
            f"or before the line, as in '{subject} = count((2, 3, 4)); ...'"
        )
    return names, subject


def _notated(
    line: str, body: list[ast.stmt], names: dict[str, Any], subject: str, choices: Mapping[str, str]
) -> Reading | None:
    """The line as the notation reads it (a transform, a program or one call), or None."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    ends_in_names = isinstance(body[-1], ast.Expr) and isinstance(
        body[-1].value, ast.Name | ast.Tuple
    )
    has_steps = len(body) > 1 and ends_in_names
    only_there = any(map(_writes, body[:-1])) or any(
        isinstance(node, ast.Call) and path(node.func) in _TRANSFORMS for node in nodes
    )
    if subject != "x" and "x" not in used and (only_there or has_steps):
        statements = map(_Renamed(subject).visit, source.body_of(line))
        line = "; ".join(map(ast.unparse, statements))
        names, used = {**names, "x": names.get(subject)}, {*used, "x"} - {subject}
        used -= {"x"} if names["x"] is None else set()
    elif subject != "x" and not (only_there or has_steps or len(body) > 1):
        return None
    try:
        if (operands := givens.as_operands(names, used)) is None:
            raise InputError("in a program or a transform, each name is an array or a number")
        case = notation.parse(line, operands)
    except InputError as error:
        if only_there or isinstance(error, LimitError):
            raise
        return None
    is_line = not (case.is_one_call or only_there or has_steps or case.program.outputs[1:])
    return None if is_line else Reading(case, choices)


class _Renamed(ast.NodeTransformer):
    def __init__(self, subject: str) -> None:
        self._subject = subject

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.keyword) and node.arg == self._subject:
            node.arg = "x"
        return ast.Name("x") if path(node) == self._subject else self.generic_visit(node)


def _writes(statement: ast.stmt) -> bool:
    """Whether it may change an array that another name shares."""
    if isinstance(statement, ast.Assign):
        in_place = any(
            isinstance(callee, ast.Attribute)
            and callee.attr.endswith("_")
            and not module_of(callee)
            for callee in (n.func for n in ast.walk(statement) if isinstance(n, ast.Call))
        )
        return in_place or any(map(is_brackets, statement.targets))
    return isinstance(statement, ast.AugAssign | ast.Expr)


def _lowered(
    line: str, body: list[ast.stmt], names: dict[str, Any], dialect: Dialect | None, work: Work
) -> Reading:
    work.dialect = next(filter(None, map(dialect_of, body)), dialect)
    walk, settings, result = Walk(work, names), Reader({}), None
    mentioned = {n.id for s in body for n in ast.walk(s) if isinstance(n, ast.Name) and _loads(n)}
    try:
        for statement in body[:-1]:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(value)) if (
                    name not in mentioned and (name == "runs" or isinstance(value, str))
                ):
                    settings.define(statement)
                case _:
                    walk.statement(statement)
        result = _result(walk, body[-1])
        if not work.calls:
            raise Unread(body[-1], "this line indexes no array", "Try one such as y = x[0, 1:].")
        main = result.call if isinstance(result, Tensor) and result.call else _first(work.calls)
    except Stopped:
        main = work.calls[-1]
    direct = result is None or (isinstance(result, Tensor) and result.call is main)
    rest = () if direct else tuple(result) if isinstance(result, tuple | list) else (result,)
    chain = [main]
    while earlier := chain[0].source.call:
        chain.insert(0, earlier)
    if not (case := _program(chain, work)):
        if direct and len(chain) > 1 and isinstance(main.node, ast.stmt):
            rest = (_written_through(chain, work),)
        chain, case = [main], main.case
    base = _indexed(node.targets[0] if isinstance(node := chain[0].node, ast.Assign) else node)
    base = base or _indexed(getattr(node, "target", node))
    subject = base and path(base)
    return Reading(
        replace(case, **settings.settings) if settings.settings else case,
        work.choices,
        line,
        subject or "the array",
        walk.used,
        work.calls,
        main,
        rest,
        tuple(work.notes),
    )


def _written_through(chain: list[Call], work: Work) -> Tensor:
    """The array at the start of a chain that ends in a write, where no program can tell."""
    first, selected = chain[0].source, chain[-1].told.selection
    copied = any((shares := call.told.answer.shares) and not shares[1] for call in chain[:-1])
    if copied:
        work.note("An earlier bracket makes a copy, so the write is lost.")
    unchanged = copied or (selected is not None and 0 in selected.shape)
    return first if unchanged else standing_in(first.dtype, first.shape)


def _loads(name: ast.Name) -> bool:
    return isinstance(name.ctx, ast.Load)


def _result(walk: Walk, statement: ast.stmt) -> Any:
    """The statement's value, or that of its indexing alone if the rest cannot be read."""
    before = len(walk.work.calls)
    try:
        return walk.statement(statement)
    except Unread as fault:
        parts = list(_outermost(statement))
        if not parts or any(isinstance(getattr(part, "ctx", None), ast.Store) for part in parts):
            raise
        del walk.work.calls[before:]
        result = walk.value(parts[0])
        for part in parts[1:]:
            with suppress(Unread):
                walk.value(part)
        walk.work.note(f"Only {path(parts[0]) or 'the indexing'} is read: {fault.cause}.")
        return result


def _first(calls: list[Call]) -> Call:
    """The first that is not within another."""
    inner = {id(node) for call in calls for node in ast.walk(call.node) if node is not call.node}
    return next(call for call in calls if id(call.node) not in inner)


def _program(chain: list[Call], work: Work) -> Case | None:
    """Chained brackets as a program, or None if the specification does not define it."""
    *earlier, last = chain
    if not earlier or len(chain) > limits.STEPS or not all(call.known for call in chain):
        return None
    cases = [call.case for call in chain]
    plain = all(c.include_self and not c.mode and not isinstance(c.value, ViewOf) for c in cases)
    plain = plain and not any(case.operation.indexer for case in cases)
    in_place = isinstance(last.node, ast.stmt)
    builder, made = Builder(cases[0].x), dict[int, Ref]()
    if plain and sum(case.elements for case in cases) <= limits.PROGRAM_ELEMENTS:
        output: Ref = SOURCE
        for case in cases:
            made[id(case.x)] = output
            output = builder.call(case, in_place and case is cases[-1], lambda a: made.get(id(a)))
        program = builder.case(SOURCE if in_place else output)
        if explain(program, work.choices).shape is not None:
            return program
    return None
