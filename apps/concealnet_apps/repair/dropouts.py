"""Finds lost packets in a recording that has no trace: short stretches of digital silence that cut into sound."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from concealnet.dsp.pcm import INT16_SCALE, Floats
from concealnet_data.audio.recording import Block

_MIN_SECONDS = 0.004
_SHORT_SECONDS = 0.13  # longer silences must cut into speech, or they are a pause in transmission
_MAX_SECONDS = 0.405  # longer still is mute
_SILENT_LEVEL = 8 / INT16_SCALE  # A-law has no zero
_EDGE_SECONDS, _SIDE_SECONDS, _SURROUNDINGS_SECONDS = 0.002, 0.02, 1.0
_MIN_EDGE_STEPS = 2.5  # quiet recordings round to zero by themselves, but then lie within a step or two of it
_STEP_RANGE = (1 / INT16_SCALE, 1 / 128)
_MIN_EDGE_SHARE = 0.15  # of the level beside it; a noise gate fades instead
_MIN_SPEECH_SHARE = 0.02  # of the surroundings' peak
_PACKET_UNIT_SECONDS = 0.01
_SLACK_SAMPLES = 2  # zeros that happen to lie next to a gap
_DTMF_HZ = (697, 770, 852, 941, 1209, 1336, 1477, 1633)
_MIN_DTMF_PAUSE_SECONDS = 0.035
_MIN_DTMF_SHARES = (0.2, 0.9)  # of the power, in each of the two tones and in both


def with_dropouts(blocks: Iterable[NDArray[np.float64]], sample_rate: int) -> Iterator[Block]:
    """Flags each channel's own gaps. The result does not depend on how the audio is cut into blocks."""
    margin = round((_MAX_SECONDS + _SURROUNDINGS_SECONDS) * sample_rate) + 2
    held, frames, done = [], 0, 0
    for block in blocks:
        held.append(block)
        frames += len(block)
        if frames - done >= 3 * margin:
            held = [np.concatenate(held)]
            yield _flagged(held[0], done, frames - margin, sample_rate)
            held, frames, done = [held[0][-2 * margin :]], 2 * margin, margin
    if held:
        yield _flagged(np.concatenate(held), done, frames, sample_rate)


def _flagged(window: NDArray[np.float64], start: int, stop: int, sample_rate: int) -> Block:
    lost = np.zeros(window.shape, bool)
    for channel, audio in enumerate(window.T):
        for first, after in _silences(audio, sample_rate):
            if first < stop and after > start and _is_dropout(audio, first, after, sample_rate):
                lost[first:after, channel] = True
    return Block(window[start:stop], lost[start:stop])


def _silences(audio: Floats, sample_rate: int) -> list[list[int]]:
    """[start, stop] of each run of one silent value that could be a gap. Lead-ins and tails cannot."""
    spans = np.flatnonzero(np.diff(audio[1:] == audio[:-1], prepend=False, append=False)).reshape(-1, 2)
    spans[:, 1] += 1
    starts, stops = spans.T
    sized = (stops - starts >= _MIN_SECONDS * sample_rate) & (stops - starts <= _MAX_SECONDS * sample_rate)
    inside = (starts > 0) & (stops < len(audio))
    silences: list[list[int]] = spans[sized & inside & (np.abs(audio[starts]) <= _SILENT_LEVEL)].tolist()
    return silences


def _is_dropout(audio: Floats, start: int, stop: int, sample_rate: int) -> bool:
    side, edge = (max(round(seconds * sample_rate), 1) for seconds in (_SIDE_SECONDS, _EDGE_SECONDS))
    before, after = audio[max(start - side, 0) : start][::-1] - audio[start], audio[stop : stop + side] - audio[start]
    step, edges = _quantization_step(before, after), (_rms(before[:edge]), _rms(after[:edge]))
    cut = [
        level >= max(_MIN_EDGE_STEPS * step, _MIN_EDGE_SHARE * _rms(sound))
        for level, sound in zip(edges, (before, after), strict=True)
    ]
    seconds = (stop - start) / sample_rate
    if seconds >= _MIN_DTMF_PAUSE_SECONDS and _is_dtmf(before, sample_rate):
        return False
    if seconds <= _SHORT_SECONDS:
        # Sound may start abruptly out of its own silence, and rumble may creep through zero, but seldom after a
        # whole number of packets.
        is_sharp = min(edges) > _MIN_EDGE_STEPS * step / 2 and max(abs(before[0]), abs(after[0])) > step
        is_packet_sized = (stop - start + 1) % (_PACKET_UNIT_SECONDS * sample_rate) <= 1 + _SLACK_SAMPLES
        return any(cut) and (is_sharp or is_packet_sized)
    reach = round(_SURROUNDINGS_SECONDS * sample_rate)
    return all(cut) and _rms(before) >= _MIN_SPEECH_SHARE * np.abs(audio[max(start - reach, 0) : stop + reach]).max()


def _rms(samples: Floats) -> float:
    return math.sqrt(samples.dot(samples) / len(samples))


def _quantization_step(before: Floats, after: Floats) -> float:
    """From the samples, because audio is often stored more finely than it was once coded."""
    levels = np.sort(np.concatenate([before, after, [0.0]]))
    steps = levels[1:] - levels[:-1]
    return max(float(steps[steps > 0].min(initial=_STEP_RANGE[1])), _STEP_RANGE[0])


def _is_dtmf(sound: Floats, sample_rate: int) -> bool:
    """Filling the pause between two key presses would make them one."""
    powers = np.square(_dtmf_waves(len(sound), sample_rate) @ sound).sum(axis=0)
    tones = powers.reshape(2, -1).max(axis=1) * 2 / (len(sound) * sound.dot(sound))
    return bool(tones.min() >= _MIN_DTMF_SHARES[0] and tones.sum() >= _MIN_DTMF_SHARES[1])


@cache
def _dtmf_waves(length: int, sample_rate: int) -> Floats:
    """[cosine and sine, tone, length]"""
    phases = np.outer(_DTMF_HZ, np.arange(length)) * (2 * np.pi / sample_rate)
    return np.stack([np.cos(phases), np.sin(phases)])
