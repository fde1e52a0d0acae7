"""A stream without look-ahead whose audio is kept and concealed by the C library. Checks and counts stay in Python."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from ..dsp.pcm import FLOAT32, INT16, Samples, as_float32, store_as_pcm
from .stream import Stream

_CROSS_FADE_MS = 5  # Later than this after a gap, C only reads received audio.
_FUTURE_MS = 50  # C looks at less than this after a gap.
_MAX_CALL_SAMPLES = 2**31 - 1

# For a contiguous, writable array. Its own `ctypes` attribute costs several times as much.
_pointer_to: Callable[[Any], object] = (ctypes.c_char * 0).from_buffer


class NativeStream(Stream):
    def __init__(self, library: ctypes.CDLL, sample_rate: int) -> None:
        self._library = library
        self._process = {INT16: library.concealnet_process, FLOAT32: library.concealnet_process_float}
        self._conceal = {INT16: library.concealnet_conceal, FLOAT32: library.concealnet_conceal_float}
        self._memory = np.empty(size := library.concealnet_size(sample_rate), np.uint8)
        library.concealnet_init.restype = ctypes.c_void_p
        address = library.concealnet_init(_pointer_to(self._memory), ctypes.c_size_t(size), sample_rate)
        self._handle = ctypes.c_void_p(address)
        self._sample_rate, self._delay = sample_rate, 0
        self._cross_fade_samples = sample_rate * _CROSS_FADE_MS // 1000
        self._future_samples = sample_rate * _FUTURE_MS // 1000
        self.reset()

    def extrapolation(self, n: int) -> Samples:
        floats, out = np.empty(n, FLOAT32), np.empty(n, FLOAT32 if self._dtype is None else self._dtype)
        self._library.concealnet_extrapolation(self._handle, _pointer_to(floats), min(n, _MAX_CALL_SAMPLES))
        store_as_pcm(floats, out)
        return out

    def _forget_audio(self) -> None:
        self._library.concealnet_reset(self._handle)
        self._since_gap = self._cross_fade_samples  # received samples

    def _receive(self, audio: Samples) -> None:
        n, process = len(audio), self._process.get(audio.dtype)
        if process and self._since_gap >= self._cross_fade_samples:
            process(self._handle, audio.tobytes(), n)  # Of all arguments, bytes cost ctypes the least.
            return
        self._since_gap += n
        if process and audio.flags.carray:
            process(self._handle, _pointer_to(audio), n)
            return
        played = audio.astype(audio.dtype if process else FLOAT32)
        self._process[played.dtype](self._handle, _pointer_to(played), n)
        # float64 holds more than C was given, so only what C changed is taken from there.
        np.copyto(audio, played, where=played != audio.astype(played.dtype))

    def _fill(self, out: Samples, next_packet: Samples | None) -> None:
        if self._since_gap:
            self._since_gap = 0
            self._gap_count += 1
        n, conceal = len(out), self._conceal.get(out.dtype)
        if n > _MAX_CALL_SAMPLES:
            self._fill(out[:-_MAX_CALL_SAMPLES], None)
            self._fill(out[-_MAX_CALL_SAMPLES:], next_packet)
        elif not conceal or not out.flags.carray or (next_packet is not None and next_packet.dtype != out.dtype):
            floats = np.empty(n, FLOAT32)
            self._fill(floats, None if next_packet is None else as_float32(next_packet[: self._future_samples]))
            store_as_pcm(floats, out)
        elif next_packet is None:
            conceal(self._handle, _pointer_to(out), n, None, 0)
        else:
            future = next_packet[: self._future_samples]
            conceal(self._handle, _pointer_to(out), n, future.tobytes(), len(future))
