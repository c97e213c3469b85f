"""From text to a syntax tree within the limits, and from a fault back to a place in the text."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from indexspec.model import limits
from indexspec.model.errors import InputError

# Strings are matched too, so that a star inside one is left alone.
_WHOLE_AXIS = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(?<=[\[,])\s*\*(?=\s*[,\]])"""
)
_PROMPT = re.compile(r"(?:>>>|In ?\[\d*\]:|\(Pdb\)|ipdb>|-+> *\d+ ) ?")
_CONTINUATION = re.compile(r"\.\.\.:? ")
_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019\u2212\u00a0", "\"\"''- ")
_BLOCK = re.compile(r"\s*(def \w+\(|try:)")
_PATH_LENGTH = 200


class NotationError(InputError):
    """The message shows the line with a caret under the cause."""

    def __init__(self, cause: str, text: str, line: int = 1, column: int = 0) -> None:
        lines = text.splitlines() or [""]
        shown = "".join(c if c.isprintable() else " " for c in lines[min(line, len(lines)) - 1])
        start = max(0, column - 60)
        super().__init__(f"{cause}\n  {shown[start : start + 100]}\n  {' ' * (column - start)}^")
        self._given = cause, text, line, column

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given


class Unread(Exception):
    """A fault at one node, which `pointing` turns into an error for the user."""

    def __init__(self, node: ast.AST, cause: str, advice: str = "") -> None:
        self.node, self.cause, self.advice = node, cause, advice
        self.line: int = getattr(node, "lineno", 1)
        self.column: int = getattr(node, "col_offset", 0)


class Unknown(Unread):
    """A name or a call that `--let` could give a value."""


@contextmanager
def pointing(text: str, advises: bool = False) -> Iterator[str]:
    """Gives the text unindented. Advice speaks of the options of `explain` and `check`."""
    cleaned = _unindented(text.lstrip("\ufeff").splitlines())
    try:
        yield cleaned
    except Unread as fault:
        error = located(fault, cleaned)
        raise (
            InputError(f"{error}\n{fault.advice}") if advises and fault.advice else error
        ) from None


def located(fault: Unread, text: str) -> NotationError:
    lines = text.split("\n")
    # Python counts a node's column in bytes.
    before = lines[min(fault.line, len(lines)) - 1].encode()[: fault.column]
    return NotationError(fault.cause, text, fault.line, len(before.decode(errors="ignore")))


def _unindented(lines: list[str]) -> str:
    """Only the body of a function or of a `try` needs its indentation."""
    if any(map(_BLOCK.match, lines)):
        return textwrap.dedent("\n".join(lines)).strip()
    return "\n".join(map(str.strip, lines)).strip()


def statements(text: str) -> list[ast.stmt]:
    limits.within("the expression's length", len(text), limits.EXPRESSION_LENGTH)
    python = (
        _WHOLE_AXIS.sub(lambda m: m["string"] or m[0][:-1] + ":", text) if "*" in text else text
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(python)
    except SyntaxError as error:
        column = max((error.offset or 1) - 1, 0)
        raise NotationError(error.msg, text, error.lineno or 1, column) from None
    except (RecursionError, MemoryError):
        raise NotationError("the expression is nested too deeply", text) from None
    except ValueError as error:
        raise NotationError(str(error), text) from None
    # Each level takes a character at least, so a short statement need not be measured.
    level: list[ast.AST] = [
        node for node in tree.body if _width(node) > limits.EXPRESSION_DEPTH - 3
    ]
    for _ in range(limits.EXPRESSION_DEPTH - 1 if level else 0):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise NotationError(f"nested deeper than the limit of {limits.EXPRESSION_DEPTH}", text)
    return tree.body


def _width(node: ast.expr | ast.stmt) -> int:
    if node.lineno != node.end_lineno:
        return limits.EXPRESSION_LENGTH
    return (node.end_col_offset or 0) - node.col_offset


def unprompted(text: str) -> str:
    """The code in what was pasted from a prompt, a traceback or a page. Output is left out."""
    limits.within("the expression's length", len(text), limits.EXPRESSION_LENGTH)
    text = text.lstrip("\ufeff").translate(_QUOTES).replace("\u2026", "...")
    lines = re.sub(r"\A\s*(```\w*\r?\n|`+)", "", text).rstrip().rstrip("`").splitlines()
    if any(_PROMPT.match(line.strip()) for line in lines):
        stripped = map(str.strip, lines)
        marks = ((_PROMPT.match(line) or _CONTINUATION.match(line), line) for line in stripped)
        lines = [line[mark.end() :] for mark, line in marks if mark]
    return _unindented(lines)


def body_of(text: str) -> list[ast.stmt]:
    """The line's statements. It may open a block, or be an argument of a call begun above."""
    try:
        body = statements(text)
    except NotationError as error:
        try:
            opened = re.sub(r"^elif ", "if   ", text.removesuffix("\\"))
            body = statements(f"{opened}\n pass" if ":" in opened else opened)
        except NotationError:
            raise error from None
    match body[-1:]:
        case [ast.Assign(value=ast.Tuple([only])) | ast.Expr(ast.Tuple([only])) as last]:
            last.value = only
    return body


def path(node: ast.AST) -> str | None:
    """The text by which `--let` can give this part a value."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute | ast.Subscript | ast.Call) and _width(node) < _PATH_LENGTH:
        return ast.unparse(node)
    return None


def outermost(nodes: list[ast.AST]) -> list[ast.AST]:
    """Those that lie within none of the others, each once."""
    distinct = list(dict.fromkeys(nodes))
    inner = {part for node in distinct for part in ast.walk(node) if part is not node}
    return [node for node in distinct if node not in inner]
