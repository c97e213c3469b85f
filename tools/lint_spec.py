"""Check that the text, the reference, the gate and the corpus agree on the clauses."""

import argparse
import ast
import json
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from indexspec import __version__, corpus
from indexspec.judging.blame import borne_on
from indexspec.model.case import Case
from indexspec.model.clauses import CHOICES, ID, Clause, judged_on, read_spec
from indexspec.model.errors import InputError
from indexspec.model.modules import module_of
from indexspec.model.outcome import Permitted
from indexspec.reading.examples import examples_of
from indexspec.reference.cases import permitted

Index = Mapping[str, Clause]

ROOT = Path(__file__).resolve().parent.parent
# A larger case shows no clause that a smaller one cannot, and takes far longer.
LARGEST_CASE = 100_000
_CITATION = re.compile(r"\{clause\}`(?:[^`<]*<)?([^`>]*)>?`")


def exercised(case: Case, answer: Permitted) -> set[str]:
    """The clauses that the reference applied, and those that the gate checks on such a case."""
    judged = judged_on("refusal") if answer.refusal else ()
    return {
        *answer.clauses,
        *judged,
        *(borne_on(case, answer) if answer.results or answer.plain else ()),
    }


def examples(index: Index) -> Iterator[str]:
    for id, clause in index.items():
        if not any(
            id in exercised(e.case, permitted(e.case, e.choices)) for e in examples_of(clause)
        ):
            yield f"{id} has no example that applies it"
        valid = {e.case.op for e in examples_of(clause) if e.expected.results or e.expected.shape}
        for example in examples_of(clause):
            if example.expected.rejects and example.case.op not in valid:
                yield f"{id} refuses `{example.operation}` and has no valid twin of it"
            for owner, choice in example.choices.items():
                if owner not in index or choice not in index[owner].choices:
                    yield f"{id} has an example under {owner}={choice}, which is not a choice"
        shown = {example.choices.get(id) for example in examples_of(clause)}
        for choice in clause.choices[1:]:
            if choice not in shown:
                yield f"{id} has no example under the choice {choice}"


def wording(index: Index) -> Iterator[str]:
    for id, clause in index.items():
        if clause.level not in clause.text:
            yield f"{id} has the level {clause.level}, and its text does not say so"
        if clause.array_api != "silent" and not clause.array_api_section:
            yield f"{id} names no section: write `:array-api: {clause.array_api}, HEADING`"
        for choice in clause.choices:
            if f"`{choice}`" not in clause.text and clause.chapter != "bounds":
                yield f"{id} does not say what the choice {choice} means"


def coverage(index: Index, cases: Iterable[Case]) -> Iterator[str]:
    missing = dict.fromkeys(index)
    for case in cases:
        if not missing:
            return
        if case.elements <= LARGEST_CASE:
            answer = permitted(case)
            # Some clauses come into play only under a choice other than the default.
            offered = [{id: c} for id in answer.clauses for c in CHOICES.get(id, ())[1:]]
            for each in [answer, *(permitted(case, choice) for choice in offered)]:
                for id in exercised(case, each):
                    missing.pop(id, None)
    for id in missing:
        yield f"{id} has no case in the quick tier"


def literals(files: Iterable[Path]) -> Iterator[tuple[Path, str]]:
    """Each string in the source that has the form of an id."""
    for file in files:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            match node:
                case ast.Constant(str(text)) if re.fullmatch(ID, text):
                    yield file, text


def applied(index: Index, root: Path) -> Iterator[str]:
    files = [
        *(f for f in root.glob("reference/*.py") if f.stem != "definition"),
        *root.glob("src/indexspec/judging/judge.py"),
    ]
    named = {id for _, id in literals(files)}
    for id in index:
        if id not in named:
            yield f"{id} is applied by neither the reference nor the gate"


def order(index: Index, root: Path) -> Iterator[str]:
    """A chapter's module has its clauses in the chapter's order. A line counts by its first."""
    for file in root.glob("reference/*.py"):
        own = [id for id, clause in index.items() if clause.chapter == file.stem]
        seen, latest = set[str](), 0
        for line in file.read_text("utf-8").splitlines():
            new = [id for id in own if f'"{id}"' in line and id not in seen]
            seen.update(new)
            if new and own.index(new[0]) < latest:
                yield f"reference/{file.name} has {new[0]} after {own[latest]}, unlike the text"
            latest = max([latest, *map(own.index, new[:1])])


def citations(index: Index, root: Path) -> Iterator[str]:
    cited = list(literals(root.glob("reference/*.py")))
    # Elsewhere such a string may be a file or a module, so only a chapter's prefix marks an id.
    prefixes = {id.partition(".")[0] for id in index}
    for file, text in literals(
        f for f in root.glob("src/indexspec/**/*.py") if "corpus" not in f.parts
    ):
        prefix, _, rest = text.partition(".")
        if prefix in prefixes and rest not in ("py", "json", "toml", "md"):
            cited.append((file, text))
    for file in [*root.glob("*.md"), *root.glob("spec/*.md"), *root.glob("docs/**/*.md")]:
        if "_build" not in file.parts:
            cited += [(file, id) for id in _CITATION.findall(file.read_text("utf-8"))]
    for file in root.glob("adapters/**/*.toml"):
        cited += [(file, id) for id in _declared(msgspec.toml.decode(file.read_bytes()))]
    for file, id in dict.fromkeys(cited):
        if id not in index:
            yield f"{file.relative_to(root).as_posix()} cites {id}, which is not defined"


def _declared(data: Any, key: str = "") -> Iterator[str]:
    """The ids in a profile or a file of known deviations."""
    match data:
        case dict():
            for name, value in data.items():
                yield from _declared(value, name)
        case list():
            for value in data:
                yield from _declared(value, key)
        case str() if key in ("clause", "clauses", "any_clause"):
            yield data
        case str() if key == "rule" and "=" in data:
            yield data.partition("=")[0].strip()


def modules(index: Index) -> Iterator[str]:
    for id in index:
        try:
            module_of(id)
        except InputError as error:
            yield str(error)


def permanence(index: Index, released: Collection[str]) -> Iterator[str]:
    for id in released:
        if id not in index:
            yield f"{id} was released and has vanished; an id is permanent"
    for id in index:
        if id not in released:
            yield f"{id} is not in spec/released.txt; add it there"


def exported(index: Index) -> dict[str, Any]:
    fields = ("chapter", "title", "level", "optional", "choices", "array_api", "text", "checksum")
    listed = {id: {f: getattr(clause, f) for f in fields} for id, clause in index.items()}
    for id, own in listed.items():
        own["module"] = module_of(id)
    return {"format": 1, "version": __version__, "clauses": listed}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", type=Path, help="write the clause index here, as JSON")
    parser.add_argument("--root", type=Path, default=ROOT, help="the checkout to check")
    options = parser.parse_args(arguments)
    root = options.root
    try:
        index = read_spec(root / "spec")
        faults = [
            *examples(index),
            *wording(index),
            *modules(index),
            *order(index, root),
            *applied(index, root),
            *citations(index, root),
            *permanence(index, (root / "spec/released.txt").read_text("utf-8").split()),
            *coverage(
                index, (c for family in corpus.all_families() for c in family.cases("quick"))
            ),
        ]
    except InputError as error:
        print(error)
        return 1
    if options.index:
        options.index.parent.mkdir(parents=True, exist_ok=True)
        options.index.write_text(json.dumps(exported(index), indent=2) + "\n", "utf-8")
    count = sum(len(examples_of(clause)) for clause in index.values())
    print(*faults, f"{len(index)} clauses, {count} examples, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
