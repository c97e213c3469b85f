import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from adapter_checks import check_reproducers, passes
from gate_runs import cases, gate

from indexspec.adapters import registry
from indexspec.adapters.jax_arrays import platforms
from indexspec.model.errors import Unavailable
from indexspec.reading.notation import parse
from indexspec.session.session import Session, Settings

X = "x = count((3, 4), float32)"
STATIC = [
    ('x = count((3, 4), layout="broadcast"); x[::-1, [2, 0]]', "[]"),
    ('x = count((2, 2, 2), bool, layout="tangled"); x[:, :, 0] = True', "at.set"),
    (f"{X}; x[1:] = x[:-1]", "at.set"),
    (f"{X}; x.at[[0, 0]].add(1.0)", "at.add"),
    (f'{X}; x.at[[7]].get(mode="clamp")', "at.get"),
    (f'{X}; take(x, [13], mode="wrap")', "take"),
    (f"{X}; put_along_axis(x, [[0], [1], [3]], 9.0, axis=1)", "put_along_axis"),
    (f"{X}; masked_fill(x, [True, False, True, False], 9.0)", "where"),
    ("x = [0, 2, 1]; one_hot_map(x, 3)", "nn.one_hot+vmap"),
    (f"{X}; grad(x[[0, 0, 2]], x)", "[]"),
    (f"{X}; v = count((4,), float32); grad(x.at[1].set(v), v)", "at.set"),
]


@pytest.fixture(scope="module", params=["jax-cpu", "jax-cpu-jit"])
def session(request):
    with Session(Settings(request.param)) as session:
        yield session


@pytest.mark.parametrize(("text", "spelling"), STATIC)
def test_spellings_pass(session, text, spelling):
    assert spelling in passes(session, text)


def test_one_compilation_serves_other_contents(session):
    assert passes(session, f"{X}; x[[0, 1]] = 5.0")
    assert passes(session, "x = count((3, 4), float32, start=9); x[[2, 0]] = 5.0")
    assert passes(session, f"{X}; x[[0, 1]] = 6.0")


def test_a_mask_is_traced_only_under_jit(session):
    (trial,) = session.check(parse("x = [1, 2]; x[[True, False]]"))
    assert trial.judgement.verdict == ("unsupported" if session.backend.jit else "pass")


def test_the_64_bit_dtypes_are_on(session):
    assert {"int64", "float64", "complex128", "bfloat16"} <= set(session.description.dtypes)


def test_the_user_can_turn_them_off(tmp_path):
    texts = cases("x = count((3,), int64); x[0]", "x = count((3,), int32); x[0]")
    run = gate(tmp_path, "--backend=jax-cpu", *texts, JAX_ENABLE_X64="0")
    assert run.status == 0, run.output
    assert run.report["unchecked"] == {"unsupported: the dtype int64": 1}


@pytest.mark.parametrize("name", ["jax-cpu", "jax-cpu-jit"])
def test_reproducers_run(name, tmp_path):
    check_reproducers(name, STATIC, tmp_path)


def test_an_element_by_element_map_is_caught(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import jax\njax.vmap = lambda f: lambda a: jax.numpy.asarray([f(v.item()) for v in a])\n"
    )
    case = cases("x = [0, 1]; host_reads(one_hot_map(x, 2))")
    options = "--backend=jax-cpu", "--spec-shrink=0", *case
    assert gate(tmp_path, *options).status == 0
    run = gate(tmp_path, *options, PYTHONPATH=str(tmp_path), JAX_PLATFORMS="cpu")
    assert [finding["clause"] for finding in run.new] == ["device.bulk"]


def test_a_result_on_another_device_is_reported():
    script = (
        "from indexspec.adapters import registry; b = registry.resolve('jax-cpu'); b.open();"
        "x, y = (b.lib.device_put(1, d) for d in b.lib.devices());"
        "print([bool(b.misplaced(result, x)) for result in (x, y, 1.0)])"
    )
    variables = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert output.strip() == b"[False, True, True]"


@pytest.mark.parametrize(
    ("installed", "asked", "platform"),
    [
        (["jax-metal"], "", "METAL"),
        (["jax-mps"], "cpu", "mps"),
        (["metaljax"], "", "metal"),
        (["jax-metal", "jax-mps"], "mps", "mps"),
    ],
)
def test_metal_is_whichever_plugin_is_installed(monkeypatch, installed, asked, platform):
    monkeypatch.setattr(platforms, "_version", dict.fromkeys(installed, "0.1").get)
    monkeypatch.setenv("JAX_PLATFORMS", asked)
    monkeypatch.delenv("JAX_ENABLE_X64", raising=False)
    variables = registry.resolve("jax-metal-jit").variables
    apple = {"ENABLE_PJRT_COMPATIBILITY": "1"} if platform == "METAL" else {}
    assert variables == {"JAX_PLATFORMS": f"{platform},cpu", "JAX_ENABLE_X64": "0", **apple}
    jax = SimpleNamespace(config=SimpleNamespace(jax_enable_x64=False))
    details = platforms.details(jax, "metal", SimpleNamespace(device_kind="Stand-in"))
    assert details["plugin"] == f"{installed[-1]} 0.1"


def test_the_cpu_never_stands_in_for_a_missing_device(monkeypatch):
    monkeypatch.setattr(platforms, "platform_of", lambda kind: "absent")
    backend = registry.resolve("jax-metal")

    def devices(platform):
        raise RuntimeError(f"Unknown backend {platform}")

    with pytest.raises(Unavailable, match=r"no working metal device \(Unknown backend absent"):
        platforms.find(SimpleNamespace(devices=devices), backend.kind, backend.platform)


def test_put_is_not_held_to_dropping_a_stray_index():
    spellings = registry.resolve("jax-cpu").spellings
    assert "put" in spellings(parse("x = count((2,)); put(x, [0, -2], 5)"))
    assert "put" in spellings(parse('x = count((2,)); put(x, [0, 2], 5, mode="clip")'))
    assert "put" not in spellings(parse("x = count((2,)); put(x, [0, 2], 5)"))
