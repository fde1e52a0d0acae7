"""The stream's contract, as seeded properties on every backend."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.plc.concealer import play_through
from concealnet.plc.repairer import runs
from concealnet_data.audio.reading import resample

SETTINGS = [(16000, 0), (16000, 3), (16000, 20), (16000, 100), (8000, 0), (8000, 20), (44100, 0), (48000, 33.3)]


def random_call(speech, seed, rate=16000, seconds=0.6):
    """Speech with gaps and received runs from one sample to 60 ms long, and sometimes a gap at either end."""
    rng = np.random.default_rng(seed)
    start = rng.integers(len(speech) - 16000)
    audio = resample(speech[start : start + round(16000 * seconds)], 16000, rate)
    lengths = np.ceil((rate * 0.06) ** rng.random(len(audio))).astype(int)
    lengths[rng.random(len(lengths)) < 0.5] = rate // 50
    lost = np.repeat((np.arange(len(lengths)) + seed) % 2 == 0, lengths)[: len(audio)]
    return np.rint(audio * 32768).astype(np.int16), lost


def in_pieces(stream, audio, lost, rng):
    parts = [stream.process(audio[:0])]
    for start, stop, is_lost in runs(lost):
        cuts = np.sort(rng.integers(start, stop + 1, rng.choice([0, 3, 30])))
        for a, b in pairwise([start, *cuts, stop]):
            parts.append(stream.conceal(b - a) if is_lost else stream.process(audio[a:b]))
            assert len(parts[-1]) == b - a
    return np.concatenate([*parts, stream.flush()])


def near_gaps(lost, samples_after):
    places = np.arange(len(lost))
    return places - np.maximum.accumulate(np.where(lost, places, -np.inf)) <= samples_after


@pytest.mark.parametrize(("rate", "lookahead_ms"), SETTINGS)
def test_how_calls_are_cut_changes_nothing(model, speech, rate, lookahead_ms):
    for seed in range(3):
        audio, lost = random_call(speech, seed, rate)
        stream = model.stream(rate, lookahead_ms)
        pieces = in_pieces(stream, audio, lost, np.random.default_rng(seed))
        whole = play_through(model.stream(rate, lookahead_ms), audio, lost)
        assert stream.delay_samples == round(lookahead_ms * rate / 1000)
        assert pieces.dtype == np.int16
        assert not pieces[: stream.delay_samples].any()
        np.testing.assert_array_equal(pieces[stream.delay_samples :], whole)
        assert whole[lost].any()


def test_one_sample_at_a_time_equals_whole_packets(fastest, speech):
    audio, lost = random_call(speech, 5, seconds=0.25)
    stream = fastest.stream(lookahead_ms=20)
    singles = [stream.conceal(1) if gone else stream.process(audio[i : i + 1]) for i, gone in enumerate(lost)]
    expected = play_through(fastest.stream(lookahead_ms=20), audio, lost)
    np.testing.assert_array_equal(np.concatenate([*singles, stream.flush()])[320:], expected)


@pytest.mark.parametrize("dtype", [np.int16, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("lookahead_ms", [0, 20])
def test_received_audio_is_bit_exact_from_5_ms_after_a_gap(model, speech, dtype, lookahead_ms):
    audio, lost = random_call(speech, 7)
    if dtype != np.int16:
        audio = (audio / 1.1 / np.abs(audio).max() * 1.3).astype(dtype)
    original = audio.copy()
    output = play_through(model.stream(lookahead_ms=lookahead_ms), audio, lost)
    untouched = ~near_gaps(lost, 80)
    assert output.dtype == dtype
    assert untouched.sum() > 1000
    np.testing.assert_array_equal(output[untouched], audio[untouched])
    np.testing.assert_array_equal(audio, original)


@pytest.mark.parametrize("rate", SAMPLE_RATES)
def test_every_rate_passes_audio_through_and_fills_a_gap(default, speech, rate):
    audio = resample(speech[:48000], 16000, rate)
    lost = np.arange(len(audio)) // (rate // 100) % 9 == 8
    for output in (play_through(default.stream(rate), audio, lost), default.repair(audio, lost, rate)):
        untouched = ~near_gaps(lost, rate // 200)
        np.testing.assert_array_equal(output[untouched], audio[untouched])
        assert ccc(audio[lost], output[lost]) > 0.6


def test_reset_equals_a_new_stream(model, speech):
    audio, lost = random_call(speech, 1)
    stream = model.stream(lookahead_ms=20)
    stream.process(speech[:4321])
    stream.conceal(77)
    stream.reset()
    assert stream.stats == model.stream().stats
    assert stream.conceal(0).dtype == np.float32
    expected = play_through(model.stream(lookahead_ms=20), audio, lost)
    np.testing.assert_array_equal(play_through(stream, audio, lost), expected)


@pytest.mark.parametrize("gain", [2.0**-4, 2.0**-14])
def test_output_scales_with_the_input(model, speech, gain):
    pcm, lost = random_call(speech, 3)
    audio = pcm / np.float32(32768)
    loud, quiet = (play_through(model.stream(), audio * scale, lost) for scale in (1, gain))
    assert np.abs(quiet / gain - loud).max() < 0.01 * np.abs(loud).max()


def test_threads_sharing_a_model_agree_with_one_thread(model, speech):
    def run(seed):
        return play_through(model.stream(lookahead_ms=seed % 2 * 20), *random_call(speech, seed))

    with ThreadPoolExecutor(4) as pool:
        for seed, output in enumerate(pool.map(run, range(6))):
            np.testing.assert_array_equal(output, run(seed))


def test_a_new_stream_conceals_with_float32_zeros(model):
    output = model.stream().conceal(500)
    assert output.dtype == np.float32
    np.testing.assert_array_equal(output, np.zeros(500))


def test_out_is_filled_and_may_be_the_input(fastest, pcm):
    plain, filling = fastest.stream(lookahead_ms=5), fastest.stream(lookahead_ms=5)
    for start, stop in [(0, 5000), (5320, 5640)]:
        buffer, gap = pcm[start:stop].copy(), np.empty(320, np.int16)
        assert filling.process(buffer, out=buffer) is buffer
        np.testing.assert_array_equal(buffer, plain.process(pcm[start:stop]))
        buffer[:] = 0  # The stream must not have kept it.
        assert filling.conceal(320, out=gap) is gap
        np.testing.assert_array_equal(gap, plain.conceal(320))


@pytest.mark.parametrize("dtype", [np.int16, np.float16, np.float32, np.float64])
def test_strided_and_read_only_arrays_give_what_plain_ones_do(fastest, pcm, dtype):
    audio = pcm[:5000] if dtype == np.int16 else (pcm[:5000] / 32768).astype(dtype)
    column = np.frombuffer(np.repeat(audio, 2).tobytes(), dtype)[::2]
    plain, odd = fastest.stream(), fastest.stream()
    for start, stop, two_sided in [(0, 4000, False), (4100, 4400, True), (4500, 4800, False)]:
        played, gap = np.empty(2 * (stop - start), dtype)[::2], np.empty(200, dtype)[::2]
        np.testing.assert_array_equal(odd.process(column[start:stop], played), plain.process(audio[start:stop]))
        odd.conceal(100, gap, column[stop + 100 :] if two_sided else None)
        np.testing.assert_array_equal(gap, plain.conceal(100, None, audio[stop + 100 :] if two_sided else None))
        assert gap.any()
    assert odd.stats == plain.stats


def test_floats_beyond_full_scale_saturate_when_the_type_changes(default):
    stream = default.stream(lookahead_ms=1)
    stream.process(np.full(16, 1.5, np.float32))
    np.testing.assert_array_equal(stream.process(np.zeros(16, np.int16)), np.full(16, 32767))


@pytest.mark.parametrize("rate", [16000, 48000])
def test_the_extrapolation_is_what_conceal_plays_and_changes_nothing(model, pcm, rate):
    asked, plain = model.stream(rate), model.stream(rate)
    for start in (0, 4130, 4270):
        packet = pcm[start : start + (140 if start else 4130)]
        asked.extrapolation(50)
        np.testing.assert_array_equal(asked.process(packet), plain.process(packet))
        foreseen = asked.extrapolation(900)
        np.testing.assert_array_equal(asked.conceal(330), foreseen[:330])
        np.testing.assert_array_equal(asked.extrapolation(900), foreseen)
        np.testing.assert_array_equal(asked.conceal(200), plain.conceal(530)[330:])
    assert foreseen.any()
    assert asked.stats == plain.stats


def test_stats_count_samples_and_gaps(default, pcm):
    stream = default.stream()
    for packet in (pcm[:300], None, None, pcm[:50], None):
        stream.conceal(160) if packet is None else stream.process(packet)
    assert (stream.stats.received_samples, stream.stats.concealed_samples, stream.stats.gaps) == (350, 480, 2)
    assert len(stream.flush()) == 0


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda s: s.process(np.array([0.1, np.nan], np.float32)), ValueError, "NaN"),
        (lambda s: s.process(np.array([np.inf])), ValueError, "infinity"),
        (lambda s: s.process(np.array([1e30], np.float32)), ValueError, "within about"),
        (lambda s: s.process(np.array([900.0, -12.0])), ValueError, "32768"),
        (lambda s: s.process(np.zeros((160, 2), np.int16)), ValueError, "1-D"),
        (lambda s: s.process(np.zeros(160, np.int32)), TypeError, "int32"),
        (lambda s: s.process(np.zeros(160, ">i2")), TypeError, "byte order"),
        (lambda s: s.process(b"\0\0"), TypeError, "frombuffer"),
        (lambda s: s.process(np.zeros(9, np.int16), out=np.zeros(8, np.int16)), ValueError, "9 samples"),
        (lambda s: s.process(np.zeros(9, np.int16), out=np.frombuffer(bytes(18), np.int16)), ValueError, "read-only"),
        (lambda s: s.conceal(9, out=np.zeros(9, np.float32)), TypeError, "int16"),
        (lambda s: s.conceal(-1), ValueError, "-1"),
        (lambda s: s.conceal(10**12), ValueError, "an hour"),
        (lambda s: s.conceal(2.5), TypeError, "integer"),
        (lambda s: s.push(np.zeros(9, np.int16), 0.02), TypeError, "timestamp .* counts samples"),
        (lambda s: s.conceal(9, next_packet=np.array([np.nan])), ValueError, "next_packet"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(fastest, pcm, call, error, cause):
    upset, calm = fastest.stream(), fastest.stream()
    for stream in (upset, calm):
        stream.process(pcm[:4000])
    with pytest.raises(error, match=cause):
        call(upset)
    np.testing.assert_array_equal(upset.conceal(320), calm.conceal(320), strict=True)
    assert upset.stats == calm.stats


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"sample_rate": 12345}, ValueError),
        ({"sample_rate": "16000"}, TypeError),
        ({"lookahead_ms": -1}, ValueError),
        ({"lookahead_ms": 101}, ValueError),
        ({"lookahead_ms": float("nan")}, ValueError),
    ],
)
def test_wrong_stream_options_are_refused(default, options, error):
    with pytest.raises(error, match=next(iter(options))):
        default.stream(**options)


def test_repair_ignores_what_lost_samples_hold(fastest, speech):
    lost = np.zeros(6000, bool)
    lost[:100] = lost[3000:3320] = lost[-50:] = True
    expected = fastest.repair(speech[:6000], lost)
    np.testing.assert_array_equal(fastest.repair(np.where(lost, np.float32("nan"), speech[:6000]), lost), expected)


def test_repair_checks_its_mask(default, pcm):
    with pytest.raises(TypeError, match="True = lost"):
        default.repair(pcm, np.ones(len(pcm)))
    with pytest.raises(ValueError, match="one flag for each"):
        default.repair(pcm, np.zeros(5, bool))
    np.testing.assert_array_equal(default.repair(pcm[:500], np.ones(500, bool)), np.zeros(500, np.int16), strict=True)
    assert len(default.repair(pcm[:0], np.zeros(0, bool))) == 0
