"""From pasted text to statements, and from a fault in them back to a place in the text."""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager

from indexspec.lines.walk import Unread
from indexspec.model import limits
from indexspec.model.errors import InputError
from indexspec.model.notation.syntax import NotationError, pointing, statements

_PROMPT = re.compile(r"(?:>>>|In ?\[\d*\]:|\(Pdb\)|ipdb>|-+> *\d+ ) ?")
_CONTINUATION = re.compile(r"\.\.\.:? ")
_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019\u2212\u00a0", "\"\"''- ")


def unprompted(text: str) -> str:
    """The code in what was pasted from a prompt, a traceback or a page. Output is left out."""
    limits.within("the expression's length", len(text), limits.EXPRESSION_LENGTH)
    text = text.lstrip("\ufeff").translate(_QUOTES).replace("\u2026", "...").strip()
    text = re.sub(r"\A```\w*\n|\A`+", "", text).rstrip("`")
    lines = [line.strip() for line in text.splitlines()]
    if any(map(_PROMPT.match, lines)):
        marks = ((_PROMPT.match(line) or _CONTINUATION.match(line), line) for line in lines)
        lines = [line[mark.end() :].strip() for mark, line in marks if mark]
    return "\n".join(lines).strip()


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
    for node in body:
        match node:
            case ast.Assign(value=ast.Tuple([only])) | ast.Expr(ast.Tuple([only])):
                node.value = only
    return [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]


@contextmanager
def pointing_with_advice(text: str) -> Iterator[str]:
    advice = ""
    try:
        with pointing(text) as cleaned:
            try:
                yield cleaned
            except Unread as fault:
                advice = fault.advice
                raise
    except NotationError as error:
        if not advice:
            raise
        raise InputError(f"{error}\n{advice}") from None
