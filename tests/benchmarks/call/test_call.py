import json

import numpy as np
import pytest
import soundfile

from concealnet_benchmarks.call import CODECS, NETWORKS, networks, senders
from concealnet_benchmarks.call.alignment import delays_seconds
from concealnet_benchmarks.call.trials import carry, through_neteq
from concealnet_benchmarks.peers import neteq
from concealnet_cli.main import main
from rtp_calls import speech

needs_neteq = pytest.mark.skipif(not neteq.HEADERS.is_dir(), reason="needs Debian's libtgowt-dev")


@pytest.fixture
def data(tmp_path):
    soundfile.write(tmp_path / "speech.wav", speech(19, 16000), 16000)
    return tmp_path


def bench(data, *options):
    return main(["bench", "call", "--data", str(data), "--jobs", "1", "--only", "networks", *map(str, options)])


def test_the_command_offers_every_codec_and_network():
    assert (tuple(senders.SENDERS), tuple(networks.NETWORKS)) == (CODECS, NETWORKS)


def test_a_network_loses_delays_and_stalls_as_stated():
    ticks = carry(range(20000), "wifi", 0, 0)
    delays_ms = np.array([10 * tick - 20 * index for tick, arrived in enumerate(ticks) for index in arrived])
    assert 1 - len(delays_ms) / 20000 == pytest.approx(networks.NETWORKS["wifi"].loss.loss_rate, abs=0.005)
    assert (delays_ms.min(), np.median(delays_ms), delays_ms.max()) == (10, 10, 250)
    assert sum(len(arrived) >= 4 for arrived in ticks) == pytest.approx(100, abs=25)


def test_delay_is_found_on_both_sides_of_a_change(pcm):
    played = np.concatenate([np.zeros(800), pcm[:16000], np.zeros(1600), pcm[16000:]]).astype(np.int16)
    delays = delays_seconds(pcm, played, 16000)
    assert (delays[0], delays[-1], len(set(delays))) == (0.05, 0.15, 2)


def test_less_speech_than_a_call_is_refused(tmp_path, capsys, pcm):
    soundfile.write(tmp_path / "speech.wav", pcm, 16000)
    assert bench(tmp_path) == 1
    assert "18 s" in capsys.readouterr().err


def test_a_missing_neteq_is_reported_and_the_rest_goes_on(data, monkeypatch, capsys):
    monkeypatch.setattr(neteq, "HEADERS", data / "nowhere")
    assert bench(data, "--codecs", "pcmu", "--networks", "lossy", "--metrics", "pesq", "-o", data / "calls.png") == 0
    out = capsys.readouterr().out
    assert "NetEQ is missing: it needs Debian's libtgowt-dev" in out
    assert out.splitlines()[1].split()[:3] == ["PCMU", "lossy", "ConcealNet"]
    assert (data / "calls.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@needs_neteq
def test_neteq_plays_every_codec(tmp_path):
    program = neteq.build_neteq(tmp_path)
    for sender in senders.SENDERS.values():
        audio = speech(3, sender.sample_rate)
        ticks = [arrived for datagram in sender.datagrams(audio) for arrived in ([datagram], [])]
        delays = delays_seconds(audio, through_neteq(program, sender, ticks), sender.sample_rate)
        assert len(delays) >= 6
        assert delays.max() < 0.1


@pytest.mark.slow
@needs_neteq
def test_the_receiver_sounds_better_than_neteq_with_less_delay(data, capsys):
    assert bench(data, "--codecs", "l16", "--metrics", "pesq", "--json") == 0
    margin = json.loads(capsys.readouterr().out)["rows"][-1]
    assert (margin["network"], margin["receiver"]) == ("mean", "difference")
    assert margin["scores"]["pesq"]["mean"] > 0.3
    assert margin["scores"]["delay_ms"]["mean"] < 0
