import numpy as np
import pytest
import torch
from gate_runs import cases, gate
from msgspec.structs import replace

from indexspec import corpus
from indexspec.adapters import registry
from indexspec.adapters.spelling import Call, Spelling
from indexspec.adapters.transforms import over_arrays
from indexspec.judging.judge import judge
from indexspec.judging.profile import Profile
from indexspec.model.operations import OPERATIONS
from indexspec.model.programs import STEP_JOINT, is_indexing
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted, typed

NAMED = """masked_select masked_fill_ masked_scatter_ index_select index_put_ index_add_ index_copy_
index_fill_ gather scatter_ take take_along_dim tile repeat one_hot""".split()


def opened(name):
    adapter = registry.resolve(name)
    adapter.open()
    return adapter


def test_without_known_deviations_torch_is_red_under_the_right_clauses(tmp_path):
    given = cases(
        "x = count((2, 3, 4)); x[0, :, [0, 1]]",
        "x = count((2, 3, 4)); x[:, [0, 1, 2], ..., [1, 2, 3]]",
        "x = count((3,)); x[::-1]",
        "x = count((2, 3)); x[..., 0, 0, ...]",
    )
    run = gate(tmp_path, "--backend=torch-cpu", "--spec-no-known", *given)
    assert run.status == 1
    assert {(finding["clause"], finding["verdict"]) for finding in run.new} == {
        ("mixed.separated", "wrong"),
        ("mixed.empty-ellipsis", "wrong"),
        ("slice.negative-step", "refused"),
        ("ellipsis.single", "accepted"),
    }


def spelled_steps(adapter, case):
    ops = [step.op for step in case.program.steps if is_indexing(step)]
    for name in adapter.spellings(case) if ops else ():
        yield from zip(ops, name.split(STEP_JOINT), strict=True)


def test_the_corpus_reaches_every_spelling():
    adapter = registry.resolve("torch-cpu")
    reached = {
        (op, name)
        for family in corpus.all_families()
        for case in family.cases("quick")
        for op, name in spelled_steps(adapter, typed(case))
    }
    under_test = [spelling for spelling in adapter.table if not OPERATIONS[spelling.op].form]
    assert reached == {(spelling.op, spelling.name) for spelling in under_test}
    assert {name for _, name in reached} >= set(NAMED)


def test_mapping_one_element_at_a_time_is_caught():
    """The fallback of Flux.jl#958, on a device that is not the host."""

    def one_at_a_time(call):
        hot = torch.nn.functional.one_hot(call.x, call.case.sizes[0])
        mapped = [2 * element.item() + 1 for element in hot.reshape(-1)]
        return torch.tensor(mapped).reshape(hot.shape).to(hot.device)

    case = parse("x = array([1, 0, 2]); host_reads(one_hot_map(x, 3))")
    honest, faulty = opened("torch-lazy"), opened("torch-lazy")
    faulty.table = [Spelling("one_hot_map", "one_hot", one_at_a_time)]
    good, bad = (
        judge(case, permitted(case), adapter.observe(case, "one_hot"), Profile())
        for adapter in (honest, faulty)
    )
    assert good.verdict == "pass"
    assert (bad.verdict, bad.clause) == ("wrong", "device.bulk")


def test_operands_and_views_live_where_the_case_says():
    seen = []
    adapter = opened("torch-lazy")
    adapter.table = [Spelling("getitem", "[]", lambda call: seen.append(call) or call.x.cpu())]
    text = 'x = count((2, 3), layout="transposed"); i = array([0], place="host"); x[i, [1]]'
    observed = adapter.observe(parse(text), "[]")
    assert [t.device.type for t in (seen[0].x, *seen[0].entries)] == ["lazy", "cpu", "lazy"]
    assert "on cpu" in observed.misplaced


@pytest.mark.parametrize("dtype", ["bfloat16", "complex64", "bool"])
def test_transfer_keeps_every_bit(dtype):
    case = parse(f'x = count((3, 2), {dtype}, layout="tangled"); x[...]')
    observed = opened("torch-cpu").observe(case, "[]")
    assert np.array_equal(observed.result.values(), permitted(case).results[0])


@pytest.mark.needs("a C++ compiler")
def test_a_compiled_case_counts_only_if_its_graph_ran(monkeypatch):
    adapter = registry.resolve("torch-cpu-compile")
    monkeypatch.setattr(adapter, "_compile", lambda function, level: function)
    adapter.open()
    observed = adapter.observe(parse("x = count((3,)); x[[1]]"), "[]")
    assert (observed.status, observed.result) == ("unsupported", None)


@pytest.mark.needs("a C++ compiler")
@pytest.mark.parametrize("level", ["static", "dynamic", "resized", "exported"])
def test_one_graph_answers_several_cases(level):
    texts = ["x = count((3, 2)); x[1:, [1, 0]]", "x = count((4,), float32); x[[2, 0]] = 7"]
    cases = [replace(parse(text), spelling="[]", levels=(("graph", level),)) for text in texts]
    seen = opened("torch-cpu-compile").observe_together(cases)
    for case, observed in zip(cases, seen, strict=True):
        assert np.array_equal(observed.result.values(), permitted(case).results[0])


@pytest.mark.needs("a C++ compiler")
def test_a_case_that_fixes_its_lengths_leaves_the_others_in_its_graph_dynamic(monkeypatch):
    adapter, shapes = opened("torch-cpu-compile"), []

    def traced_only(graph, inputs):
        given = (n.meta["example_value"] for n in graph.graph.find_nodes(op="placeholder"))
        shapes.extend(own.shape for own in given if isinstance(own, torch.Tensor))
        return graph.forward

    monkeypatch.setattr(torch._inductor, "compile", traced_only)
    texts = [
        'x = count((3, 2)); spelling = "take_along_dim"; take_along_axis(x, [[0, 1]], axis=0)',
        'x = count((3, 3)); spelling = "[]"; x[:, None]',
    ]
    adapter.observe_together([parse(f'graph = "dynamic"; {text}') for text in texts])
    assert [isinstance(n, torch.SymInt) and not str(n).isdigit() for n in shapes[-1]] == [True] * 2
    assert str(shapes[0]) == "torch.Size([3, 2])"


@pytest.mark.needs("a C++ compiler")
def test_a_damaged_kernel_in_the_cache_is_compiled_again(tmp_path):
    cache = tmp_path / "cache"
    cache.mkdir()
    (users := cache / "users.so").write_text("a kernel of the user's")
    variables = {"TORCHINDUCTOR_CACHE_DIR": str(cache)}

    def kernels_after(text):
        given = cases(f'graph = "static"; spelling = "[]"; {text}')
        run = gate(tmp_path, "--backend=torch-cpu-compile", "--spec-shrink=0", *given, **variables)
        assert run.status == 0, run.output
        assert run.report["totals"]["verdicts"]["pass"]
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*.so")}

    sound = kernels_after("x = count((3,)); x[1:]")
    (kernel,) = kernels_after("x = count((5,)); x[[3, 1]]").keys() - sound.keys()
    kernel.write_bytes(kernel.read_bytes()[:100])
    assert sound.items() < kernels_after("x = count((5,)); x[[3, 1]]").items()
    assert users.read_text() == "a kernel of the user's"


@pytest.mark.needs("a C++ compiler")
def test_a_compilers_error_names_inductor_and_nothing_of_ours(monkeypatch):
    def failing(graph, inputs):
        raise ValueError("no lowering")

    adapter = opened("torch-cpu-compile")
    monkeypatch.setattr(torch._inductor, "compile", failing)
    message = adapter.observe(parse("x = count((3,)); x[[1]]"), "[]").message
    assert "backend='inductor' raised:\nValueError: no lowering" in message
    assert "counting" not in message


@pytest.mark.parametrize(
    ("line", "is_taken"),
    [
        ("x = [1.0, inf]; x[:] = array([-0.0, 2.0])", True),
        ("x = [1.0, nan]; x[:]", False),
        ("x = [1.0, 2.0]; x[:] = nans((2,), float64)", False),
    ],
)
def test_no_nan_is_negated_for_a_lazy_view(line, is_taken):
    """CUDA's negation gives every NaN the same bits, which indexing would be blamed for."""
    assert ("[] on lazy views" in opened("torch-cpu").spellings(parse(line))) == is_taken


@pytest.mark.parametrize(
    ("line", "first"), [("x[0:] = v[0:]; v *= 2; x", "v"), ("x *= 2; x[0:] = v[0:]; x", "x")]
)
def test_a_compiler_gets_the_inputs_in_the_order_of_their_first_use(line, first):
    case = typed(parse(f"x = count((2,)); v = count((2,), start=50); {line}"))
    call = Call(None, case, "x", (), "v")
    assert over_arrays(None, call)[1][0] == first
