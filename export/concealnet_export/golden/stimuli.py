"""The golden streams' inputs. Each is scored only where its part of the stream decides the output."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from concealnet.dsp.pcm import MODEL_RATE, Floats, Pcm, store_as_pcm
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.ops import Array
from concealnet.plc.concealer import Concealer
from concealnet.plc.predictors import frames_after
from concealnet.plc.settings import HISTORY_SAMPLES
from concealnet_data.audio.reading import resample

from .streams import GoldenStream, frame_levels

_TAKES, _LIMITER_TAKES = 5, 3
_BEFORE_SAMPLES, _PACKET_SAMPLES = 960, 320  # at the model's rate
_NEEDED_DB = 10.0
_LIMITED_NEEDED_DB = 22.0  # A limited frame has nearly the same level whatever the arithmetic.
_BURSTS, _BURST_GAP_SAMPLES = 1000, 4 * FRAME_SAMPLES
_BURST_HZ, _BURST_SAMPLES = (100, 4000), (20, 300)
_HISS_RMS, _HISS_FROM_HZ = 0.15, 9000


def record_streams(model: Concealer, speech: Floats) -> dict[str, GoldenStream]:
    """What `model` makes of each stimulus. `speech` is at the model's rate."""
    settings, excerpts = model.settings, _loudest_excerpts(speech)
    narrow, wide = (np.array([resample(one, MODEL_RATE, rate) for one in excerpts]) for rate in (8000, 48000))
    streams = {
        "fade": _fade(excerpts, settings.fade_start_samples, settings.fade_end_samples),
        "limiter": _limiter(model),
        "cross-fade": _cross_fade(excerpts, settings.cross_fade_samples),
        "both sides": _lost_packet(excerpts, MODEL_RATE, two_sided=True),
        "8 kHz": _lost_packet(narrow, 8000),
        "48 kHz": _lost_packet(wide, 48000),
        "48 kHz, both sides": _lost_packet(wide, 48000, two_sided=True),
        "high band": _high_band(wide, 48000),
    }
    return {name: replace(stream, output=stream.play(model)) for name, stream in streams.items()}


def _loudest_excerpts(speech: Floats) -> Floats:
    """[takes, samples], each with room for a gap and for a packet after it."""
    length = _BEFORE_SAMPLES + 2 * _PACKET_SAMPLES
    excerpts = sliding_window_view(speech, length)[::length]
    return np.array(excerpts[np.argsort(frame_levels(excerpts).min(axis=1))[-_TAKES:]])


def _lost_packet(excerpts: Floats, sample_rate: int, two_sided: bool = False) -> GoldenStream:
    """Scores the gap's second half. Its first repeats the last pitch cycle, whatever the rate and the sides."""
    packet = _PACKET_SAMPLES * sample_rate // MODEL_RATE
    before, after = excerpts[:, : -2 * packet], excerpts[:, -packet:]
    scored = slice(packet // 2, packet)
    return replace(_stream(before, packet, after, scored), sample_rate=sample_rate, two_sided=two_sided)


def _fade(excerpts: Floats, start: int, end: int) -> GoldenStream:
    """Scores the fade's second half, and the silence after it."""
    middle, stop = ((place // FRAME_SAMPLES) * FRAME_SAMPLES for place in ((start + end) // 2, end + _PACKET_SAMPLES))
    return replace(_stream(excerpts[:, :_BEFORE_SAMPLES], stop, excerpts[:, :0], slice(middle, None)), by_level=True)


def _cross_fade(excerpts: Floats, length: int) -> GoldenStream:
    """Silence follows a short gap, so whatever is heard after the gap comes from the cross-fade."""
    silence = np.zeros((len(excerpts), length), np.float32)
    return _stream(excerpts[:, :_BEFORE_SAMPLES], FRAME_SAMPLES, silence, slice(FRAME_SAMPLES, None))


def _high_band(excerpts: Floats, sample_rate: int) -> GoldenStream:
    """Faint speech under a hiss that lies wholly above the model's band."""
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(excerpts.shape))
    hiss = np.fft.irfft(spectrum * (np.fft.rfftfreq(excerpts.shape[1], 1 / sample_rate) > _HISS_FROM_HZ))
    noisy = excerpts / 10 + hiss * (_HISS_RMS / hiss.std())
    stream = _stream(noisy[:, : _BEFORE_SAMPLES * sample_rate // MODEL_RATE], 6 * FRAME_SAMPLES, noisy[:, :0])
    return replace(stream, sample_rate=sample_rate, by_level=True)


def _limiter(model: Concealer) -> GoldenStream:
    """Tries tones that start just before the gap, which a model may carry on louder than they were.

    Keeps the few that it overshoots most, and scores the loudest frame of each.
    """
    rng = np.random.default_rng(0)
    hertz, lengths = (low * (high / low) ** rng.random((_BURSTS, 1)) for low, high in (_BURST_HZ, _BURST_SAMPLES))
    age = np.maximum(np.arange(-HISTORY_SAMPLES, 0) + lengths, 0)
    swell = (age / lengths) ** rng.integers(3, size=(_BURSTS, 1))
    bursts = (0.3 * swell * np.sin(2 * np.pi * hertz * age / MODEL_RATE)).astype(np.float32)
    overshoot = np.array([_overshoot(model, burst) for burst in bursts])
    takes = np.argsort(overshoot.max(axis=1))[-_LIMITER_TAKES:]
    loudest = overshoot[takes] == overshoot[takes].max(axis=1, keepdims=True)
    before = bursts[takes, HISTORY_SAMPLES % FRAME_SAMPLES :]  # so that the gap starts on one of the cell's frames
    stream = _stream(before, _BURST_GAP_SAMPLES, before[:, :0])
    needed_db = _LIMITED_NEEDED_DB if overshoot[takes].max(axis=1).min() > 1 else _NEEDED_DB
    return replace(stream, by_level=True, needed_db=needed_db, scored=np.repeat(loudest, FRAME_SAMPLES, axis=1))


def _overshoot(model: Concealer, history: Floats) -> Array:
    """The level of each predicted frame before the limiter, over that of the history's loudest frame."""
    frames, predicted = frames_after(model.engine, history[None], model.settings.level_update), np.zeros(0)
    while len(predicted) < _BURST_GAP_SAMPLES:
        predicted = np.append(predicted, next(frames))
    return (
        frame_levels(predicted[:_BURST_GAP_SAMPLES]) / frame_levels(sliding_window_view(history, FRAME_SAMPLES)).max()
    )


def _stream(before: Array, gap_samples: int, after: Array, scored: slice = slice(None)) -> GoldenStream:
    """One-sided, at the model's rate, and with its output still to be filled in."""
    flags = np.zeros((len(before), gap_samples + after.shape[1]), bool)
    flags[:, scored] = True
    return GoldenStream(MODEL_RATE, False, False, _NEEDED_DB, _pcm(before), _pcm(after), flags.astype(np.int16), flags)


def _pcm(audio: Array) -> Pcm:
    pcm = np.empty(audio.shape, np.int16)
    store_as_pcm(audio, pcm)
    return pcm
