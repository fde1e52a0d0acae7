import json
from functools import partial
from itertools import groupby

import pytest

from concealnet_benchmarks.c import measure
from concealnet_benchmarks.c.measure import PEER, Cost, Report, _in_turns
from concealnet_benchmarks.c.table import format_report
from concealnet_cli.main import main


def test_ratios_are_taken_chain_by_chain():
    costs = {PEER: Cost([600, 300], 900, [800, 400], 2000), "C": Cost([20, 15], 30, [80, 50], 100)}
    row = format_report(Report("avx2", 1_400_000, {16000: 119_000}, ["a", "b"], costs, {"C": 31.2}, [])).splitlines()[4]
    assert " ".join(row.split()) == "C 20 / 15 30.0 / 20.0 30.0 80 / 50 10.0 / 8.0 100 31"


def test_paced_systems_take_turns(monkeypatch):
    monkeypatch.setattr(measure, "PACKET_MS", 2)
    order = []

    def times(name, timer):
        return [timer([partial(order.append, name)] * 100)]

    found = _in_turns(times, {"a": "a", "b": "b"})
    assert [len(found[name][0]) for name in "ab"] == [100, 100]
    assert len(list(groupby(order))) > 2


def test_a_length_out_of_range_is_refused(capsys):
    assert main(["bench", "c", "--seconds", "0"])
    assert "seconds must be from 1" in capsys.readouterr().err


@pytest.mark.slow
def test_the_default_model_keeps_to_its_size_and_memory(capsys):
    assert main(["bench", "c", "--seconds", "1", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["library_bytes"] < 1_500_000
    assert max(report["stream_bytes"].values()) < 160_000
    assert min(report["agreement_db"].values()) > 20
    assert all(len(cost["hot_us"]) == 3 for cost in report["costs"].values())
