"""A known deviation excuses what it says, and nothing else that happens on its cases."""

import numpy as np
import pytest
from gate_runs import LIBRARY, cases, gate, library
from msgspec.structs import replace

from indexspec.corpus import all_families
from indexspec.judging import known, rules
from indexspec.judging.profile import Profile
from indexspec.judging.trial import judged
from indexspec.model.contents import contents
from indexspec.model.errors import InputError
from indexspec.model.outcome import Blob, Observed
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted
from indexspec.session.session import Session, Settings

X = "x = count((4,)); "
ODD_CASES = [
    (case, permitted(case))
    for family in all_families()
    if family.name.startswith(("examples", "invalid", "bounds", "rank.zero", "empty", "overlap"))
    for case in family.cases("quick")
    if case.elements < 1000
]
ENTRY = """
[[deviation]]
id = "mine"
clause = "array.select"
summary = "Wrong."
behaviour = "{behaviour}"
when = {{ {when} }}
{more}
"""


def trial_under(text, result, behaviour="wrong", facts=None, **fields):
    entry = known.DeviationRecord("it", "array.select", "It.", behaviour, {"rank": ">=0"}, **fields)
    case, observed = parse(text), Observed("[]", "returned", (Blob.of(np.asarray(result)),))
    observed = replace(observed, **facts or {})
    trial = judged(case, permitted(case), observed, Profile(), [known.compiled(entry)])
    assert trial.failed
    return trial


def known_file(folder, behaviour="wrong", when='entry = "array"', more=""):
    (folder / "known.toml").write_text(ENTRY.format(behaviour=behaviour, when=when, more=more))
    return f"--spec-known={folder / 'known.toml'}"


WRONG_WRITES = {
    "shape": [0, 9, 2],
    "dtype": np.array([0, 9, 2, 3], "int32"),
    "selected": [0, 8, 2, 3],
    "unselected": [0, 9, 2, 7],
}


@pytest.mark.parametrize("aspect", WRONG_WRITES)
def test_differs_excuses_only_its_own_aspects(aspect):
    for own, result in WRONG_WRITES.items():
        trial = trial_under(X + "x[[1]] = 9", result, differs=(aspect,))
        assert bool(trial.deviation) == (own == aspect)


def test_differs_can_excuse_zeros_alone():
    assert trial_under(X + "x[[1]] = 9", [0, 9, 0, 0], differs=("zeros",)).deviation
    for result in ([0, 9, 0, 7], *WRONG_WRITES.values()):
        assert not trial_under(X + "x[[1]] = 9", result, differs=("zeros",)).deviation


@pytest.mark.parametrize("result", WRONG_WRITES.values())
def test_an_entry_that_does_not_say_what_differs_excuses_any_result(result):
    assert trial_under(X + "x[[1]] = 9", result).deviation


@pytest.mark.parametrize(("behaviour", "text"), [("wrong", "x[[1]]"), ("accepted", "x[[7]]")])
@pytest.mark.parametrize(
    ("facts", "clause"),
    [({"changed": ("index",)}, "result.operands"), ({"misplaced": "on cpu"}, "device.result")],
)
def test_an_excused_result_does_not_hide_a_side_effect(behaviour, text, facts, clause):
    trial = trial_under(X + text, [3], behaviour, facts)
    assert (trial.deviation, trial.clause) == (None, clause)


BY_RULE = {
    "write-dropped": (X + "x[1] = 9", [0, 1, 2, 3]),
    "added-once": (X + "x.at[[0, 0]].add(5)", [5, 1, 2, 3]),
    "added-each-time": (X + "x[[0, 0]] += 5", [10, 1, 2, 3]),
    "not-added": (X + "x.at[[1]].add(5)", [0, 5, 2, 3]),
    "overwritten-value": (X + "x[1:] = x[:-1]", [0, 0, 0, 2]),
    "promoted-target": (
        "x = array([16777217, 0], int32); x[1] = array(1.0, float32)",
        np.array([16777216, 1], "int32"),
    ),
    "added-in-float64": ("x = [2**60 + 1, 1]; x.at[[0]].add(1)", [2**60, 1]),
    "scalar-in-float32": (X + "x[0] = 16777217.0", [16777216, 1, 2, 3]),
    "value-negated": ("x = zeros(2); x[0] = array(3.0)", [-3.0, 0.0]),
    "target-ties": (
        'x = [1.0]; v = [1.0]; grad(put(x, [0], v, axis=0, reduce="max", include_self=False), v)',
        [0.5],
    ),
    "zero-derivative": ("x = [1.0, 2.0]; jvp(x[::-1], x)", [0.0, 0.0]),
    "partly-written": (X + "x[:2] = 9", [9, 1, 2, 3]),
    "old-or-written": (X + "x[:2] = [7, 8]", [8, 1, 7, 3]),
    "integers-first": ("x = count((2, 3, 4)); x[0, :, [0, 1]]", [[0, 1], [4, 5], [8, 9]]),
    "empty-ellipsis-joins": ("x = count((2, 2, 2)); x[:, [1], ..., [0]]", [[2], [6]]),
    "outer": ("x = count((2, 2)); x[[0, 1], [1, 0]]", [[1, 0], [3, 2]]),
    "column-major": ("x = count((2, 2)); x[ones((2, 2), bool)]", [0, 2, 1, 3]),
    "strides-ignored": ('x = count((2, 2), layout="transposed"); x[[0]]', [[0, 2]]),
    "indices-clipped": (X + "x[[-1]]", [0]),
    "negative-is-stray": (
        'x = array([5, 6], uint8); x.at[[-1]].get(mode="fill")',
        np.array([255], "uint8"),
    ),
    "indices-wrap": (X + "x[[5]]", [1]),
    "mask-as-integers": ("x = count((2,)); x[[True, False]]", [1, 0]),
    "bool-as-integer": (X + "x[True]", 1),
    "newaxis-ignored": (X + "x[None, :2]", [0, 1]),
    "take-by-mask": ("x = [5, 6]; take(x, [False, True], axis=0)", [6]),
    "mask-as-one-axis": ("x = count((2, 2, 2)); x[[[True, False], [False, False]], 1]", [2]),
    "ellipsis-too-long": (
        "x = count((2, 2, 2)); x[..., [[False, True], [False, False]], :]",
        [[1], [5]],
    ),
    "flat-coordinates": ("x = count((2, 3)); gather_nd(x, [[0], [-1]])", [5]),
    "offsets-in-index-dtype": (
        "x = count((53, 5)); x[array([51, 52], uint8), array([4], uint8)]",
        [259, 8],
    ),
    "list-as-tuple": ("x = count((2, 3)); x[list([[0], [1]])]", [1]),
    "slice-length-overflows": (X + "x[::2**63 - 1]", np.zeros(0, "int64")),
    "early-start-wraps": (X + "x[-9::-1]", [3, 2, 1, 0]),
    "negative-zero-is-nonzero": ("x = [0.0, -0.0, 1.0]; nonzero(x)", [[1], [2]]),
    "value-cut": ("x = count((2, 1)); x[:] = [[[8], [9]]]", [[8], [8]]),
    "sum-accumulated": (X + "i = [0, 1, 0]; y = x[i] + 10; x[i] = y; x", [20, 11, 2, 3]),
    "gradient-where-written": (
        "x = count((3,), float64); grad(x.at[1].set(9), x)",
        [0.0, 2.0, 0.0],
    ),
    "tile-as-repeat": ("x = [5, 6]; tile(x, (2,))", [5, 5, 6, 6]),
    "index-cut-to-32-bits": (X + "x[[2**32 + 1]]", [1]),
    "unsigned-as-signed": (X + "x[array([2**64 - 1], uint64)]", [3]),
    "length-in-index-dtype": ("x = count((300,)); take(x, array([-1], int8))", [43]),
    "classes-in-label-dtype": (
        "x = array([1], uint8); one_hot(x, 258)",
        [[int(n % 256 == 1) for n in range(258)]],
    ),
    "sums-in-count-dtype": (
        "x = count((3,)); repeat(x, array([200, 100, 1], uint8))",
        [0] * 44 + [1] * 156 + [2] * 101,
    ),
}


@pytest.mark.parametrize("rule", rules.NAMED)
def test_a_named_rule_excuses_its_own_answer_and_no_garbage(rule):
    text, result = BY_RULE[rule]
    assert trial_under(text, result, "follows", rule=rule).deviation
    garbage = np.full(np.shape(result) if np.size(result) else 1, 77, np.asarray(result).dtype)
    assert not trial_under(text, garbage, "follows", rule=rule).deviation


@pytest.mark.parametrize(
    ("text", "result"),
    [
        (X + "x[1:] = x[:-1]", [0, 0, 3, 2]),
        (X + "x[1:] = x[:-1]", [1, 0, 0, 0]),
        (X + "x[:] = x[::-1]", [1, 3, 3, 1]),
    ],
)
def test_an_overlapping_value_can_only_be_read_early_or_late(text, result):
    assert not trial_under(text, result, "follows", rule="overwritten-value").deviation


def test_differs_needs_a_result_to_describe(tmp_path):
    known_file(tmp_path, "refused", more='differs = ["shape"]')
    with pytest.raises(InputError, match="differs goes only with"):
        Session(Settings("numpy", known=[tmp_path / "known.toml"]))


@pytest.mark.parametrize(
    ("more", "blind"), [("", 2), ('differs = ["selected"]', 2), ('differs = ["shape"]', 0)]
)
def test_cases_on_which_any_values_would_do_are_counted(tmp_path, more, blind):
    given = cases(X + "x[[1]]", X + "x[[2]]", X + "x[[9]]", X + "x[1]")
    run = gate(tmp_path, "--backend=numpy", known_file(tmp_path, more=more), *given)
    assert run.report["totals"]["blind"] == blind
    assert ("Blind on 2 cases (50.00%)" in run.output) == bool(blind)


FAULTY_READ = """
    def read(x, entries, key):
        if isinstance(key, np.ndarray) and x.dtype == "int32":
            faults = {"values": x[entries] ^ 64, "shape": x[entries][None]}
            return faults.get(os.environ["FAULT"], x[entries].astype("int64"))
"""


def test_an_entry_written_for_wrong_values_excuses_no_other_shape_or_dtype(tmp_path):
    path = library(tmp_path, FAULTY_READ, getitem="read")
    given = [LIBRARY, *cases("x = count((4,), int32); x[[1, 2]]")]
    gate(tmp_path, *given, "--spec-write-known=known.toml", FAULT="values", **path)
    later = [*given, "--spec-known=known.toml", "--spec-shrink=0"]
    statuses = [
        gate(tmp_path, *later, FAULT=f, **path).status for f in ("values", "shape", "dtype")
    ]
    assert statuses == [0, 1, 1]


FORWARD_LOOP = """
    def write(x, entries, value):
        if x.ndim == 1 and isinstance(value, np.ndarray) and isinstance(entries[0], slice):
            for position in range(len(value)):
                x[entries][position] = np.asarray(value)[position]
            return True
"""


@pytest.mark.parametrize(("write", "status"), [("x[1:] = x[:-1]", 1), ("x[::2] = x[:3]", 0)])
def test_an_entry_of_numpy_excuses_only_what_numpy_does_on_that_case(tmp_path, write, status):
    path = library(tmp_path, FORWARD_LOOP, setitem="write")
    run = gate(tmp_path, LIBRARY, *cases(f"x = count((5,)); {write}"), "--spec-shrink=0", **path)
    assert (run.status, run.report["totals"]["verdicts"]) == (status, {"wrong": 1})


@pytest.mark.parametrize(("versions", "status"), [("==1.0", 0), (">=1.26", 1)])
def test_a_users_versions_are_those_of_the_library(tmp_path, versions, status):
    path = library(tmp_path, FAULTY_READ, getitem="read")
    mine = known_file(tmp_path, more=f'versions = "{versions}"')
    given = cases("x = count((4,), int32); x[[1, 2]]")
    run = gate(tmp_path, LIBRARY, mine, *given, "--spec-shrink=0", FAULT="values", **path)
    assert run.status == status


def test_numpys_versions_are_those_of_numpy_under_any_adapter():
    with Session(Settings("numpy")) as session:
        own = session.environment
    other = replace(own, version="0.1", details={})
    ids = [{d.record.id for d in known.load(["numpy"], "theirs", where)} for where in (own, other)]
    assert ids[0] == ids[1]


MOSTLY_CRASHES = """
    def read(x, entries, key):
        if x.dtype == "int32" and isinstance(entries[0], slice):
            return x[entries] + 1 if x.ndim == 3 else os.kill(os.getpid(), signal.SIGSEGV)
"""


def test_a_wrong_result_among_known_crashes_is_found(tmp_path):
    path = library(tmp_path, MOSTLY_CRASHES, getitem="read")
    shapes = [*((n,) for n in range(20, 58)), (2, 2, 2), (58,), (59,)]
    given = cases(*(f"x = count({shape}, int32); x[1:]" for shape in shapes))
    mine = known_file(tmp_path, "crash", 'entry = "slice"')
    run = gate(tmp_path, LIBRARY, mine, *given, "--spec-shrink=0", **path)
    assert [finding["verdict"] for finding in run.new] == ["wrong"]
    assert run.report["totals"]["set_aside"] > 0
    assert "set aside: more cases of mine" in run.output


@pytest.mark.parametrize("name", rules.names())
def test_a_rule_can_be_tried_on_any_case(name):
    """A diagnosis tries every rule on whatever failed, and that may be an invalid case."""
    for case, answer in ODD_CASES:
        for got in (None, contents(case.x), *answer.results[:1]):
            with np.errstate(all="ignore"):
                for own in rules.answers([name], case, got, {}):
                    assert own.clauses


LOSSY = """
import os
import numpy as np

class Signless(np.ndarray):
    def __getitem__(self, key):
        return np.asarray(self)[key] * 2 if os.environ.get("FAULT") else np.asarray(self)[key]

def asarray(values):
    return (np.array(values) + float(os.environ["ADDED"])).astype(values.dtype).view(Signless)
"""


@pytest.mark.parametrize(
    ("added", "fault", "status", "blind"), [("0", "", 0, 0), ("0", "on", 1, 0), ("1", "on", 0, 1)]
)
def test_a_call_is_judged_after_an_excused_loss_of_signs(tmp_path, added, fault, status, blind):
    (tmp_path / "signless.py").write_text(LOSSY)
    option = known_file(tmp_path, when='dtype = "float64"')
    path = tmp_path / "known.toml"
    path.write_text(path.read_text().replace("array.select", "transfer.round-trip"))
    options = (
        "--backend=module:signless",
        option,
        "--spec-shrink=0",
        *cases("x = [-0.0, 1.0]; x[:]"),
    )
    run = gate(tmp_path, *options, PYTHONPATH=str(tmp_path), ADDED=added, FAULT=fault)
    assert (run.status, run.report["totals"]["blind"]) == (status, blind), run.output


def test_an_entry_for_sharing_excuses_no_value_of_a_program():
    entry = known.DeviationRecord("it", "program.sharing", "It.", "wrong", {"op": "program"})
    case, observed = parse(X + "y = x[1:]; y[::-1]"), Blob.of(np.array([3, 2, 7]))
    seen = Observed("[] then []", "returned", (observed,))
    trial = judged(case, permitted(case), seen, Profile(), [known.compiled(entry)])
    assert (trial.failed, trial.deviation, known.compiled(entry).takes_any_values) == (
        True,
        None,
        False,
    )


@pytest.mark.parametrize(("left", "excused"), [([9, 1, 2, 3], True), ([9, 1, 0, 0], False)])
def test_an_entry_can_say_that_a_refusal_changes_only_the_selected_positions(left, excused):
    when = {"op": "setitem"}
    entries = [
        known.DeviationRecord("raises", "write.select", "It.", "refused", when),
        known.DeviationRecord(
            "half", "bounds.refused-write", "It.", "wrong", when, differs=("selected",)
        ),
    ]
    case, seen = parse(X + "x[:2] = 9"), Observed("[]", "raised", (Blob.of(np.array(left)),))
    compiled = list(map(known.compiled, entries))
    assert bool(judged(case, permitted(case), seen, Profile(), compiled).deviation) == excused
    for alone in compiled:
        assert not judged(case, permitted(case), seen, Profile(), [alone]).deviation


def test_a_member_counts_as_under_the_derivative_of_its_batch():
    text = (
        "x = [0.0, 1.0]; i = [[1, 0], [0, 1]]; v = [1.0, 2.0]; spelling = 'index_reduce'; "
        "grad(vmap(put(x, i, v, axis=0, reduce='min', include_self=False), i=0), v)"
    )
    with Session(Settings("torch-cpu", in_process=True)) as session:
        (trial,) = session.check(parse(text))
        assert trial.deviation.id == "reduce-tie-with-excluded"
        assert not session.is_blind(trial)


def test_a_known_crash_is_not_run_in_the_gates_own_process(tmp_path):
    given = cases(X + "repeat(x, 2**62)", X + "x[1]")
    run = gate(tmp_path, "--backend=numpy", "--spec-in-process", *given)
    assert run.status == 0, run.output
    assert "repeat-overflow" in run.output
