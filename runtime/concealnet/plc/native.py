"""A stream without look-ahead whose audio is kept and concealed by the C library. Checks and counts stay in Python."""

import ctypes

import numpy as np

from ..dsp.pcm import INT16, Samples, as_float32, store_as_pcm
from .stream import Stream

_STAGED_SAMPLES = 4096  # Up to here, copying to a known address costs less than asking numpy for an array's own.
_FUTURES_A_SECOND = 20  # C looks at less than 50 ms after a gap.
_MAX_CALL_SAMPLES = 2**31 - 1


class NativeStream(Stream):
    def __init__(self, library: ctypes.CDLL, sample_rate: int) -> None:
        self._library = library
        self._memory = np.empty(library.concealnet_size(sample_rate), np.uint8)
        library.concealnet_init.restype = ctypes.c_void_p
        memory, size = ctypes.c_void_p(self._memory.ctypes.data), ctypes.c_size_t(len(self._memory))
        self._handle = ctypes.c_void_p(library.concealnet_init(memory, size, sample_rate))
        self._floats = np.empty(_STAGED_SAMPLES, np.float32)
        self._pcm = self._floats.view(np.int16)
        self._staged = _address(self._floats)
        self._sample_rate, self._delay = sample_rate, 0
        self.reset()

    def extrapolation(self, n: int) -> Samples:
        floats, out = np.empty(n, np.float32), np.empty(n, np.float32 if self._dtype is None else self._dtype)
        self._library.concealnet_extrapolation(self._handle, _address(floats), min(n, _MAX_CALL_SAMPLES))
        store_as_pcm(floats, out)
        return out

    def _forget_audio(self) -> None:
        self._library.concealnet_reset(self._handle)
        self._last_gap_at = -1  # counted in received samples

    def _receive(self, audio: Samples, out: Samples) -> None:
        n = len(audio)
        if audio.dtype == INT16:
            pcm = self._pcm[:n]
            pcm[:] = audio
            self._library.concealnet_process(self._handle, self._staged, n)
            out[:] = pcm
            return
        staged = self._floats[:n]
        staged[:] = audio
        self._library.concealnet_process_float(self._handle, self._staged, n)
        # float64 holds more than C was given, so only what C changed is taken from there.
        out[:] = np.where(staged == audio.astype(np.float32), audio, staged) if audio.itemsize > 4 else staged

    def _fill(self, out: Samples, next_packet: Samples | None) -> None:
        if self._last_gap_at != self._received_samples:
            self._last_gap_at = self._received_samples
            self._gap_count += 1
        library, n = self._library, len(out)
        if next_packet is None and n <= _STAGED_SAMPLES:
            is_pcm = out.dtype == INT16
            conceal = library.concealnet_conceal if is_pcm else library.concealnet_conceal_float
            conceal(self._handle, self._staged, n, None, 0)
            out[:] = (self._pcm if is_pcm else self._floats)[:n]
            return
        if n > _MAX_CALL_SAMPLES:
            self._fill(out[:-_MAX_CALL_SAMPLES], None)
            out, n = out[-_MAX_CALL_SAMPLES:], _MAX_CALL_SAMPLES
        future = (
            as_float32(next_packet[: self._sample_rate // _FUTURES_A_SECOND])
            if next_packet is not None
            else self._floats[:0]
        )
        concealed = np.empty(n, np.float32)
        library.concealnet_conceal_float(self._handle, _address(concealed), n, _address(future), len(future))
        store_as_pcm(concealed, out)


def _address(array: Samples) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)
