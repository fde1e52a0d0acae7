import numpy as np
import pytest

from concealnet.rtp import Receiver
from rtp_calls import as_ulaw, call, play, without

OLD, NEW = as_ulaw(np.array([1000, -2000], np.int16))


def steady(value, seconds, **header):
    return call(np.full(round(seconds * 8000), value, np.int16), **header)


@pytest.mark.parametrize("overlap", [-0.5, 0, 0.06, 0.12, 0.3, 0.8])
def test_a_successor_follows_at_once(model, overlap):
    receiver = Receiver(model)
    out, _ = play(receiver, steady(OLD, 3) + steady(NEW, 3, ssrc=9, start=3 - overlap), 7)
    assert (out == OLD).sum() >= 3 * 8000
    assert np.flatnonzero(out == NEW)[0] / 8000 - max(3, 3 - overlap) <= 0.06 + max(overlap, 0) / 3
    stats = receiver.stats
    assert (stats.ssrc, stats.lost, stats.received + stats.other_senders) == (9, 0, 300)
    assert stats.other_senders <= max(overlap - 0.12, 0) * 50


@pytest.mark.parametrize(("start", "lost"), [(0.1, range(20, 40)), (1.2, range(125, 175))])
def test_a_rival_waits_until_the_first_sender_has_stopped(model, start, lost):
    receiver = Receiver(model)
    out, _ = play(receiver, without(steady(OLD, 4), lost) + steady(NEW, 7, ssrc=9, start=start), 7)
    assert 5.9 < np.flatnonzero(out == NEW)[0] / 8000 < 6.1
    assert receiver.stats.ssrc == 9


def test_one_packet_is_not_a_sender(model):
    receiver = Receiver(model)
    out, _ = play(receiver, steady(OLD, 1) + steady(NEW, 0.02, ssrc=9, start=1.5), 2)
    assert (NEW in out[12000:], receiver.stats.ssrc, receiver.stats.other_senders) == (False, 0x1234, 1)
