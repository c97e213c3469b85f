import pytest
from diagnosed_runs import report_of
from msgspec.structs import replace

from indexspec.cli import main
from indexspec.report import schema

TEXT = "x = count((3,), int8); x[[0, 2]]"


def shards(folder, *reports):
    paths = [folder / f"{number}.json" for number in range(1, len(reports) + 1)]
    for number, (report, path) in enumerate(zip(reports, paths, strict=True), 1):
        selection = schema.Selection("quick", shard=(number, len(reports)))
        schema.save(replace(report, selection=selection), path)
    return list(map(str, paths))


@pytest.mark.parametrize(
    ("fault", "texts", "status", "said"),
    [("", [TEXT], 0, "PASSED"), ("int8", [TEXT], 1, "FAILED"), ("", [], 5, "NOTHING CHECKED")],
)
def test_the_status_is_that_of_the_whole_run(tmp_path, capsys, fault, texts, status, said):
    given = shards(tmp_path, report_of(""), report_of(fault, *texts))
    assert main(["merge", *given, "--out", str(tmp_path / "all.json")]) == status
    assert capsys.readouterr().out.splitlines()[-1].startswith(said)
    assert schema.load(tmp_path / "all.json").totals.cases == len(texts)


def test_a_shard_is_not_overwritten(tmp_path):
    given = shards(tmp_path, report_of("", TEXT), report_of("", TEXT))
    assert main(["merge", *given, "--out", given[0]]) == 2
    assert schema.load(tmp_path / "1.json").selection.shard == (1, 2)
