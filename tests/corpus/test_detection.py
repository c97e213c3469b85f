from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "detection.py"


def test_the_gate_catches_a_planted_fault_and_passes_the_sound_module(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    import detection

    faults = {fault.name: fault for fault in detection.SETS["first"]}
    assert detection.gate(faults["bool-plane-not-written"], "-k", "founding")[0]
    assert not detection.gate(None)[0]


def test_faults_inside_shipped_deviations_are_caught(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    import detection_inside

    caught = detection_inside.measure("torch-cpu")
    assert len(caught) >= 20
    assert [fault for fault, shown in caught.items() if not shown] == []
