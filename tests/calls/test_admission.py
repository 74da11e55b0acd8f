import itertools

import pytest

from timbrel.app.calls import admission
from timbrel.app.calls.admission import FEW_STREAMS, MAX_LOAD, Admission


@pytest.fixture
def run(monkeypatch):
    """Lets ten seconds pass, in which the streams use `load` of a core."""
    clock, cpu = itertools.count(), 0.0
    monkeypatch.setattr(admission, "monotonic", lambda: next(clock))

    def run(gate, load, audio_seconds, delay=0.001):
        nonlocal cpu
        for _ in range(10):
            cpu += load
            gate.count_step(audio_seconds, delay)
            gate.measure(cpu, 0)

    return run


def holding(count, cost=0.001):
    gate = Admission(10_000)
    for _ in range(count):
        gate.add(cost)
    return gate


def test_a_burst_is_cut_off_before_any_measurement():
    assert holding(round(MAX_LOAD / 0.005) - 1, 0.005).has_room()
    assert not holding(round(MAX_LOAD / 0.005) + 1, 0.005).has_room()


def test_streams_that_cost_more_than_expected_fill_the_worker_until_some_end(run):
    gate = holding(50)
    run(gate, 0.95, 50)
    assert not gate.has_room()
    for _ in range(15):
        gate.remove(0.001)
    assert gate.has_room()


def test_a_fast_sender_does_not_shut_others_out(run):
    gate = holding(50)
    run(gate, 1.0, 250)
    assert gate.has_room()


@pytest.mark.parametrize(("count", "room"), [(FEW_STREAMS - 1, True), (FEW_STREAMS, False)])
def test_lateness_closes_a_busy_worker(run, count, room):
    gate = holding(count)
    run(gate, 0.3, count, delay=0.2)
    assert gate.has_room() is room
