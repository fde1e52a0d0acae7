"""Gaps with the audio on both sides, as a stream would have it: clean, already concealed, or decoded after the loss."""

from functools import cache
from typing import NamedTuple

import numpy as np

from concealnet import Concealer, load
from concealnet.dsp.pcm import MODEL_RATE, Pcm, as_float32, store_as_pcm
from concealnet.plc.settings import HISTORY_SAMPLES
from concealnet.rtp import Codec, ConcealingDecoder, StatefulDecoder, g722, opus
from concealnet.rtp.codecs import libopus
from concealnet.rtp.codecs.ffmpeg.g722 import encode_g722
from concealnet_data.simulation.degrade import Audio

from .gap_examples import add_earlier_gap

LEAD_IN = 1920  # before a gap, for a codec to settle or for an earlier part of the burst
_PACKET_SAMPLES = 320
_CONCEALED_BEFORE = [160, 320, 320, 320, 480, 640, 640, 960, 1280]
_KNOWN_AFTER = [160, 320, 320, 320, 320, 320, 480, 640, 640, 640]
_OPUS_SENDERS = [(libopus.MODE_SILK, 20000), (libopus.MODE_SILK, 32000), (libopus.MODE_CELT, 40000)]
_STEADY_SHARE = 0.025
_PEAK = 0.25  # of what a codec is given


class Example(NamedTuple):
    """`sent` and `heard` start HISTORY_SAMPLES before the gap. What `heard` holds inside it is not used."""

    sent: Audio
    heard: Audio
    gap: int
    known_after: int
    concealed_before: int = 0


@cache
def _concealer() -> Concealer:
    return load("default")


def draw_example(cut: Audio, gap: int, coded_share: float, rng: np.random.Generator) -> Example:
    """`cut` starts LEAD_IN before the gap. A codec may shorten the gap to whole packets."""
    known_after = int(rng.choice(_KNOWN_AFTER) if rng.random() < 0.9 else rng.integers(64, HISTORY_SAMPLES))
    start, concealed_before, draw = LEAD_IN - HISTORY_SAMPLES, 0, rng.random()
    if rng.random() < _STEADY_SHARE:
        cut = _steady_sound(len(cut), rng)
    sent, heard = cut, cut.copy()
    if draw < coded_share and gap >= 2 * _PACKET_SAMPLES:
        sent, heard, gap = _through_codec(cut, gap, rng)
        known_after = int(rng.choice([1, 2])) * _PACKET_SAMPLES - gap % 160
    elif draw > 0.85:  # The burst began before the packet after it arrived.
        concealed_before = int(rng.choice(_CONCEALED_BEFORE))
        scale, stream = _scale_of(cut), _concealer().stream()
        stream.process(cut[: LEAD_IN - concealed_before][-HISTORY_SAMPLES:] * scale)
        heard[LEAD_IN - concealed_before : LEAD_IN] = stream.conceal(concealed_before) / scale
    elif draw > 0.79:
        add_earlier_gap(heard[start:LEAD_IN], rng)
    elif draw > 0.78:  # A call's start, or the end of a mute.
        heard[: LEAD_IN - rng.choice([0, 160, 320])] = 0
    return Example(sent[start:], heard[start:], gap, known_after, concealed_before)


def _steady_sound(samples: int, rng: np.random.Generator) -> Audio:
    """Hiss, a whistle or a constant offset. Predictors that only know speech would click on them."""
    kind = rng.random()
    if kind < 0.6:
        noise = rng.standard_normal(samples + 1)
        sound = noise[1:] + noise[:-1] * rng.uniform(-0.6, 0.6)
    elif kind < 0.85:
        sound = np.sin(rng.uniform(0.3, 1) * np.pi * np.arange(samples) + rng.uniform(0, 2 * np.pi))
    else:
        sound = rng.choice([-1, 1]) + rng.normal(0, 10 ** rng.uniform(-3, -1), samples)
    return (sound * rng.uniform(0.1, 0.6)).astype(np.float32)


def _scale_of(cut: Audio) -> np.float32:
    return np.float32(_PEAK / (np.abs(cut).max() + 1e-6))


def _through_codec(cut: Audio, gap: int, rng: np.random.Generator) -> tuple[Audio, Audio, int]:
    """What a decoder gives without the loss, and with it, and the length of the gap that is left to conceal."""
    scale, pcm = _scale_of(cut), np.zeros(len(cut) + -len(cut) % _PACKET_SAMPLES, np.int16)
    store_as_pcm(cut * scale, pcm[: len(cut)])
    codec, payloads = _g722_call(pcm) if rng.random() < 0.3 else _opus_call(pcm, rng)
    packet, decode = len(pcm) // len(payloads), codec.new_decoder()
    unsettled = decode.settling_samples if isinstance(decode, StatefulDecoder) else 0
    first, lost = LEAD_IN // packet, (gap - unsettled) // packet

    sent = np.concatenate([decode(payload) for payload in payloads])
    receiver = ConcealingDecoder(_concealer(), codec)
    pieces = [piece for payload in payloads[:first] for piece in receiver.decode(payload)]
    pieces += receiver.decode(payloads[first + lost], lost * packet)
    pieces += [piece for payload in payloads[first + lost + 1 :] for piece in receiver.decode(payload)]
    heard = np.concatenate([piece.audio for piece in pieces])
    return as_float32(sent[: len(cut)]) / scale, as_float32(heard[: len(cut)]) / scale, lost * packet + unsettled


def _opus_call(pcm: Pcm, rng: np.random.Generator) -> tuple[Codec, list[bytes]]:
    mode, bitrate = _OPUS_SENDERS[rng.integers(len(_OPUS_SENDERS))]
    encoder = libopus.Encoder(MODEL_RATE, bitrate)
    encoder.set(libopus.SET_FORCE_MODE, mode)
    encoder.set(libopus.SET_COMPLEXITY, 2)
    return opus(MODEL_RATE), [encoder.encode(packet) for packet in pcm.reshape(-1, _PACKET_SAMPLES)]


def _g722_call(pcm: Pcm) -> tuple[Codec, list[bytes]]:
    """In packets of 10 ms."""
    coded, size = encode_g722(pcm), _PACKET_SAMPLES // 4
    return g722(), [coded[start : start + size] for start in range(0, len(coded), size)]
