"""libopus's own concealment (classic, deep, or in-band FEC), after coding at a rate that costs next to no quality."""

import ctypes
from ctypes import c_char_p, c_int, c_void_p
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE

from ..harness.call import Call, Playout, UnavailableError, as_pcm
from ..harness.timing import cpu_times_us
from .library import Signatures, open_library

_SIGNATURES: Signatures = {
    "opus_get_version_string": (c_char_p, []),
    "opus_encoder_create": (c_void_p, [c_int, c_int, c_int, c_void_p]),
    "opus_encoder_ctl": (c_int, [c_void_p, c_int]),  # and one variadic argument
    "opus_encode": (c_int, [c_void_p, c_void_p, c_int, c_void_p, c_int]),
    "opus_encoder_destroy": (None, [c_void_p]),
    "opus_decoder_create": (c_void_p, [c_int, c_int, c_void_p]),
    "opus_decoder_ctl": (c_int, [c_void_p, c_int]),
    "opus_decode": (c_int, [c_void_p, c_char_p, c_int, c_void_p, c_int, c_int]),
    "opus_decoder_destroy": (None, [c_void_p]),
}
_APPLICATION_AUDIO = 2049  # The VOIP application high-passes, which any waveform score would hold against it.
_SET_BITRATE, _SET_COMPLEXITY, _SET_INBAND_FEC, _SET_PACKET_LOSS_PERC = 4002, 4010, 4012, 4014
_GET_LOOKAHEAD, _SET_FORCE_MODE = 4027, 11002
_MODES = {MODEL_RATE: 1000, 48000: 1001}  # SILK, and SILK with CELT above 8 kHz
_ENCODER_SETTINGS = {_SET_BITRATE: 64000, _SET_COMPLEXITY: 10, _SET_PACKET_LOSS_PERC: 20}
_DEEP_PLC_COMPLEXITY = 5  # Above this, the decoder enhances received speech too.
_SILK_FRAMES_MS = (60, 40, 20, 10)
_MAX_PAYLOAD_BYTES = 4000


class Opus:
    """Only decoding is timed. With `fec`, a gap's last frame is decoded from its coarser copy in the next one."""

    def __init__(self, path: Path | None = None, deep: bool = False, fec: bool = False) -> None:
        self._library, self._fec = _open(path), fec
        self._complexity = _DEEP_PLC_COMPLEXITY if deep else 0
        self.version: str = self._library.opus_get_version_string().decode()
        if deep and not self._has_deep_plc():
            raise UnavailableError(f"{self.version} has no deep PLC; give a build that has it with --libopus")

    def __call__(self, call: Call) -> Playout:
        return self._decoded(call, self._complexity)

    def _has_deep_plc(self) -> bool:
        """A build without it may accept the setting all the same, so this listens for a difference."""
        buzz = as_pcm(np.arange(MODEL_RATE // 5) % 100 / 400 - 0.125)
        probe = Call(buzz, MODEL_RATE, 20, np.isin(np.arange(10), [7, 8]))
        return not np.array_equal(self._decoded(probe, 0).audio, self._decoded(probe, _DEEP_PLC_COMPLEXITY).audio)

    def _decoded(self, call: Call, complexity: int) -> Playout:
        if call.sample_rate not in _MODES:
            raise UnavailableError("Opus is compared at 16 and 48 kHz only")
        frame_ms = next((ms for ms in _SILK_FRAMES_MS if call.packet_ms % ms == 0), None)
        if frame_ms is None:
            raise UnavailableError(f"SILK frames of 10 ms or more cannot make a packet of {call.packet_ms:g} ms")
        library, frame, per_packet = self._library, frame_ms * call.sample_rate // 1000, int(call.packet_ms // frame_ms)
        arrives = np.concatenate([[True], np.repeat(~call.lost, per_packet)])
        payloads = _encoded(library, call.audio.tobytes(), call.sample_rate, self._fec, frame, len(arrives))
        out = np.zeros((len(arrives), frame), np.int16)
        decoder = library.opus_decoder_create(call.sample_rate, 1, None)
        library.opus_decoder_ctl(decoder, _SET_COMPLEXITY, c_int(complexity))  # Unknown before 1.5, and then ignored.
        received = [payload if arrived else None for payload, arrived in zip(payloads, arrives, strict=True)]
        steps = []
        for payload, following, row in zip(received, [*received[1:], None], out, strict=True):
            data = payload or (following if self._fec else None)
            steps.append(
                partial(
                    library.opus_decode, decoder, data, len(data or b""), row.ctypes.data, frame, data is not payload
                )
            )
        cpu_us = cpu_times_us(steps)
        library.opus_decoder_destroy(decoder)
        return Playout(out[1:].ravel()[: len(call.audio)], cpu_us[1:].reshape(-1, per_packet).sum(axis=1))


@lru_cache
def _open(path: Path | None) -> ctypes.CDLL:
    return open_library("opus", path, _SIGNATURES)


@lru_cache(4)  # Encoding costs more than all the decoding, and is the same for every mask.
def _encoded(library: ctypes.CDLL, pcm: bytes, sample_rate: int, fec: bool, frame: int, frames: int) -> list[bytes]:
    """The first frame is a lead-in that takes up the codec's delay, so each later one decodes to its own samples."""
    encoder = library.opus_encoder_create(sample_rate, 1, _APPLICATION_AUDIO, None)
    try:
        for request, value in (
            _ENCODER_SETTINGS | {_SET_INBAND_FEC: fec, _SET_FORCE_MODE: _MODES[sample_rate]}
        ).items():
            _checked(library.opus_encoder_ctl(encoder, request, c_int(value)))
        delay = c_int()
        _checked(library.opus_encoder_ctl(encoder, _GET_LOOKAHEAD, ctypes.byref(delay)))
        audio = np.frombuffer(pcm, np.int16)
        lead = frame - delay.value
        payload, payloads = ctypes.create_string_buffer(_MAX_PAYLOAD_BYTES), []
        for row in np.pad(audio, (lead, frames * frame - lead - len(audio))).reshape(frames, frame):
            size = _checked(library.opus_encode(encoder, row.ctypes.data, frame, payload, len(payload)))
            payloads.append(payload.raw[:size])
        return payloads
    finally:
        library.opus_encoder_destroy(encoder)


def _checked(result: int) -> int:
    if result < 0:
        raise UnavailableError(f"libopus's encoder failed with error {result}")
    return result
