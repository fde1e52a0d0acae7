"""Opus (RFC 6716, RFC 7587): in-band FEC, DTX, and a decoder whose state is put right after a loss."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ...dsp.pcm import Floats, Pcm, as_float32, store_as_pcm
from ...dsp.resampling import resampler
from ...errors import InputError
from . import libopus
from .codec import Codec, StatefulDecoder
from .libopus import FULLBAND, MEDIUMBAND, MODE_CELT, MODE_HYBRID, MODE_SILK, NARROWBAND, SUPERWIDEBAND, WIDEBAND

CLOCK_RATE = 48000
_TICKS_A_MS = CLOCK_RATE // 1000
_MAX_DTX_BYTES = 2
_SILK_FRAME_MS = 20
_SHORT_FRAME_TICKS = 10 * _TICKS_A_MS
_RESYNC_BITRATE = 64000  # for each channel
_RESYNC_FRAMES = 2
# Below these, an encoder narrows SILK's band, which resets the decoder, and misses the tones that CELT filters out.
_LEAST_RESYNC_RATES = {MODE_SILK: 16000, MODE_HYBRID: 16000, MODE_CELT: CLOCK_RATE}
_SILK_HISS_GAIN = 0.02  # An empty upper band gives its filter a huge gain, which the next packet inherits for 10 ms.
_VOICED_REFINEMENTS = 2
_PRIMING_ROUNDS = 2
_ABOVE_PAST_DB, _ABOVE_PRIMED_DB = 3, 6
_SETTLING_MS = 2


class Configuration(NamedTuple):
    mode: int
    bandwidth: int
    frame_ticks: int


_CONFIGURATIONS = [  # RFC 6716, table 2
    Configuration(mode, bandwidth, round(frame_ms * _TICKS_A_MS))
    for mode, bandwidths, frames_ms in (
        (MODE_SILK, (NARROWBAND, MEDIUMBAND, WIDEBAND), (10, 20, 40, 60)),
        (MODE_HYBRID, (SUPERWIDEBAND, FULLBAND), (10, 20)),
        (MODE_CELT, (NARROWBAND, WIDEBAND, SUPERWIDEBAND, FULLBAND), (2.5, 5, 10, 20)),
    )
    for bandwidth in bandwidths
    for frame_ms in frames_ms
]


def opus(sample_rate: int = CLOCK_RATE, channels: int = 1) -> Codec:
    """Decodes any Opus stream at `sample_rate`, to one or two channels, whatever its sender chose."""
    if sample_rate not in libopus.RATES or channels not in (1, 2):
        raise InputError(f"Opus decodes to 1 or 2 channels at {', '.join(map(str, libopus.RATES))} Hz")
    libopus.load_library()
    return _codec(int(sample_rate), int(channels))


@cache  # Equal codecs share a decoder, as Opus inside and outside RED must.
def _codec(sample_rate: int, channels: int) -> Codec:
    def count_samples(payload: bytes) -> int:
        return packet_ticks(payload) * sample_rate // CLOCK_RATE

    def at_rate(wanted: int) -> Codec:
        return _codec(next((rate for rate in libopus.RATES if rate >= wanted), CLOCK_RATE), channels)

    new_decoder = partial(OpusDecoder, sample_rate, channels)
    return Codec("opus", sample_rate, new_decoder, CLOCK_RATE, channels, count_samples, at_rate)


def configuration(payload: bytes) -> Configuration:
    return _CONFIGURATIONS[payload[0] >> 3]


def is_stereo(payload: bytes) -> bool:
    return bool(payload[0] & 4)


def packet_ticks(payload: bytes) -> int:
    """0 if the packet is malformed."""
    if not payload:
        return 0
    frames = libopus.first_frame(payload)[0] if payload[0] & 3 else 1
    return frames * configuration(payload).frame_ticks


def has_fec(payload: bytes) -> bool:
    """SILK starts each channel with a voice activity bit for each 20 ms, and then the flag (RFC 6716, 4.2.3)."""
    mode, _, frame_ticks = configuration(payload)
    frame = libopus.first_frame(payload)[1]
    activity_bits = max(frame_ticks // (_SILK_FRAME_MS * _TICKS_A_MS), 1)
    return mode != MODE_CELT and len(frame) > 1 and bool(frame[0] >> (7 - activity_bits) & 1)


def _resync_encoder(channels: int, sample_rate: int) -> libopus.Encoder:
    bitrate = _RESYNC_BITRATE * channels
    encoder = libopus.Encoder(sample_rate, bitrate, channels=channels, application=libopus.APPLICATION_AUDIO)
    encoder.set(libopus.SET_COMPLEXITY, 0)
    return encoder


@cache
def _hiss(samples: int) -> Floats:
    white = np.random.default_rng(0).standard_normal(samples + 1)
    return np.diff(white).astype(np.float32)


def _upsampled(audio: Pcm, rate_in: int, rate_out: int, hiss_gain: float) -> Pcm:
    """[samples, channels], in whole blocks of 10 ms. The hiss follows the level of the second half."""
    converter = resampler(rate_in, rate_out)
    upsampled = np.empty((len(audio) * rate_out // rate_in, audio.shape[1]), np.int16)
    for channel, target in zip(audio.T, upsampled.T, strict=True):
        wide = converter.convert(np.pad(as_float32(channel), converter.margin))
        store_as_pcm(wide + _hiss(len(wide)) * hiss_gain * wide[len(wide) // 2 :].std(), target)
    return upsampled


def _is_louder(audio: Pcm, than: Pcm, by_db: float) -> bool:
    return bool(than.size and audio.std() > 10 ** (by_db / 20) * than.std())


class OpusDecoder(StatefulDecoder):
    def __init__(self, sample_rate: int, channels: int) -> None:
        self._sample_rate, self._channels = sample_rate, channels
        self._decoder = libopus.Decoder(sample_rate, channels)
        self._encoder_at = cache(partial(_resync_encoder, channels))
        self._frame = sample_rate * _SILK_FRAME_MS // 1000
        self.resync_samples = _RESYNC_FRAMES * self._frame
        self.lookahead_samples = self._encoder_at(sample_rate).delay_samples
        self.settling_samples = sample_rate * _SETTLING_MS // 1000
        self._last_mode = MODE_SILK
        self._noise = self._last_audio = np.empty(0, np.int16)
        self._is_sure = True  # that the state is not a guess

    def __call__(self, payload: bytes) -> Pcm:
        audio = self._decoder.decode(payload) if self._is_sure else self._after_gap(payload, libopus.Decoder.decode)
        self._last_audio = audio
        self._last_mode, self.is_paused = configuration(payload).mode, len(payload) <= _MAX_DTX_BYTES
        return audio

    def resync(self, estimate: Pcm, lost: int, next_payload: bytes) -> None:
        """Codes the estimate as the sender would have, and decodes that in place of the lost packets.

        Both start afresh, so they end in one state. SILK lets a gain fall only so far below the last one, so a decoder
        that remembered a low bit rate's coarse gains would play the finely coded estimate far too loud.
        """
        mode, bandwidth, frame_ticks = configuration(next_payload)
        rate = max(self._sample_rate, _LEAST_RESYNC_RATES[mode])
        encoder, audio = self._encoder_at(rate), estimate.reshape(-1, self._channels)
        encoder.set(libopus.RESET_STATE)
        self._decoder.set(libopus.RESET_STATE)
        encoder.set(libopus.SET_FORCE_MODE, mode)
        encoder.set(libopus.SET_BANDWIDTH, bandwidth)
        encoder.set(libopus.SET_FORCE_CHANNELS, self._channels if is_stereo(next_payload) else 1)
        audio = audio[self.lookahead_samples :]
        if rate > self._sample_rate:
            audio = _upsampled(audio, self._sample_rate, rate, 0 if mode == MODE_CELT else _SILK_HISS_GAIN)
        # CELT predicts each band's energy from the last frame's, so frames are as long as the sender's. An error
        # lasts longer in short frames, where it is safer to guess low.
        if frame_ticks < _SHORT_FRAME_TICKS:
            audio = (audio * (frame_ticks / _SHORT_FRAME_TICKS) ** 0.5).astype(np.int16)
        frame_samples = min(frame_ticks * rate // CLOCK_RATE, len(audio) // _RESYNC_FRAMES)
        for frame in audio.reshape(-1, frame_samples * self._channels):
            self._decoder.decode(encoder.encode(frame))
        self._is_sure = False

    def _after_gap(self, payload: bytes, decode: Callable[[libopus.Decoder, bytes], Pcm]) -> Pcm:
        """Decodes from a guessed state, which can set a filter ringing.

        If the audio is louder than before the gap, and than the payload gives when it is repeated, the state that
        those repeats lead to is taken instead.
        """
        self._is_sure, audio = True, decode(self._decoder, payload)
        if not _is_louder(audio, self._last_audio, _ABOVE_PAST_DB):
            return audio
        primed = libopus.Decoder(self._sample_rate, self._channels)
        for _ in range(_PRIMING_ROUNDS):
            primed.decode(payload)
        if _is_louder(audio, borne_out := decode(primed, payload), _ABOVE_PRIMED_DB):
            self._decoder, audio = primed, borne_out
        return audio

    def copy(self) -> "OpusDecoder":
        twin = copy.copy(self)  # An encoder starts afresh at each use, so it can be shared.
        twin._decoder = self._decoder.copy()
        return twin

    def refinements(self, payload: bytes) -> int:
        """SILK repeats earlier audio only where it is voiced, and libopus tells that of a packet's last frame."""
        if configuration(payload).mode == MODE_CELT or packet_ticks(payload) > _SILK_FRAME_MS * _TICKS_A_MS:
            return 1
        return _VOICED_REFINEMENTS if self._decoder.is_voiced else 0

    def fec_samples(self, payload: bytes) -> int:
        if self._last_mode == MODE_CELT or not has_fec(payload):  # libopus ignores FEC right after CELT.
            return 0
        return configuration(payload).frame_ticks * self._sample_rate // CLOCK_RATE

    def decode_fec(self, payload: bytes) -> Pcm:
        samples = configuration(payload).frame_ticks * self._sample_rate // CLOCK_RATE
        decode = partial(libopus.Decoder.decode_fec, samples=samples)
        return decode(self._decoder, payload) if self._is_sure else self._after_gap(payload, decode)

    def comfort_noise(self, n: int) -> Pcm:
        frames = -(-(n - len(self._noise) // self._channels) // self._frame)
        noise = np.concatenate([self._noise, *(self._decoder.conceal(self._frame) for _ in range(frames))])
        self._noise = noise[n * self._channels :]
        return noise[: n * self._channels]
