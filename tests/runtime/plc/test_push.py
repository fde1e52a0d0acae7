from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import concealnet

PACKET = 320


def pushed(stream, pcm, indices, origin=0):
    return [stream.push(pcm[index * PACKET :][:PACKET], origin + index * PACKET) for index in indices]


@pytest.mark.parametrize("origin", [0, -12345, 2**32 - 21 * PACKET, 2**50])
def test_a_hole_is_concealed_from_both_sides(fastest, pcm, origin):
    stream, expected = fastest.stream(), fastest.stream()
    for index in [*range(20), 22]:
        packet, timestamp = pcm[index * PACKET :][:PACKET], origin + index * PACKET
        out = stream.push(packet, timestamp % 2**32 if 0 < origin < 2**32 else timestamp)
    expected.process(pcm[: 20 * PACKET])
    gap = expected.conceal(2 * PACKET, next_packet=packet)
    assert np.array_equal(out, np.concatenate([gap, expected.process(packet)]))
    assert stream.stats == expected.stats


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-3000, 3000), st.integers(1, 700)), min_size=1, max_size=12))
def test_the_output_is_as_long_as_the_timeline(default, pcm, packets):
    stream, end, given_out = default.stream(), 8000, 0
    stream.push(pcm[:end], 0)
    for step, length in packets:
        start = end + (0 if 0 < step < 160 else step)  # A hole that small is taken for jitter.
        out = stream.push(pcm[start : start + length], start)
        given_out, end = given_out + len(out), max(end, start + length)
        assert given_out == end - 8000
        intact = max(min(len(out), length) - 80, 0)  # A cross-fade may follow a gap.
        assert np.array_equal(out[len(out) - intact :], pcm[end - intact : end])


def test_what_repeats_or_comes_late_is_dropped(default, pcm):
    outs = pushed(default.stream(), pcm, [0, 1, 1, 3, 2, 4])
    assert [len(out) // PACKET for out in outs] == [1, 1, 0, 2, 0, 1]


def test_a_long_hole_fades_into_silence(default, pcm):
    stream = default.stream()
    stream.push(pcm[:8000], 0)
    out = stream.push(pcm[8000:8320], 8000 + 48000)
    assert len(out) == 48320
    assert out[:800].any()
    assert not out[8000:48000].any()


@pytest.mark.parametrize("jump", [160001, -16001, 10**12])
def test_a_far_jump_starts_the_timeline_afresh(default, pcm, jump):
    stream = default.stream()
    outs = pushed(stream, pcm, [0, 1]) + pushed(stream, pcm, [2, 3, 5], jump)
    assert [len(out) // PACKET for out in outs] == [1, 1, 1, 1, 2]


def test_one_stray_packet_adds_no_silence(default, pcm):
    outs = pushed(default.stream(), pcm, [150, 151, 0, 152, 153, 155])
    assert [len(out) // PACKET for out in outs] == [1, 1, 1, 1, 1, 2]


@pytest.mark.parametrize("ahead", [12, 25, 45])
def test_a_stray_timestamp_ahead_costs_one_packet_of_what_follows(default, pcm, ahead):
    outs = pushed(default.stream(), pcm, [0, 1, 2 + ahead, 2, 3, 4, 6])
    assert [len(out) // PACKET for out in outs[3:]] == [0, 1, 1, 2]


def test_a_stray_first_timestamp_costs_one_packet_too(default, pcm):
    outs = pushed(default.stream(), pcm, [30, 1, 2, 3, 5])
    assert [len(out) // PACKET for out in outs] == [1, 0, 1, 1, 2]


@pytest.mark.parametrize("order", [[5, 1, 2, 3, 4], [0, 5, 1, 2, 3, 4], [0, 30, 31, 1, 2, 3, 4], [0, 30, 1, 1, 1, 1]])
def test_a_run_of_late_packets_is_dropped(default, pcm, order):
    assert not any(len(out) for out in pushed(default.stream(), pcm, order)[-4:])


@pytest.mark.parametrize("origin", [0, 2**32 - PACKET])
@pytest.mark.parametrize("behind", [0, 3])
def test_a_sender_that_sends_everything_twice_is_played_once(default, pcm, origin, behind):
    stream = default.stream()
    order = [copy for index in range(40) for copy in (index, max(index - behind, 0))]
    outs = [stream.push(pcm[index * PACKET :][:PACKET], (origin + index * PACKET) % 2**32) for index in order]
    assert np.array_equal(np.concatenate(outs), pcm[: 40 * PACKET])


@pytest.mark.parametrize("step", [1, 20, 160], ids=["packets", "milliseconds", "G.722's clock"])
def test_timestamps_in_a_coarser_unit_are_refused(default, pcm, step):
    stream = default.stream()
    with pytest.raises(concealnet.InputError, match=f"advance by {step} for packets of 320; they must count 16000"):
        [stream.push(pcm[:PACKET], index * step) for index in range(60)]


def test_audio_concealed_meanwhile_counts_toward_the_hole(default, pcm):
    stream = default.stream()
    pushed(stream, pcm, [0])
    stream.conceal(PACKET)
    assert len(pushed(stream, pcm, [3])[0]) == 2 * PACKET


def test_the_gap_has_the_packets_sample_type(default, pcm, speech):
    stream = default.stream()
    stream.push(pcm[:PACKET], 0)
    assert stream.push(speech[:PACKET], 2 * PACKET).dtype == np.float32


def test_a_refused_packet_changes_nothing(default, pcm):
    stream = default.stream()
    pushed(stream, pcm, [0])
    with pytest.raises(TypeError):
        stream.push(pcm[:PACKET], 0.5)
    with pytest.raises(concealnet.InputError):
        stream.push(np.full(PACKET, np.nan), 10**9)
    assert len(pushed(stream, pcm, [2])[0]) == 2 * PACKET


@pytest.mark.parametrize(
    "timestamp",
    [
        lambda at: 0,
        lambda at: at // 16000,
        lambda at: at // 16 + at % 7,
        lambda at: at * 2 // 3,
        lambda at: at * 441 // 480,
    ],
    ids=["constant", "seconds", "a wall clock's milliseconds", "16 for 24 kHz", "44.1 for 48 kHz"],
)
@pytest.mark.parametrize("sizes", [[320], [320, 160, 480]], ids=["equal", "unequal"])
def test_timestamps_that_fall_behind_the_audio_are_refused(default, pcm, timestamp, sizes):
    stream, starts = default.stream(), np.cumsum([0, *np.resize(sizes, 1000)]).tolist()
    pcm = np.resize(pcm, starts[-1])
    with pytest.raises(concealnet.InputError, match="they must count 16000 a second"):
        [stream.push(pcm[start:stop], timestamp(start)) for start, stop in pairwise(starts)]


@pytest.mark.parametrize("hop", [0, 80, 240])
def test_frames_that_truly_overlap_give_their_new_parts(default, pcm, hop):
    stream = default.stream()
    outs = [stream.push(pcm[index * hop :][:PACKET], index * hop) for index in range(30)]
    assert np.array_equal(np.concatenate(outs), pcm[: 29 * hop + PACKET])


@pytest.mark.parametrize("again", [[0], [7], [7, 7, 3], range(20, 100)])
def test_frames_that_come_again_seconds_later_are_dropped(default, pcm, again):
    outs = pushed(default.stream(), pcm, [*range(100), *again, *range(100, 110)])
    assert np.array_equal(np.concatenate(outs), pcm[: 110 * PACKET])


def test_a_sender_that_starts_over_is_heard_again_from_its_second_frame(default, pcm):
    outs = pushed(default.stream(), pcm, [*range(100), *range(100)])
    assert np.array_equal(np.concatenate(outs[100:]), pcm[PACKET : 100 * PACKET])


def test_new_audio_under_old_timestamps_is_no_repeat(default, pcm):
    stream = default.stream()
    pushed(stream, pcm, range(100))
    assert np.array_equal(np.concatenate(pushed(stream, pcm[5:], range(10, 20))), pcm[5:][10 * PACKET : 20 * PACKET])


def jittered(samples):
    return lambda starts: starts + np.random.default_rng(0).integers(-samples, samples + 1, len(starts))


@pytest.mark.parametrize(
    ("size", "stamp"),
    [
        (320, jittered(1)),
        (320, jittered(48)),
        (320, jittered(150)),
        (40, lambda starts: starts // 16 * 16),
        (341, lambda starts: starts // 16 * 16),
        (320, lambda starts: starts // 250 * 250),
        (320, lambda starts: starts * 99 // 100),
        (320, lambda starts: starts - 100 * (starts > 9000)),
        (320, lambda starts: np.where(starts // 6400 == 3, 25600 + starts % 6400 // 320, starts + 20)),
    ],
    ids=["a sample", "3 ms", "9 ms", "short frames", "odd frames", "Windows' tick", "drift", "one slip", "a burst"],
)
def test_imprecise_timestamps_cost_no_audio(default, size, stamp):
    audio = np.random.default_rng(0).integers(-9000, 9000, 400 * size, np.int16)
    stream, starts = default.stream(), np.arange(0, len(audio), size)
    for start, timestamp in zip(starts, stamp(starts), strict=True):
        stream.push(audio[start : start + size], timestamp % 2**32)
    assert stream.stats.received_samples == len(audio)
    assert stream.stats.gaps <= 1


@pytest.mark.parametrize("stamp", [jittered(48), lambda starts: starts * 998 // 1000], ids=["jitter", "drift"])
def test_loss_is_found_under_imprecise_timestamps(default, stamp):
    audio = np.random.default_rng(0).integers(-9000, 9000, (2000, PACKET), np.int16)
    stream, timestamps = default.stream(), stamp(np.arange(len(audio)) * PACKET)
    outs = [stream.push(audio[index], timestamps[index]) for index in range(len(audio)) if index % 200 != 100]
    assert stream.stats.gaps == 10
    assert all(len(outs[100 + 199 * index]) > 1.5 * PACKET for index in range(10))


@pytest.mark.parametrize("pieces", [2, 5])
def test_pieces_of_a_packet_that_share_its_timestamp_are_soon_all_heard(default, pcm, pieces):
    stream = default.stream()
    outs = [stream.push(pcm[index * PACKET :][:PACKET], index // pieces * pieces * PACKET) for index in range(100)]
    assert np.array_equal(np.concatenate(outs)[30 * PACKET :], pcm[30 * PACKET : 100 * PACKET])


def test_a_repeat_that_was_decoded_again_is_dropped(default, pcm):
    stream = default.stream()
    outs = [stream.push(pcm[index * PACKET :][:PACKET] ^ bit, index * PACKET) for index in range(40) for bit in (0, 1)]
    assert np.array_equal(np.concatenate(outs), pcm[: 40 * PACKET])


def test_a_frame_whose_time_was_concealed_meanwhile_is_dropped(default, pcm):
    stream = default.stream()
    pushed(stream, pcm, [0])
    stream.conceal(PACKET)
    assert [len(out) for out in pushed(stream, pcm, [1, 2])] == [0, PACKET]


@pytest.mark.parametrize("step", [-1, -20, -PACKET, -100 * PACKET])
def test_timestamps_that_run_backwards_are_refused(default, pcm, step):
    stream = default.stream()
    with pytest.raises(concealnet.InputError, match="run backwards"):
        [stream.push(pcm[index * PACKET :][:PACKET], index * step % 2**32) for index in range(60)]


@pytest.mark.parametrize("run", [2, 12, 45])
def test_reordering_is_not_refused(default, pcm, run):
    pushed(default.stream(), pcm, np.arange(180).reshape(-1, run)[:, ::-1].flat)


def test_copies_that_come_newest_first_are_not_refused(default, pcm):
    pushed(default.stream(), pcm, [*range(100), *range(99, 5, -1), 100])
