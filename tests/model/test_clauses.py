import pytest

from indexspec.model.clauses import CHAPTERS, SPEC, clause, clauses, read_chapter
from indexspec.model.errors import InputError
from indexspec.reading.examples import Expected, examples_of

TEXT = """\
# A chapter

:::{clause} a.rule
:title: A rule
:level: MUST
:array-api: silent
:optional:
:choices: one, two

It MUST be `one`
or `two`.

**Reason.** Because.

```python
x = [1, 2]
x[0]  # 1; shape (); dtype int64; copy
x = [3]
x[[5]]  # under two, b.rule=clamp: [3] or
        # refused (IndexError) by c.rule
```
:::
"""


def read(text):
    (found,) = read_chapter(text, "chapter")
    return found


def test_a_clause_is_read_whole():
    found = read(TEXT)
    assert (found.id, found.chapter, found.title) == ("a.rule", "chapter", "A rule")
    assert (found.level, found.array_api, found.optional) == ("MUST", "silent", True)
    assert found.choices == ("one", "two")
    assert (found.text, found.reason) == ("It MUST be `one`\nor `two`.", "Because.")
    first, second = examples_of(found)
    assert first.expected == Expected(("1",), (), "int64", view=False)
    assert second.expected == Expected(("[3]",), error="IndexError", refused_by="c.rule")
    assert second.choices == {"a.rule": "two", "b.rule": "clamp"}
    assert (first.case.x.shape, second.case.x.shape) == ((2,), (1,))


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ("`one`\nor", "`one` or", False),
        ("Because", "Since", False),
        ("x = [3]", "x = [4]", False),
        ("It MUST be", "It MUST NOT be", True),
        (":optional:\n", "", True),
        ("one, two", "two, one", True),
    ],
)
def test_the_checksum_follows_what_is_required(old, new, changes):
    assert (read(TEXT.replace(old, new)).checksum != read(TEXT).checksum) == changes


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("```\n:::", "```", "does not end"),
        ("a.rule\n", "rule\n", "expected an id"),
        ("**Reason.** ", "", "Reason"),
        (":optional:", ":optinal:", "only array-api, choices"),
        (":level: MUST", ":level: SHALL", "level must be one of"),
        (":array-api: silent\n", "", "array-api must be one of"),
        ("copy", "a copy", "cannot read 'a copy'"),
    ],
)
def test_a_malformed_clause_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        list(examples_of(read(TEXT.replace(old, new))))


def test_the_checksum_follows_the_words_that_a_clause_rests_on():
    def checksum(glossary="A key.", chapter="All are read.", section="So.", other="Not it."):
        text = f"# One\n{chapter}\n## Before\n{other}\n## Its own\n{section}\n\n{TEXT}"
        (found,) = read_chapter(text, "basic", glossary)
        return found.checksum

    changed = {checksum(**{part: "Else."}) for part in ("glossary", "chapter", "section")}
    assert len(changed | {checksum()}) == 4
    assert checksum(other="Else.") == checksum()


def test_every_chapter_is_indexed_in_order():
    assert {file.stem for file in SPEC.glob("*.md")} - {"index"} == set(CHAPTERS)
    chapters = [found.chapter for found in clauses().values()]
    assert chapters == sorted(chapters, key=CHAPTERS.index)


def test_a_mistyped_id_gets_the_nearest():
    assert clause("mask.order").chapter == "masks"
    with pytest.raises(InputError, match=r"did you mean 'mask\.order'"):
        clause("masks.ordr")
