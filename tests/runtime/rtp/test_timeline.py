"""The timeline, heard live. Its recordings are tested beside the captures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import concealnet
from concealnet.rtp import Receiver, l16
from concealnet.rtp.packet import parse
from concealnet.rtp.timeline import Timeline
from odd_senders import KIND, OddSender, jittered, odd_senders, seeded
from rtp_calls import play, rtp

_model = cache(concealnet.load)  # not the fixture, which hypothesis would print in full


def heard(packets, seconds):
    """The values that played for 5 ms or more, and the receiver's counts."""
    receiver = Receiver(_model(), 8000, {KIND: l16(8000)})
    audio, flags = play(receiver, packets, seconds + 0.2)
    values, samples = np.unique(audio[~flags], return_counts=True)
    return set(values[(samples >= 40) & (values > 0)].tolist()), receiver.stats


@settings(seeded, max_examples=25)
@given(odd_senders())
def test_whatever_the_counters_do_every_packet_plays_with_little_delay(sender):
    values, stats = heard(sender.packets, sender.seconds)
    assert values >= set(filter(None, sender.truth))
    assert (stats.lost, stats.late, stats.discarded) == (sender.truth.count(None), 0, sender.strays)
    assert 20 <= stats.delay_ms <= 60


@seeded
@given(odd_senders(), st.sampled_from([0, 0.05, 0.5]), st.integers(0, 99))
def test_every_packet_is_placed_once_or_counted(sender, jitter, seed):
    timeline, codec = Timeline(), l16(8000)
    arrivals = jittered(sender.packets + sender.packets[::7], jitter, seed)
    placed = [each for at, data in arrivals for each in timeline.add(parse(data, at), codec)]
    assert len(placed) + timeline.duplicates + timeline.strays == timeline.received == len(arrivals)
    assert len({each.number for each in placed}) == len(placed)
    assert (np.diff([each.position for each in sorted(placed, key=lambda each: each.number)]) > -1e-9).all()


@settings(seeded, max_examples=15)
@given(odd_senders(), st.sampled_from([0, 0.05]))
def test_the_short_way_for_expected_packets_changes_nothing(sender, jitter):
    short, long, codec = Timeline(), Timeline(), l16(8000)
    for at, data in jittered(sender.packets, jitter):
        placed = [replace(each, is_expected=False) for each in short.add(parse(data, at), codec)]
        assert placed == long._admit(parse(data, at), codec)


@seeded
@given(st.integers(0, 65535), st.lists(st.integers(-100, 100), max_size=80))
def test_without_a_codec_loss_is_expected_less_received(first, steps):
    timeline, numbers = Timeline(), [0]
    for step in steps:
        numbers.append(max(numbers) + step)
    placed = [each.number for at in numbers for each in timeline.add(parse(rtp(first + at, at, b""), 0.0), None)]
    assert placed == list(dict.fromkeys(numbers))
    assert timeline.lost == max(numbers) - min(numbers) + 1 - len(numbers)


@pytest.mark.parametrize("ticks_a_sample", [2, 0])
def test_timestamps_that_count_bytes_or_stand_still(ticks_a_sample):
    sender = OddSender(ticks_a_sample=ticks_a_sample).talk(40).lose(3).talk(40).pause(30).talk(40)
    values, stats = heard(sender.packets, sender.seconds)
    assert values >= set(filter(None, sender.truth))
    assert (stats.lost, stats.delay_ms) == (3, 20)


@pytest.mark.parametrize("pace", [1, 0.01])
@pytest.mark.parametrize(("samples", "ticks_a_sample"), [(240, 6), (480, 4), (960, 3)])
def test_long_packets_whose_timestamps_count_bytes_get_no_pauses(samples, ticks_a_sample, pace):
    timeline, codec, seconds = Timeline(), l16(8000), samples / 8000
    for index in [*range(10), *range(11, 20)]:
        datagram = rtp(index, index * samples * ticks_a_sample, bytes(2 * samples))
        (placed,) = timeline.add(parse(datagram, index * seconds * pace), codec)
        assert placed.position == pytest.approx(index * seconds)


@pytest.mark.parametrize("samples", [240, 480, 960])
@pytest.mark.parametrize("stray", range(1, 6))
def test_an_early_stray_among_long_packets_is_no_loss(samples, stray):
    timeline, codec, seconds, placed = Timeline(), l16(8000), samples / 8000, []
    for index in range(12):
        number, arrival = index + 200 * (index == stray), max(index * seconds, 0.025)
        placed += timeline.add(parse(rtp(number, number * samples, bytes(2 * samples)), arrival), codec)
    assert (timeline.strays, timeline.lost, placed[-1].end) == (1, 1, pytest.approx(12 * seconds))


@pytest.mark.parametrize("numbers", [-20000, -90, 90, 20000])
def test_a_stray_first_packet(numbers):
    sender = OddSender(seconds=0.5).stray(numbers).talk(100)
    values, stats = heard(sender.packets, sender.seconds)
    assert values >= set(sender.truth)
    assert (stats.lost, stats.late) == (0, 0)


@pytest.mark.parametrize("numbers", [3, 5, 10])
def test_a_stray_just_ahead_costs_one_packet_at_most(numbers):
    sender = OddSender().talk(50).stray(numbers).talk(50)
    values, stats = heard(sender.packets, sender.seconds)
    assert len(set(sender.truth) - values) <= 1 == stats.discarded


def test_the_delay_shown_is_what_packets_wait_when_timestamps_freeze_in_pauses(model):
    sender, delays = OddSender(), []
    for _ in range(6):
        sender.talk(25).pause(30, frozen=True)
    play(Receiver(model, 8000, {KIND: l16(8000)}), sender.packets, sender.seconds, delays=delays)
    assert set(delays) == {20}


def test_a_packet_with_no_room_left_is_not_put_after_the_next():
    sender, timeline, codec = OddSender().talk(112).jump(0, -1067).talk(61), Timeline(), l16(8000)
    arrivals = jittered(sender.packets + sender.packets[::7], 0.5, 21)
    placed = [each for at, data in arrivals for each in timeline.add(parse(data, at), codec)]
    positions = [each.position for each in sorted(placed, key=lambda each: each.number)]
    assert np.diff(positions).min() > -1e-9


def test_a_sender_whose_sequence_number_stands_still_plays_on_after_a_loss():
    sender = OddSender()
    for index in range(100):
        sender.talk(1, lost=index in (20, 60, 61)).jump(-1, 0)
    values, stats = heard(sender.packets, sender.seconds)
    assert values >= set(filter(None, sender.truth))
    assert stats.discarded == 0


@pytest.mark.parametrize("lost", [(), (91,), (91, 92, 93), (95, 103)])
def test_a_quicker_route_beside_a_loss_drops_nothing(lost):
    sender = OddSender()
    for index in range(200):
        sender.talk(1, lost=index in lost)
    values, stats = heard([(at + 0.19 * (at < 1.99), data) for at, data in sender.packets], sender.seconds + 0.2)
    assert values >= set(filter(None, sender.truth))
    assert (stats.lost, stats.late, stats.discarded) == (len(lost), 0, 0)


def test_a_short_jump_of_both_counters_is_waited_out_and_is_no_loss():
    sender = OddSender().talk(60).jump(20, 20 * 160).talk(60)
    values, stats = heard(sender.packets, sender.seconds)
    assert values >= set(sender.truth)
    assert stats.lost == 0
    assert stats.delay_ms <= 80
