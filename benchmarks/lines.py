"""Does `explain` give a line's shape, dtype, values and sharing, as its framework does?

    python benchmarks/lines.py --lines 20000
    python benchmarks/lines.py --lines 300 FOLDER/transformers FOLDER/sklearn FOLDER/jax

With no folder, lines are drawn from the rows of the reader's table, as in its test.

Otherwise they are drawn in equal numbers from each folder, by their syntax alone. Operands are then
searched for until the line's own framework runs it, with no help from indexspec. A line for which
none are found, as when it calls a layer of its model, is cut down to its first indexing expression.
If that does not run either, the line is passed over and counted. This runs the lines that it draws,
on small arrays: give it only sources that you would import.
"""

import argparse
import ast
import contextlib
import random
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
import torch

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import drawn_lines

CALLS = re.compile(
    r"(gather|scatter\w*|take\w*|put_along_axis|index_(select|add|copy|fill|put)|masked_\w+|ix_"
    r"|tile|repeat\w*|one_hot|nonzero|dynamic_(update_)?slice\w*)_?"
)
INDEX_NAME = re.compile(r"mask|idx|ind(ex|ices|s)|ids|perm|order|sel|keep|labels|rows|cols|pos")
MODULES = {"np": np, "numpy": np, "xp": np, "torch": torch, "nn": torch.nn}
MODULES |= {"F": torch.nn.functional, "jnp": jax.numpy, "jax": jax, "lax": jax.lax}
MODULES |= {"math": __import__("math")}
BUILTINS = [len, range, slice, int, float, bool, min, max, abs, sum, tuple, list, round]
SCOPE = {**MODULES, **{own.__name__: own for own in BUILTINS}, "Ellipsis": ...}
ATTRIBUTES = {"shape", "T", "ndim", "dtype", "device", "size", "at", "data", "flat", "real", "imag"}
FRAMEWORKS = {"jax": ["jax"], "flax": ["jax"], "sklearn": ["numpy"]}
TRIES = 400


def indexes(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(_, name)):
            return bool(CALLS.fullmatch(name))
        case ast.Subscript(ast.Attribute(_, "at")):
            return False
        case ast.Subscript(base, key) if not ast.unparse(base).endswith(("shape", "size()")):
            items = key.elts if isinstance(key, ast.Tuple) else []
            spans = any(
                isinstance(own, ast.Slice) or getattr(own, "value", 0) in (None, ...)
                for own in items
            )
            masks = isinstance(key, ast.Compare) or isinstance(getattr(key, "op", 0), ast.Invert)
            return spans or masks or bool(INDEX_NAME.search(ast.unparse(key)) and is_plural(key))
    return False


def is_plural(key: ast.expr) -> bool:
    """`layers[layer_idx]` is seldom an array, and `w[indices]` nearly always is."""
    text = ast.unparse(key)
    return "'" not in text and bool(re.search(r"mask|indices|ids|inds|perm|order|labels", text))


def is_indexing(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Subscript(ast.Attribute(_, "at")))):
            return True
    return indexes(node)


def drawn(folder: Path, rng: random.Random) -> Iterator[str]:
    """One from each file in turn, since a project's models copy each other's lines."""
    files, seen = sorted(folder.rglob("*.py")), set()
    while True:
        rng.shuffle(files)
        for file in files:
            source = file.read_text("utf-8")
            lines = source.splitlines()
            found = {
                lines[node.lineno - 1].strip()
                for node in ast.walk(ast.parse(source))
                if isinstance(node, ast.Assign | ast.AugAssign | ast.Return | ast.Expr)
                and node.lineno == node.end_lineno
                and any(map(is_indexing, ast.walk(node)))
            }
            for line in rng.sample(sorted(found - seen), min(len(found - seen), 2)):
                seen.add(line)
                yield line


def free_names(node: ast.AST, role: str, found: dict[str, str]) -> None:
    """Each dotted name, with what its place suggests that it is."""

    def is_dotted(own: ast.AST) -> bool:
        if isinstance(own, ast.Attribute):
            return own.attr not in ATTRIBUTES and is_dotted(own.value)
        return isinstance(own, ast.Name) and own.id not in SCOPE

    match node:
        case _ if is_dotted(node):
            if isinstance(node.ctx, ast.Load) or role == "array":
                name = ast.unparse(node)
                found[name] = role if role == "array" else found.get(name, role)
        case ast.Subscript(base, key):
            free_names(base, "array", found)
            free_names(key, "index", found)
        case ast.Slice():
            for child in ast.iter_child_nodes(node):
                free_names(child, "number", found)
        case ast.Attribute(base):
            free_names(base, "array", found)
        case ast.Call(function, arguments, keywords):
            if isinstance(function, ast.Attribute):
                free_names(function.value, "array", found)
            for own in [*arguments, *keywords]:
                free_names(own, "any", found)
        case ast.AugAssign(target, _, value):
            free_names(target, "array", found)
            free_names(value, "any", found)
        case _:
            for child in ast.iter_child_nodes(node):
                free_names(child, role, found)


def guess(name: str, role: str, shape: tuple[int, ...], rng: random.Random) -> Any:
    word = name.rpartition(".")[2].lower()
    if word.endswith(("device", "dtype")):
        return "cpu" if word.endswith("device") else np.dtype("float32")
    is_index = bool(INDEX_NAME.search(word))
    chance = {"number": 1, "array": 0}.get(role, 0.15 if is_index else 0.6)
    if rng.random() < chance:
        return rng.choice([0, 1, 1, 2, 2, 3])
    start = rng.choice([0, 0, rng.randrange(len(shape))])
    own = shape[start : rng.choice([start + 1, len(shape), len(shape), rng.randint(1, len(shape))])]
    values = np.random.default_rng(rng.randrange(2**32)).integers(0, 2, own or shape)
    if "mask" in word and rng.random() < 0.9:
        return values.astype(bool)
    return values if is_index or role == "index" or rng.random() < 0.2 else values.astype("float32")


def run(statement: ast.stmt, operands: dict[str, Any], framework: str) -> Any:
    convert = {"torch": torch.tensor, "jax": jax.numpy.array, "numpy": np.array}[framework]
    scope: dict[str, Any] = {"__builtins__": {"__import__": __import__}, **SCOPE}
    arrays = {}
    for name, value in operands.items():
        if isinstance(value, np.ndarray):
            value = arrays[name] = convert(value)
        elif isinstance(value, np.dtype) and framework == "torch":
            value = torch.float32
        *owners, last = name.split(".")
        holder = scope
        for owner in owners:
            holder = vars(holder.setdefault(owner, SimpleNamespace()))
        holder[last] = value
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    target = getattr(statement, "target", target)
    if isinstance(target, ast.Subscript) or isinstance(statement, ast.AugAssign):
        while isinstance(target, ast.Subscript):
            target = target.value
        code = f"{ast.unparse(statement)}\nresult = {ast.unparse(target)}"
    else:
        code = f"result = {ast.unparse(statement.value)}"
    exec(code, scope)  # noqa: S102
    result = scope["result"]
    if not hasattr(result[0] if isinstance(result, tuple | list) else result, "shape"):
        raise TypeError("the line gives no array")
    return drawn_lines.seen(framework, result, arrays)


def solved(line: str, frameworks: list[str], rng: random.Random) -> tuple[Any, ...] | None:
    (statement,) = ast.parse(line).body
    roles: dict[str, str] = {}
    free_names(statement, "any", roles)
    for attempt in range(TRIES):
        framework = frameworks[attempt % len(frameworks)]
        shape = tuple(rng.sample(range(2, 8), rng.randint(1, 5)))
        shape = shape if rng.random() < 0.7 else (4,) * len(shape)
        operands = {name: guess(name, role, shape, rng) for name, role in roles.items()}
        with contextlib.suppress(Exception):
            if framework == "jax" and ".at[" not in line and not re.search("jnp|lax|jax", line):
                framework = "numpy"  # jax takes an index that is out of range
            if theirs := run(statement, operands, framework):
                given = {name: as_given(value, framework) for name, value in operands.items()}
                return drawn_lines.Drawn(framework, line, given), theirs
    return None


def as_given(value: Any, framework: str) -> Any:
    if isinstance(value, np.ndarray) and framework == "jax":
        return np.asarray(jax.numpy.array(value))
    return value.name if isinstance(value, np.dtype) else value


def from_packages(folders: list[Path], count: int, seed: int) -> Iterator[tuple[Any, str]]:
    rng, taken = random.Random(seed), 0
    sources = [(folder.name, drawn(folder, random.Random(rng.random()))) for folder in folders]
    while taken < count:
        package, lines = sources[taken % len(sources)]
        line = next(lines)
        either = ["torch"] if "torch." in line else ["torch", "torch", "numpy"]
        frameworks = FRAMEWORKS.get(package, either)
        part = ast.unparse(next(filter(is_indexing, ast.walk(ast.parse(line)))))
        if found := solved(line, frameworks, rng) or solved(part, frameworks, rng):
            taken += 1
            yield found[0], drawn_lines.verdict(*found)
        if not found or found[0].line != line:
            yield None, "cut down" if found else "passed over"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lines", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    count, seed, counts = arguments.lines, arguments.seed, Counter[str]()
    # jax compiles each new line, and so gets fewer.
    shares = {"numpy": count * 2 // 5, "torch": count * 2 // 5, "jax": count // 5}
    found = (pair for name, n in shares.items() for pair in drawn_lines.verdicts(name, n, seed))
    for case, verdict in (
        from_packages(arguments.folders, count, seed) if arguments.folders else found
    ):
        is_wrong = case and verdict not in ("right", "shape only", "refused")
        counts["wrong" if is_wrong else verdict] += 1
        if is_wrong or (arguments.folders and verdict == "refused"):
            print(f"{case.framework}: {case.line}\n  {verdict[:200]}", flush=True)
    print(*(f"{count:>6} {what}" for what, count in counts.most_common()), sep="\n")


if __name__ == "__main__":
    main()
