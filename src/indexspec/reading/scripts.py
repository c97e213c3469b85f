"""A whole script, such as one of our reproducers, as the statements of a line."""

import ast
import re
from itertools import takewhile

from indexspec.reading import source
from indexspec.reading.source import Unread

_SET_UP = re.compile(r"jax\.config\.update|torch\._dynamo\.config\.|torch\._lazy\.|before = ")
# From here on, a reproducer holds its result to the right one.
_CHECKS = re.compile(r"np\.testing\.|assert |expected\w* = |def with_numpy")
_READ_BACK = re.compile(
    r"got = np\.asarray\((\w+)(\.(view|detach|cpu)\([\w.]*\))*\)(\.view\(.*\))?"
)
_WEIGHTS = re.compile(r"(weights|tangent) = .*(np\.arange\(1, 8\)|% 7 \+ 1)")
_PASSES = {
    r"(?P<leaf>\w+) = (?P<of>\w+)\.detach\(\)\.requires_grad_\(\)": r"\g<leaf> = \g<of>",
    r"got, result = \(torch\.autograd\.grad\(y, leaf, weights\)\[0\], y\)": "got = grad(y, leaf)",
    r"y, pull_back = jax\.vjp\((\w+), (\w+)\)": r"got = grad(\1(\2), \2)",
    r"y, dy = (?:torch\.func|jax)\.jvp\((\w+), \((\w+),\), \(tangent,\)\)": (
        r"got = jvp(\1(\2), \2)"
    ),
    r"got, result = \((dy|pull_back\(weights\)\[0\]), y\)": "pass",
}


def body_of(text: str) -> list[ast.stmt]:
    if not (body := _as_line(source.body_of(text))):
        raise source.NotationError("expected a line that indexes, such as x[0]", text)
    return body


def _as_line(body: list[ast.stmt]) -> list[ast.stmt]:
    """A reproducer imports its framework, and leaves its result in `got`."""
    kept = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
    kept = [node for node in kept if len(kept) == len(body) or not _SET_UP.match(ast.unparse(node))]
    names = (part for node in kept for part in ast.walk(node) if isinstance(part, ast.Name))
    if len(kept) == len(body) or not any(name.id == "got" for name in names):
        return kept
    # Before the `try` that makes the call, another may show what eager mode does.
    tries = [node for node in kept if isinstance(node, ast.Try)]
    if tries:
        kept = kept[: kept.index(tries[0])] + tries[-1].body
    kept = list(takewhile(lambda node: not _CHECKS.match(ast.unparse(node)), kept))
    has_weights = any(_WEIGHTS.match(ast.unparse(node)) for node in kept)
    return [new for node in kept if (new := _plain(node, has_weights))]


def _plain(node: ast.stmt, has_weights: bool) -> ast.stmt | None:
    text = ast.unparse(node)
    if _WEIGHTS.match(text):
        return None
    if array := _READ_BACK.fullmatch(text):
        return None if array[1] == "got" else _at(node, f"got = {array[1]}")
    for pattern, plain in _PASSES.items() if has_weights else ():
        if found := re.fullmatch(pattern, text):
            return None if plain == "pass" else _at(node, found.expand(plain))
    if isinstance(node, ast.Assign) and "autograd" in text:
        raise Unread(node, "this derivative is not read", "Write grad(y, x), as the notation does.")
    return node


def _at(node: ast.stmt, text: str) -> ast.stmt:
    (new,) = ast.parse(text).body
    for part in ast.walk(new):
        ast.copy_location(part, node)
    return new
