import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from concealnet.rtp import l16
from concealnet.rtp.packet import parse
from concealnet_data.captures.timeline import count_packets, stream_blocks
from odd_senders import KIND, OddSender, jittered, odd_senders, seeded
from rtp_calls import PACKET, encode_l16, rtp

CODECS = {KIND: l16(8000)}


def recorded(packets):
    """What the end of each 20 ms holds, as in `OddSender.truth`, and the counts."""
    arrived = [parse(data, seconds) for seconds, data in sorted(packets, key=lambda timed: timed[0])]
    audio, lost = (
        np.concatenate(each)[PACKET - 1 :: PACKET, 0]
        for each in zip(*stream_blocks(arrived, CODECS, None), strict=True)
    )
    return np.where(lost, None, np.rint(audio * 32768).astype(int)).tolist(), count_packets(arrived, CODECS)


@seeded
@given(odd_senders(), st.sampled_from([0, 0.009]))
def test_whatever_the_counters_do_the_recording_is_what_was_said(sender, jitter):
    values, counts = recorded(jittered(sender.packets, jitter))
    assert values == sender.truth
    assert (counts.lost, counts.duplicates, counts.strays) == (sender.truth.count(None), 0, sender.strays)


@seeded
@given(odd_senders(), st.integers(0, 99))
def test_reordering_costs_a_packet_or_two_at_a_restart_and_they_are_counted(sender, seed):
    values, counts = recorded(jittered(sender.packets, 0.05, seed))
    heard, said = [value for value in values if value], [value for value in sender.truth if value]
    assert len(heard) + counts.strays - sender.strays == len(said) == len(set(heard)) + len(set(said) - set(heard))
    assert len(heard) >= len(said) - 6
    assert abs(len(values) - len(sender.truth)) <= 12


@seeded
@given(st.lists(st.integers(1, 40), max_size=5), st.sampled_from([1, 2, 4]), st.sampled_from([0, 0.1, 0.5, 1]))
def test_loss_is_found_at_any_pace_and_when_timestamps_count_bytes(bursts, ticks_a_sample, pace):
    sender = OddSender(65500, 2**32 - 999, ticks_a_sample).talk(20)
    for burst in bursts:
        sender.lose(burst).talk(7)
    values, counts = recorded([(seconds * pace, data) for seconds, data in sender.packets])
    assert (values, counts.lost) == (sender.truth, sum(bursts))


@pytest.mark.parametrize("ticks_a_sample", [2, 0.125, 0])
def test_pauses_keep_their_length_under_timestamps_of_another_clock(ticks_a_sample):
    sender = OddSender().talk(0)
    for stretch in range(3):
        for _ in range(30):
            sender.talk(1).jump(0, round(PACKET * (ticks_a_sample - 1)))
        sender.pause(25 * (stretch < 2), frozen=True).jump(0, round(25 * PACKET * ticks_a_sample))
    assert recorded(sender.packets)[0] == sender.truth


@pytest.mark.parametrize("stall", [0.3, 3, 12])
@pytest.mark.parametrize("drain", [0, 0.2])
def test_a_stall_is_not_a_hold(stall, drain):
    sender = OddSender().talk(1000)
    stalled = [(max(at, 1 + stall + (at - 1) * drain) if at > 1 else at, data) for at, data in sender.packets]
    assert recorded(stalled)[0] == sender.truth


@pytest.mark.parametrize("pace", [0, 0.1, 0.3, 0.5])
def test_a_fast_sender_keeps_its_pauses(pace):
    sender = OddSender().talk(30)
    for _ in range(4):
        sender.pause(90).talk(15)
    assert recorded([(at * pace, data) for at, data in sender.packets])[0] == sender.truth


@pytest.mark.parametrize("step", [0, 2, 256])
def test_numbers_that_never_count_by_one(step):
    sender = OddSender()
    for _ in range(50):
        sender.talk(1).jump(step - 1, 0)
    values, counts = recorded(sender.packets)
    assert (values, counts.lost) == (sender.truth, 0)


def test_the_wait_after_an_opening_burst_is_not_a_hold():
    sender = OddSender().talk(150)
    assert recorded([(at * (at >= 0.5), data) for at, data in sender.packets])[0] == sender.truth


@pytest.mark.parametrize("seed", range(20))
def test_bursts_may_come_in_any_order(seed):
    sender = OddSender().talk(65)
    bursts = [(index // 13 * 0.26, data) for index, (_, data) in enumerate(sender.packets)]
    assert recorded(jittered(bursts, 0.014, seed))[0] == sender.truth


def test_a_packet_that_is_seconds_late_is_put_back():
    sender = OddSender().talk(400)
    packets = [(at + 4 * (index in (50, 51, 52)), data) for index, (at, data) in enumerate(sender.packets)]
    assert recorded(packets)[0] == sender.truth


@pytest.mark.parametrize("numbers", [-20000, -90, -20, 20, 90, 20000])
def test_a_stray_first_packet_costs_nothing(numbers):
    sender = OddSender(seconds=1).stray(numbers).talk(50)
    values, counts = recorded(sender.packets)
    assert (values[1:], counts.lost) == (sender.truth, 0)


@pytest.mark.parametrize("lag", [0, 0.05, 2])
def test_a_copy_of_the_whole_stream_is_duplicates(lag):
    sender = OddSender().talk(200)
    values, counts = recorded(sender.packets + [(at + lag, data) for at, data in sender.packets])
    assert (values, counts.duplicates, counts.lost) == (sender.truth, 200, -200)


@pytest.mark.parametrize("count", [100, 700])
def test_a_sender_that_plays_its_file_again_is_heard_again(count):
    sender = OddSender().talk(count)
    values, counts = recorded(sender.packets + [(at + count / 50 + 1, data) for at, data in sender.packets])
    assert (values, counts.duplicates) == (sender.truth + [0] * 50 + sender.truth, 0)


@seeded
@given(
    st.lists(st.sampled_from([160, 160, 160, 64, 32, 2]), min_size=60, max_size=60),
    st.sets(st.integers(3, 19), max_size=5),
)
def test_packets_of_any_size_may_be_lost_or_overtaken(sizes, lost):
    """ffmpeg and GStreamer send what is left of each of their buffers as a short packet."""
    starts, is_lost = np.cumsum([0, *sizes]), np.isin(np.arange(60) / 3, list(lost))
    arrivals = sorted(
        (start / 8000 + 0.03 * (index % 7 == 5), rtp(index, start, encode_l16(np.full(size, index)), KIND))
        for index, (start, size) in enumerate(zip(starts.tolist(), sizes, strict=False))
        if not is_lost[index]
    )
    blocks = stream_blocks([parse(data, at) for at, data in arrivals], CODECS, None)
    audio, flags = (np.concatenate(each)[:, 0] for each in zip(*blocks, strict=True))
    assert np.array_equal(flags, np.repeat(is_lost, sizes))
    assert np.array_equal(audio * 32768, np.repeat(np.arange(60) * ~is_lost, sizes))


@pytest.mark.parametrize("numbers", [0, 1500])
def test_a_jump_is_not_believed_once_the_opening_burst_is_over(numbers):
    sender = OddSender().talk(100).jump(numbers, 1500 * PACKET).talk(100)
    values, counts = recorded([(max(at, 0.6) + at / 1e4, data) for at, data in sender.packets])
    assert (values, counts.lost) == (sender.truth, 0)


@pytest.mark.parametrize("packets_after_burst", [4, 10, 45])
@pytest.mark.parametrize(("numbers", "skipped"), [(0, 40), (40, 40), (1500, 1500)])
def test_a_jump_soon_after_an_opening_burst_is_not_believed(packets_after_burst, numbers, skipped):
    sender = OddSender().talk(26 + packets_after_burst).jump(numbers, skipped * PACKET).talk(60)
    values, counts = recorded([(max(at, 0.5) + at / 1e4, data) for at, data in sender.packets])
    assert (values, counts.lost) == (sender.truth, 0)


@seeded
@given(st.integers(2, 8), st.integers(1, 200), st.sampled_from([0, 0.01, 0.2, 0.45]))
def test_a_fast_sender_may_lose_packets_at_once(before, lost, pace):
    sender = OddSender().talk(before).lose(lost).talk(7).lose(30).talk(7)
    values, counts = recorded([(at * pace, data) for at, data in sender.packets])
    assert (values, counts.lost) == (sender.truth, lost + 30)


@seeded
@given(st.integers(5, 30), st.sets(st.integers(60, 110), max_size=2))
def test_a_quicker_route_drops_nothing(packets_sooner, lost):
    sender = OddSender()
    for index in range(200):
        sender.talk(1, lost=index in lost or index == 101 - packets_sooner)
    values, counts = recorded([(at + 0.0201 * packets_sooner * (at < 1.99), data) for at, data in sender.packets])
    assert (values, counts.lost, counts.strays) == (sender.truth, sender.truth.count(None), 0)


@pytest.mark.parametrize("ticks", [0, -8000, 2**30])
def test_where_the_numbering_stands_still_timestamps_show_loss(ticks):
    sender = OddSender()
    for index in range(100):
        sender.talk(1, lost=index in (20, 60, 61)).jump(-1, ticks * (index == 40))
    values, counts = recorded(sender.packets)
    assert (values, counts.lost, counts.strays) == (sender.truth, 3, 0)


def test_a_hold_soon_after_an_opening_burst_keeps_its_length():
    sender = OddSender().talk(45).pause(100, frozen=True).talk(50)
    assert recorded([(max(at, 0.5) + at / 1e4, data) for at, data in sender.packets])[0] == sender.truth


def test_a_few_strays_just_ahead_are_not_a_quicker_route():
    sender = OddSender().talk(60).stray(50).talk(5).stray(50).talk(5).stray(50).talk(20)
    values, counts = recorded(sender.packets)
    assert (values, counts.lost, counts.strays) == (sender.truth, 0, 3)


ARRIVALS = {
    "at once": lambda at: at / 1000,
    "ten times as fast": lambda at: at / 10,
    "twice as fast": lambda at: at / 2,
    "after a stall": lambda at: max(at, 0.5) + at / 1e4,
    "with a head start": lambda at: max(at - 0.5, 0) + at / 1e4,
}


@pytest.mark.parametrize("arrivals", ARRIVALS)
@pytest.mark.parametrize("before", [3, 15, 100])
@pytest.mark.parametrize(("numbers", "skipped"), [(0, 140), (0, 2000), (2000, 2000)])
def test_a_jump_that_a_fast_sender_took_no_time_for_is_not_believed(arrivals, before, numbers, skipped):
    sender = OddSender().talk(before).jump(numbers, skipped * PACKET).talk(60)
    values, counts = recorded([(ARRIVALS[arrivals](at), data) for at, data in sender.packets])
    assert (values, counts.lost) == (sender.truth, 0)


@pytest.mark.parametrize("arrivals", list(ARRIVALS)[1:])
@pytest.mark.parametrize("hole", ["pause", "lose"])
def test_a_long_hole_that_a_fast_sender_waited_out_keeps_its_length(arrivals, hole):
    sender = getattr(OddSender().talk(15), hole)(3500).talk(60)
    assert recorded([(ARRIVALS[arrivals](at), data) for at, data in sender.packets])[0] == sender.truth


def test_a_marker_vouches_for_a_pause_that_was_not_waited_out():
    sender = OddSender().talk(30).pause(200).talk(30)
    packets = [(index / 1000, data) for index, (_, data) in enumerate(sender.packets)]
    at, data = packets[30]
    packets[30] = at, bytes([data[0], data[1] | 0x80]) + data[2:]
    assert recorded(packets)[0] == sender.truth


@pytest.mark.parametrize("arrivals", ["after a stall", "with a head start"])
def test_a_hold_inside_an_opening_burst_is_kept_less_what_the_burst_gained(arrivals):
    sender = OddSender().talk(15).pause(100, frozen=True).talk(150)
    values, _ = recorded([(ARRIVALS[arrivals](at), data) for at, data in sender.packets])
    assert values == sender.truth[:15] + sender.truth[15 + 25 :]
