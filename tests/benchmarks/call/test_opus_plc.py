import numpy as np
import pytest
import soundfile

import concealnet
from concealnet_benchmarks.call import opus_plc
from concealnet_benchmarks.harness.clips import Passage
from rtp_calls import speech
from speech_coders import snr_db


@pytest.fixture(scope="module")
def model():
    return concealnet.load()


def test_every_decoder_gives_the_same_audio_without_loss(model):
    payloads = opus_plc.SENDERS[0].payloads(speech(0.5, 16000))
    theirs = opus_plc.by_libopus(None, 0, 16000, payloads)
    assert np.array_equal(opus_plc.from_both_sides(model, 16000, payloads), theirs)
    assert np.array_equal(opus_plc.from_one_side(model, 16000, payloads), theirs)


def test_the_peer_is_given_the_fec(model):
    payloads = opus_plc.SENDERS[1].payloads(speech(1, 16000))
    payloads[30] = None
    gap = slice(30 * 320 + 80, 31 * 320)
    ours, theirs = opus_plc.from_both_sides(model, 16000, payloads), opus_plc.by_libopus(None, 0, 16000, payloads)
    assert snr_db(ours[gap], theirs[gap]) > 60


def test_ours_beats_classic_plc_and_a_missing_peer_is_named(tmp_path, model, monkeypatch):
    monkeypatch.setattr(opus_plc.Opus, "_has_deep_plc", lambda _: False)
    soundfile.write(tmp_path / "a.wav", speech(4, 16000), 16000)
    table = opus_plc.compare([Passage(tmp_path / "a.wav", "a", 0, 4)] * 2, model, None, senders=opus_plc.SENDERS[:1])
    ours, _, classic = (np.array(line.split()[-3:-1], float) for line in table.splitlines()[1:4])
    assert (ours > classic).all()
    assert "Deep PLC is missing" in table
