import json
import runpy
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from indexspec.cli import main
from indexspec.model.features import needed
from indexspec.reading import notation

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bridge_numpy.py"))
decode = EXAMPLE["decode"]


def export(folder, *options):
    assert main(["vectors", "--out", str(folder), *options]) == 0
    manifest = json.loads((folder / "manifest.json").read_text())
    lines = {name: (folder / name).read_bytes().splitlines() for name in manifest["files"]}
    assert {name: len(own) for name, own in lines.items()} == manifest["files"]
    return [json.loads(line) for own in lines.values() for line in own]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    return folder, export(folder)


def test_lines_fit_the_schema_and_ids_are_distinct(exported):
    folder, vectors = exported
    schema = json.loads((folder / "vectors.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for vector in vectors[::25]:
        validator.validate(vector)
    assert not validator.is_valid({**vectors[0], "expected": {}})
    assert len({vector["id"] for vector in vectors}) == len(vectors) > 2000


def matches(got, result, expected):
    """The manual's rule, from the file alone."""
    if (got.shape, got.dtype) != (result.shape, result.dtype):
        return False
    got, result = got.reshape(-1), result.reshape(-1)
    right = np.array([a.tobytes() == b.tobytes() for a, b in zip(got, result, strict=True)], bool)
    if expected["any_nan"]:
        made = expected["any_nan_at"]
        right[made] |= np.isnan(got[made]) & np.isnan(result[made])
    if contest := expected["contest"]:
        for position, value in zip(contest["positions"], decode(contest["values"]), strict=True):
            right[position] |= got[position].tobytes() == value.tobytes()
    return all(right)


@pytest.mark.filterwarnings("ignore")
def test_numpy_passes_from_the_files_alone(exported):
    statuses = []
    for vector in exported[1]:
        case, expected = vector["case"], vector["expected"]
        dtypes = {operand["buffer"]["dtype"] for operand in case["operands"]}
        broadcast = any(step["kind"] == "broadcast" for step in case["operands"][0]["view"])
        if (
            case["op"] not in EXAMPLE["OPERATIONS"]
            or not set(vector["features"]) <= set(EXAMPLE["HELLO"]["features"])
            or not dtypes <= set(EXAMPLE["HELLO"]["dtypes"])
            or (broadcast and case["op"] == "setitem")
            or "bounds.empty-result" in vector["clauses"]  # NumPy before 2.3 only warns
        ):
            continue
        reply = EXAMPLE["run"](case, 2**27)
        statuses.append(reply["status"])
        if reply["status"] == "raised":
            assert expected["refusal"], vector["text"]
        else:
            got = decode(reply["result"])
            results = map(decode, expected["results"])
            assert any(matches(got, result, expected) for result in results), vector["text"]
    assert statuses.count("returned") > 400
    assert statuses.count("raised") > 10


def test_a_choice_changes_what_is_expected(exported, tmp_path):
    def eye(vectors):
        return next(v["expected"] for v in vectors if v["id"] == "founding/djl-1799")

    assert eye(exported[1])["refusal"]["clause"] == "coerce.float"
    chosen = export(tmp_path, "--choice", "Coerce.Float = integer", "--clause", "coerce.float")
    assert eye(chosen)["results"][0]["shape"] == [5, 5, 5]
    assert all("coerce.float" in vector["clauses"] for vector in chosen)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--choice", "bounds.read"], "takes CLAUSE=NAME"),
        (["--choice", "bounds.read=clmap"], "did you mean 'clamp'"),
        (["--choice", "mask.order=any"], "offers no choice"),
        (["--clause", "maks.order"], "mask.order"),
        (["--max-bytes", "0"], "--max-bytes must be"),
        (["--out", __file__], "cannot write"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, said, tmp_path, capsys):
    assert main(["vectors", "--out", str(tmp_path), *options]) == 2
    assert said in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_no_later_kind_of_case_reaches_format_1(exported):
    folder, vectors = exported
    schema = json.loads((folder / "vectors.schema.json").read_text())
    fields = schema["$defs"]["Operation"]["properties"]
    assert fields["combine"]["enum"] == ["accumulate", "augment", "replace"]
    assert len(fields["op"]["enum"]) == 17
    assert not [own["text"] for own in vectors if needed(notation.parse(own["text"]))]
    omitted = " ".join(json.loads((folder / "manifest.json").read_text())["omitted"])
    assert all(
        kind in omitted for kind in ("programs", "roll", "reductions", "vmap", "forward mode")
    )


@pytest.mark.parametrize("name", ["manifest.json", "founding.jsonl", "vectors.schema.json"])
def test_a_file_that_no_export_wrote_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    assert main(["vectors", "--out", str(tmp_path), "--clause", "coerce.float"]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"mine": true}']


def test_an_earlier_export_is_replaced(exported, tmp_path):
    shutil.copytree(exported[0], tmp_path, dirs_exist_ok=True)
    assert len(export(tmp_path, "--clause", "coerce.float")) < len(exported[1])
