"""Julia's own arrays, and the fault of Flux.jl#958 planted in an array type."""

import subprocess
from pathlib import Path

import pytest
from adapter_checks import passes
from gate_runs import command, environment, gate
from msgspec.structs import replace

from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

PROJECT = {"JULIA_PROJECT": str(Path(__file__).parents[2] / "examples" / "julia")}
needs_julia = pytest.mark.needs("Julia")
SPELLED = {
    "x = count((2, 3, 4)); x[0, :, [2, 1]]": ["getindex", "view"],
    "x = count((2, 3)); x[[0, 1], [2, 0]]": ["getindex", "view", "CartesianIndex"],
    'x = count((2, 3), layout="tangled"); x[-1, ::-1]': ["getindex", "view"],
    "x = count((2, 3)); x[None, ..., 1:]": ["getindex", "view"],
    "x = count((2, 3)); x[4]": ["getindex", "view"],
    "x = count((3,)); x[[-1]]": ["getindex", "view"],
    "x = count((3,)); x[:5]": ["getindex", "view"],
    "x = count((2, 2), float32); x[:, 0] = [0.5, -0.0]": ["setindex!", ".="],
    "x = count((2, 2)); x[:, :] = [7, 8]": ["setindex!", ".="],
    "x = count((3,)); x[1:] = x[:-1]": ["setindex!", ".="],
    "x = count((2, 3)); take(x, [2, 0], axis=1)": ["selectdim"],
    "x = count((2, 3)); take_along_axis(x, [[2], [0]], 1)": ["CartesianIndex"],
    "x = count((2,)); masked_select(x, [False, True])": ["logical"],
    "x = [[0, 1, 0], [2, 0, 3]]; nonzero(x)": ["findall"],
    "x = count((2, 3)); tile(x, (1, 2))": ["repeat"],
    "x = count((2, 3)); repeat(x, 2, axis=0)": ["repeat"],
    "x = count((2, 3)); roll(x, 1, axis=1)": ["circshift"],
    "x = [2, 0]; one_hot(x, 3)": ["onehot"],
}


def julia(path, **variables):
    words = ["julia", "--startup-file=no", "--compile=min", "-O0", path]
    return subprocess.run(words, env=environment(**variables), capture_output=True, text=True)


@needs_julia
def test_each_spelling_passes_and_so_does_its_reproducer(tmp_path):
    programs = []
    with Session(Settings("julia", shipped_known=False)) as session:
        for text, spellings in SPELLED.items():
            assert passes(session, text)[0] == spellings[0], text
            for spelling in spellings:
                case = replace(parse(text), spelling=spelling)
                (trial,) = session.check(case)
                assert trial.judgement.verdict == "pass", (text, spelling)
                expected = next(iter(session.permitted(case).results), None)
                programs.append(session.backend.reproducer_of("", case, expected, None))
    assert "indexspec" not in "".join(programs).lower()
    modules = (f"module Case{n}\n{program}end\n" for n, program in enumerate(programs))
    (tmp_path / "all.jl").write_text("".join(modules))
    done = julia(tmp_path / "all.jl")
    assert done.returncode == 0, done.stdout + done.stderr


@needs_julia
def test_the_fallback_of_flux_958_is_red_and_its_mend_is_green(tmp_path):
    def run(one_hot):
        backend = f"--backend=julia:Flux958.DeviceArray,Flux958.{one_hot}"
        return gate(tmp_path, backend, "--spec-case=founding/flux-958*", **PROJECT)

    assert run("MendedOneHot").status == 0
    faulty = run("FaultyOneHot")
    assert (faulty.status, [own["clause"] for own in faulty.new]) == (1, ["device.bulk"])

    text = command("indexspec", "issue", tmp_path / "report.json").output
    program = text.partition("```julia\n")[2].partition("```")[0]
    assert "NumPy" not in text
    for one_hot, status in (("FaultyOneHot", 1), ("MendedOneHot", 0)):
        (tmp_path / "issue.jl").write_text(program.replace("FaultyOneHot", one_hot))
        assert julia(tmp_path / "issue.jl", **PROJECT).returncode == status


@needs_julia
@pytest.mark.parametrize(
    ("types", "said"),
    [("Absent.Array", "set JULIA_PROJECT"), ("run(`ls`)", "each with its package")],
)
def test_a_type_that_cannot_be_loaded_has_a_remedy(tmp_path, types, said):
    done = gate(tmp_path, f"--backend=julia:{types}")
    assert (done.status, said in done.output) == (4, True), done.output


def test_a_missing_julia_has_a_remedy(tmp_path):
    done = gate(tmp_path, "--backend=julia", PATH=str(tmp_path))
    assert (done.status, "julialang.org" in done.output) == (4, True), done.output
