import codecs

import pytest
from gate_runs import FAULTY, cases, gate
from msgspec.structs import replace

from indexspec.judging import known, profile
from indexspec.model.errors import InputError
from indexspec.model.properties import PROPERTIES
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.session.session import Session, Settings

STEP = cases("x = count((5,), int32); x[::-2]")
ENTRY = """
[[deviation]]
id = "step"
clause = "slice.negative-step"
summary = "A negative step is refused."
behaviour = "refused"
error = "no such step"
when = { clauses = "slice.negative-step", dtype = ["int32"], rank = ">=1,<3" }
"""


@pytest.fixture(scope="module")
def machine():
    with Session(Settings("numpy")) as session:
        return session.environment


def load(tmp_path, machine, content, loader=known.load):
    path = tmp_path / "file.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return loader([path] if loader is known.load else path, "numpy", machine)


@pytest.mark.parametrize(
    ("fault", "entry", "status"),
    [
        ("refuses-step", ENTRY, 0),
        ("wrong-step", ENTRY, 1),
        ("segfault", ENTRY, 1),
        ("refuses-step", ENTRY.replace("no such step", "another error"), 1),
        ("refuses-step", ENTRY.replace("int32", "int64"), 1),
        ("refuses-step", ENTRY + "unless = { size = 5 }\n", 1),
    ],
)
def test_an_entry_excuses_only_what_it_says(tmp_path, fault, entry, status):
    (tmp_path / "known.toml").write_text(entry)
    run = gate(tmp_path, FAULTY, *STEP, "--spec-known=known.toml", "--spec-shrink=0", FAULT=fault)
    assert run.status == status, run.output
    assert [finding["known"] for finding in run.report["findings"]] == [status == 0]


def test_a_skip_is_visible(tmp_path):
    entry = ENTRY.replace('"refused"', '"skip"').replace('error = "no such step"', "")
    (tmp_path / "known.toml").write_text(entry)
    other = cases("x = count((5,)); x[1]")
    run = gate(tmp_path, FAULTY, *STEP, *other, "--spec-known=known.toml", FAULT="hang")
    assert run.status == 0
    assert "skipped: step" in run.output


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + ENTRY.encode(),
        ENTRY.replace("\n", "\r\n\r\n"),
        ENTRY.encode("utf-16"),
        ENTRY.replace("behaviour", "Behaviour").replace('"refused"', '" Refused "'),
        ENTRY.replace("slice.negative-step", " Slice.Negative-Step").replace("dtype", "DType"),
    ],
)
def test_files_as_people_save_them(tmp_path, machine, saved):
    (clean,), (other,) = load(tmp_path, machine, ENTRY), load(tmp_path, machine, saved)
    assert replace(other.record, when=()) == replace(clean.record, when=())


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (ENTRY.replace("behaviour", "behavior"), r"deviation\[0\]: unknown key.*'behaviour'"),
        (ENTRY.replace('"refused"', '"refuse"'), "did you mean 'refused'"),
        (ENTRY.replace('clause = "slice.negative-', 'clause = "slice.negativ-'), "did you mean"),
        (ENTRY.replace("dtype", "dtyp"), "did you mean 'dtype'"),
        (ENTRY.replace("int32", "int33"), "unknown dtype"),
        (ENTRY.replace(">=1,<3", "big"), "takes a number"),
        (ENTRY + 'versions = "2.x"', "not a version range"),
        (ENTRY + ENTRY, "has this id"),
        ("format = 2\n" + ENTRY, "upgrade indexspec"),
        (ENTRY + "= 1", "line 9"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, machine, content, said):
    with pytest.raises(InputError, match=f"file.toml.*{said}"):
        load(tmp_path, machine, content)


@pytest.mark.parametrize(
    ("limit", "holds"),
    [
        ('versions = "<2.14"', False),
        ('versions = ">=2.14"', True),
        ('os = "macOS"\nos_versions = "<14"', True),
        ('os_versions = ">=14"', False),
        ('chip = "Apple M2*"', True),
        ('architecture = "arm64"', False),
        ('backends = ["torch-*"]', False),
    ],
)
def test_limits(tmp_path, machine, limit, holds):
    mac = replace(machine, version="2.14.0a0+git1", details={}, os="macos", os_version="13.6")
    mac = replace(mac, chip="Apple M2 Pro", interpreter="x86_64")
    assert bool(load(tmp_path, mac, ENTRY + limit)) == holds


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('[[unsupported]]\nclause = "mixed.separated"\nsource = "docs"', "is mandatory"),
        ('[[choice]]\nclause = "mask.order"\nchoice = "any"\nsource = "docs"', "offers no choice"),
        ('[[choice]]\nclause = "bounds.read"\nchoice = "clam"\nsource = "docs"', "'clamp'"),
        ('[[choice]]\nclause = "bounds.read"\nchoice = "clamp"\nsource = " "', "must cite"),
        ('extends = "nunpy"', "did you mean 'numpy'"),
    ],
)
def test_a_profile_cannot_launder_a_bug(tmp_path, machine, content, said):
    with pytest.raises(InputError, match=said):
        load(tmp_path, machine, content, profile.load)


def test_a_backend_is_held_to_its_declared_choice(tmp_path):
    (tmp_path / "clamps.toml").write_text(
        '[[choice]]\nclause = "bounds.read"\nchoice = "clamp"\nsource = "docs"'
    )
    stray = cases("x = count((3,)); x[[5]]")
    assert gate(tmp_path, "--backend=numpy", *stray).status == 0
    run = gate(tmp_path, "--backend=numpy", *stray, "--spec-profile=clamps.toml")
    assert (run.new[0]["clause"], run.new[0]["verdict"]) == ("bounds.read", "refused")


def test_strictness_is_about_the_users_own_entries(tmp_path):
    options = "--backend=numpy", "--spec-tier=quick", "--spec-known=k.toml", "--spec-strict-known"
    for content, status in [("format = 1", 0), (ENTRY, 1)]:
        (tmp_path / "k.toml").write_text(content)
        assert gate(tmp_path, *options).status == status


@pytest.mark.parametrize(
    ("added", "standing", "is_bug"),
    [
        ("", "", False),
        ('status = "unreported"\nsearched = 2026-01-02', "bug, unreported", True),
        (
            'status = " Confirmed"\nupstream = "u"\nsilent = true',
            "silent bug, confirmed upstream",
            True,
        ),
        ('status = "documented"\nupstream = "u"\nseen = "2.4"', "documented", False),
        ('status = "by-design"\nupstream = "u"', "by design", False),
    ],
)
def test_only_what_nothing_excuses_is_a_bug(tmp_path, machine, added, standing, is_bug):
    (deviation,) = load(tmp_path, machine, ENTRY + added)
    assert (deviation.record.note.standing, deviation.record.note.is_bug) == (standing, is_bug)


def test_a_status_needs_its_link(tmp_path, machine):
    with pytest.raises(InputError, match='status = "documented" needs an upstream link'):
        load(tmp_path, machine, ENTRY + 'status = "documented"')


def test_an_entry_for_a_spelling_covers_its_variants_and_no_other():
    entry = known.DeviationRecord("e", "take.axis", "It fails.", "refused", {"spelling": "take"})
    case = parse("x = count((3,)); take(x, [0])")
    names = ["take", "take with out", "take_along_dim", "index_select then take"]
    covered = [
        known.compiled(entry).covers(replace(case, spelling=name), permitted(case))
        for name in names
    ]
    assert covered == [True, True, False, False]


@pytest.mark.parametrize(
    ("program", "pairs"),
    [
        ("x.at[:].set(1).flip(0)", ["setitem,flip"]),
        ("y = x * 2; x[:] = 1; x.flip(0), y.flip(0)", ["setitem_,flip", "*,flip"]),
        ("y = x.at[:].set(1); x.flip(0), y", []),
    ],
)
def test_a_step_is_paired_with_what_last_set_its_operand(program, pairs):
    case = parse(f"x = count((3,)); {program}")
    assert PROPERTIES["step_pair"].values(case, permitted(case)) == pairs


@pytest.mark.parametrize(
    ("program", "to_value", "to_index"),
    [
        ("x[x % 3] = 7; x", [], ["%"]),
        ("x[x[:2] % 3] = x[1:].copy(); x", ["getitem,copy"], ["getitem,%"]),
        ("x.at[x % 3].set(x * 2)", [], []),
    ],
)
def test_a_write_in_place_is_traced_to_x(program, to_value, to_index):
    case = parse(f"x = count((3,)); {program}")
    assert PROPERTIES["written_from"].values(case, None) == to_value
    assert PROPERTIES["indexed_from"].values(case, None) == to_index


@pytest.mark.parametrize(
    ("key", "kinds"),
    [
        ("None, 0, array(True)", ["newaxis", "int"]),
        ("array(False), None", []),
        ("None, [True, False]", []),
        ("None, array(0)", []),
    ],
)
def test_only_what_stands_before_a_zero_d_mask_is_said_to(key, kinds):
    case = parse(f"x = count((2, 3)); x[{key}]")
    assert PROPERTIES["before_zero_d_mask"].values(case, permitted(case)) == kinds
