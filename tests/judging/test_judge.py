import numpy as np
import pytest

from indexspec.adapters.numpy_like import NumpyAdapter
from indexspec.judging.judge import judge
from indexspec.judging.profile import Profile
from indexspec.model.notation import parse
from indexspec.model.outcome import Blob, Observed
from indexspec.reference.cases import permitted

X = "x = count((4,)); "


def verdict(text, result=None, status="returned", profile=None, **facts):
    profile = profile or Profile()
    case = parse(text)
    blobs = () if result is None else (Blob.of(np.asarray(result)),)
    observed = Observed("[]", status, blobs, **facts)
    judgement = judge(case, permitted(case, profile.choices), observed, profile)
    return judgement.verdict, judgement.clause


@pytest.mark.parametrize(
    ("text", "result", "facts", "clause"),
    [
        (X + "x[[1]]", np.array([1], "int32"), {}, "result.dtype"),
        (X + "x[[1]]", [[1]], {}, "array.select"),
        ("x = array([-0.0]); x[[0]]", [0.0], {}, "array.select"),
        ("x = nans((1,), float64); x[[0]]", [np.nan], {}, "result.bits"),
        (X + "x[[1]]", [1], {"shares": True}, "view.copy"),
        (X + "x[1:2]", [1], {"shares": False}, "view.basic"),
        (X + "x[[1]]", [1], {"changed": ("index",)}, "result.operands"),
        (X + "x[[1]]", [1], {"misplaced": "on cpu"}, "device.result"),
        (X + "x[[1]]", [1], {"fallback": "ran on the CPU"}, "device.fallback"),
        (X + "host_reads(x[[1]])", [1], {"host_reads": (4, 16)}, "device.bulk"),
        (X + "x[1] = 9", [7, 9, 2, 3], {}, "write.untouched"),
        (X + "x[1] = 9", [0, 9, 2, 3], {"changed": ("outside",)}, "write.untouched"),
        (X + "x[1] = 9", [0, 9, 2, 3], {"changed": ("x",), "functional": True}, "write.functional"),
        (X + "x[[1, 1]] = [7, 8]", [0, 15, 2, 3], {}, "write.duplicates"),
        (X + "x[[1, 1]] = [7, 8]", [0, 1, 2, 3], {}, "write.duplicates"),
        (X + "x[[1, 1, 2, 2]] = [6, 7, 8, 9]", [0, 8, 9, 3], {}, "write.duplicates"),
    ],
)
def test_wrong(text, result, facts, clause):
    assert verdict(text, result, **facts) == ("wrong", clause)


@pytest.mark.parametrize(
    ("text", "result", "facts"),
    [
        (X + "x[[1, 1]] = [7, 8]", [0, 7, 2, 3], {}),
        (X + "x[[1, 1]] = [7, 8]", [0, 8, 2, 3], {}),
        (X + "host_reads(x[[1]])", [1], {"host_reads": (2, 2)}),
        ("x = zeros((1,)); x[0] = nan", [-np.nan], {}),
        ("x = array([1]); one_hot(x, 2)", np.array([[0, 1]], "float32"), {}),
    ],
)
def test_permitted_variation(text, result, facts):
    assert verdict(text, result, **facts)[0] == "pass"


def half(*values):
    return np.array(values, "float16")


INEXACT = "x = zeros((2,), float16); x.at[[0, 0, 0, 0, 1, 1]].add(array({}, float16))"


@pytest.mark.parametrize(
    ("addends", "result", "expected"),
    [
        ([1024, 0.375, 0.375, 0.375, 1, 2], half(1024, 3), "pass"),
        ([1024, 0.375, 0.375, 0.375, 1, 2], half(1025, 3), "pass"),  # the small ones first
        ([1024, 0.375, 0.375, 0.375, 1, 2], half(1.125, 3), "wrong"),
        ([1024, 0.375, 0.375, 0.375, 1, 2], half(1025, 3.002), "wrong"),  # that sum is exact
        ([1024, 1, 1, 1, 1, 2], half(1026, 3), "wrong"),
        ([6e4, 6e4, -6e4, -6e4, 1, 2], half(0, 3), "pass"),  # in order, it overflows
    ],
)
def test_only_an_inexact_sum_may_round_otherwise(addends, result, expected):
    assert verdict(INEXACT.format(addends), result)[0] == expected


def test_a_sum_of_two_terms_has_one_rounding():
    text = "x = array([1024.0], float16); x.at[[0]].add(array([0.375], float16))"
    assert [verdict(text, half(own))[0] for own in (1024, 1025)] == ["pass", "wrong"]


def test_each_member_of_a_batch_has_its_own_rounding():
    case = "x = zeros((1,), float16); v = array({}, float16); vmap(x.at[[0, 0, 0]].add(v), v=0)"
    text = case.format([[1, 1, 1], [1024, 0.375, 0.375]])
    assert verdict(text, half([3], [1025]))[0] == "pass"
    assert verdict(text, half([3.002], [1024]))[0] == "wrong"


def test_refusals():
    assert verdict(X + "x[4]", 0) == ("accepted", "bounds.integer")
    assert verdict(X + "x[4]", status="raised", error_classes=("KeyError",))[0] == "pass"
    assert verdict(X + "x[3]", status="raised") == ("refused", "int.select")


def test_what_a_refused_write_leaves_behind():
    write, partial = X + "x[[0, 9]] = 7", Profile(choices={"bounds.refused-write": "partial"})
    assert verdict(write, [7, 1, 2, 3], "raised") == ("wrong", "bounds.refused-write")
    assert verdict(write, [7, 1, 2, 3], "raised", partial)[0] == "pass"
    assert verdict(write, [7, 1, 2, 7], "raised", partial) == ("wrong", "bounds.refused-write")


def test_an_unsupported_feature_excuses_a_refusal_but_no_wrong_result():
    read, lacking = X + "x[list([1])]", Profile(unsupported={"coerce.list"})
    assert verdict(read, status="raised", profile=lacking) == ("unsupported", "coerce.list")
    assert verdict(read, [2], profile=lacking)[0] == "wrong"


@pytest.mark.parametrize(
    ("kept", "expected"), [(2.0**-24, "pass"), (-(2.0**-24), "pass"), (0.0, "pass"), (1.0, "wrong")]
)
def test_where_subnormals_may_be_flushed_a_repeated_position_may_still_keep_any(kept, expected):
    text = "x = ones((1,), float32); x[[0, 0]] = array([-2**-24, 2**-24], float16)"
    text = text.replace("2**-24", str(2.0**-24))
    flushing = Profile(choices={"result.subnormal": "flush"})
    assert verdict(text, np.array([kept], "float32"), profile=flushing)[0] == expected


@pytest.mark.parametrize(
    ("operation", "choices"),
    [
        ("x[0] = 1.5", {}),
        ("x.at[[0]].add(1.5)", {}),
        ("x[[0, 9]] = nans((2,), float32)", {"bounds.write": "drop"}),
        ("x[[9, 1]]", {"bounds.read": "fill"}),
        ("x[[9, 1]]", {"bounds.read": "clamp"}),
    ],
)
def test_a_nan_that_is_only_moved_or_left_alone_keeps_its_bits(operation, choices):
    text = f"x = nans((4,), float32); {operation}"
    result = permitted(parse(text), choices).results[0].copy()
    result[1] = np.nan
    assert verdict(text, result, profile=Profile(choices=choices))[0] == "wrong"


def test_a_fill_is_any_nan():
    filling = Profile(choices={"bounds.read": "fill"})
    assert verdict("x = zeros((1,)); x[[9]]", [-np.nan], profile=filling)[0] == "pass"


def test_a_case_that_counts_host_reads_keeps_every_other_check():
    adapter = NumpyAdapter("numpy")
    adapter.open()
    adapter.count_host_reads = lambda action: 0
    adapter.misplaced = lambda result, x: "on the host"
    observed = adapter.observe(parse(X + "host_reads(x[[1]])"), "[]")
    assert (observed.host_reads, observed.misplaced, observed.shares) == (
        (0, 0),
        "on the host",
        False,
    )


def test_the_result_beside_a_derivative_is_judged_and_counts_only_where_it_is_given():
    case = parse("x = [2.0, 3.0]; grad(x[[1]], x)")

    def judgement(*outputs):
        blobs = tuple(Blob.of(np.array(values)) for values in outputs)
        return judge(case, permitted(case), Observed("[]", "returned", blobs), Profile())

    wrong = judgement([0.0, 1.0], [2.0])
    assert (wrong.verdict, wrong.clause) == ("wrong", "grad.result")
    assert "grad.result" in judgement([0.0, 1.0], [3.0]).checked
    assert "grad.result" not in {*judgement([0.0, 1.0]).checked, *permitted(case).clauses}
