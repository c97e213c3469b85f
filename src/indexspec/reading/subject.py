"""Which array a line indexes, from its syntax alone: the one that --shape and --dtype describe."""

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import Any, get_args

from indexspec.model.operations import INDEXERS
from indexspec.reading import table
from indexspec.reading.source import path
from indexspec.reading.values import Dialect


def is_brackets(node: ast.AST) -> bool:
    """Whether it may index an array: `x.shape[0]`, `batch["ids"]` and `np.s_[1:]` do not."""
    match node:
        case ast.Subscript(_, ast.Constant(str())):
            return False
        case ast.Subscript(ast.Attribute(_, "at" | "shape" | "s_" | "r_" | "c_" | "index_exp")):
            return False
        case ast.Subscript(ast.Call(ast.Attribute(_, "size"))):
            return False
    return isinstance(node, ast.Subscript)


def indexing_parts(node: ast.AST) -> Iterator[ast.expr]:
    """The outermost indexing operations in it."""
    if isinstance(node, ast.expr) and _indexed(node):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from indexing_parts(child)


def indexed_names(body: list[ast.stmt], lets: Collection[str]) -> tuple[list[str], list[str]]:
    """The names of the indexed arrays from the outside in: those with no value yet, and all."""
    assignments = [statement for statement in body[:-1] if isinstance(statement, ast.Assign)]
    defined = {path(target): each.value for each in assignments for target in each.targets}
    roots = [root for statement in body for root in _roots(statement, lets)]
    if not roots:  # a line may only rearrange its array
        values = [node.value for node in body if isinstance(node, ast.Expr | ast.Assign)]
        roots = [root for value in values if (root := _root(value, lets)) and "(" not in root]
    # In `y = w * w; y[0]`, it is w that wants a shape.
    earlier = [_root(defined[root], lets) for root in roots if root in defined]
    behind = [root for root in earlier if root and "(" not in root]
    given = {*lets, *defined, *_local_names(body, assignments)}
    return [root for root in (*roots, *behind) if root not in given], roots


def _local_names(body: Sequence[ast.stmt], assignments: Sequence[ast.Assign]) -> set[str]:
    """Parameters, and what a function, a comprehension or an unpacking binds."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    bound: list[Any] = []
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            inside = ast.walk(statement)
            bound += [node for node in inside if isinstance(getattr(node, "ctx", None), ast.Store)]
    for node in nodes:
        if isinstance(node, ast.comprehension):
            bound += ast.walk(node.target)
    for target in (target for each in assignments for target in each.targets):
        if isinstance(target, ast.Tuple):
            bound += target.elts
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return parameters | {path(node) or "" for node in bound}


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
            if plain in ("at", "get", "set") or table.indexes(plain):
                if isinstance(node.func, ast.Attribute) and not table.module_of(base):
                    return base
                named = [k.value for k in keywords if k.arg in ("input", "a", "arr", "x")]
                later = name in ("embedding", "compress", "extract", "choose")
                return next(iter([*arguments[later:], *named]), None)
    return None


def _roots(node: ast.AST, names: Collection[str]) -> Iterator[str]:
    for call in indexing_parts(node):
        if (inner := _indexed(call)) and (root := _root(inner, names)):
            yield root
        for child in ast.iter_child_nodes(call):
            yield from _roots(child, names) if child is not inner else ()


def _root(node: ast.expr, names: Collection[str]) -> str | None:
    if path(node) in names:
        return path(node)
    if inner := _indexed(node):
        return _root(inner, names)
    match node:
        case ast.Attribute(
            inner, "T" | "mT" | "shape" | "data" | "flat" | "real" | "imag" | "indices"
        ):
            return _root(inner, names)
        case ast.Attribute(inner, name) if name in INDEXERS:
            return _root(inner, names)
        case ast.Attribute(ast.Call() as inner, "values"):
            return _root(inner, names)
        case ast.Subscript(ast.Attribute(inner, "shape")):
            return _root(inner, names)
        case ast.Call(ast.Name("len" | "view"), [inner]) | ast.List([inner, *_]):
            return _root(inner, names)
        case ast.BinOp(inner) | ast.Compare(inner) | ast.UnaryOp(_, inner):
            return _root(inner, names)
        case ast.Call(ast.Attribute(base, name) | (ast.Name(name) as base), arguments) if any(
            table.has(name, dialect) for dialect in get_args(Dialect)
        ):
            is_function = base is node.func or table.module_of(base)
            parts = arguments[:1] if is_function else [base]
            # The n of arange(n) is a number, and no array that wants a shape.
            plain = parts and isinstance(parts[0], ast.Name | ast.Attribute)
            if parts and (table.takes_array(name) or not plain):
                return _root(parts[0], names)
            return None
    return path(node)
