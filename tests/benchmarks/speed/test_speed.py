import json
import subprocess
import sys

import pytest

from concealnet_benchmarks import speed
from concealnet_benchmarks.speed.calls import Traffic
from concealnet_benchmarks.speed.report import format_speed
from concealnet_cli.main import main


@pytest.mark.parametrize("loss", [0, 0.1, 0.3, 0.7])
def test_traffic_has_the_loss_that_its_row_names(loss):
    assert Traffic(packet_ms=2.5, loss=loss).call(60).lost.mean() == pytest.approx(loss, abs=0.015)


def test_every_part_gives_a_table(monkeypatch, capsys):
    monkeypatch.setitem(speed.SIZES, "small", speed.Size(1, (3,), (1,), 1))
    assert main(["bench", "speed", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    tables = {part: result[part] for part in speed.PART_NAMES}
    assert tables["stream"]["0% loss"]["lost, us"] is None
    assert tables["stream"]["70% loss"]["lost, us"] > 0
    assert list(tables["crowd"]) == ["streams: 3", "receivers: 3"]
    assert "repair, PCMU in a pcap, 1 s" in format_speed(tables)


def test_rtp_is_imported_only_when_it_is_used():
    code = "import sys, concealnet; assert 'concealnet.rtp' not in sys.modules; concealnet.rtp.Receiver"
    subprocess.run([sys.executable, "-c", code], check=True)
