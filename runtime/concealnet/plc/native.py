"""A stream without look-ahead whose audio is kept and concealed by the C library. Checks and counts stay in Python."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..dsp.pcm import FLOAT32, INT16, Samples, as_float32, store_as_pcm
from .stream import BLOCK_SAMPLES, Stream

_CROSS_FADE_MS = 5  # Later than this after a gap, C only reads received audio.
_FUTURE_MS = 50  # C looks at less than this after a gap.
_MAX_CALL_SAMPLES = 2**31 - 1
_SUFFIXES = {INT16: "", FLOAT32: "_float"}

# For a contiguous, writable array. Its own `ctypes` attribute costs several times as much.
_pointer_to: Callable[[Any], object] = (ctypes.c_char * 0).from_buffer


@cache
def _function(library: ctypes.CDLL, verb: str, dtype: np.dtype[Any]) -> Callable[..., object] | None:
    """None for a sample type that C does not take."""
    return library[f"concealnet_{verb}{_SUFFIXES[dtype]}"] if dtype in _SUFFIXES else None


class NativeStream(Stream):
    _fading: int  # received samples that C may yet change; the whole cross-fade while a gap is open

    def __init__(self, library: ctypes.CDLL, sample_rate: int) -> None:
        self._library = library
        self._process_pcm, self._conceal_pcm = library.concealnet_process, library.concealnet_conceal
        self._memory = np.empty(size := library.concealnet_size(sample_rate), np.uint8)
        library.concealnet_init.restype = ctypes.c_void_p
        address = library.concealnet_init(_pointer_to(self._memory), ctypes.c_size_t(size), sample_rate)
        self._handle = ctypes.c_void_p(address)
        self._sample_rate, self._delay = sample_rate, 0
        self._cross_fade_samples = sample_rate * _CROSS_FADE_MS // 1000
        self._future_samples = sample_rate * _FUTURE_MS // 1000
        self.reset()

    def process(self, audio: Samples, out: Samples | None = None) -> Samples:
        """The usual packet goes straight to C, since each call in Python costs more than C's work on it."""
        is_usual = out is None and type(audio) is np.ndarray and audio.dtype is INT16 is self._dtype and audio.ndim == 1
        if not is_usual or self._fading > 0 or (n := len(audio)) > BLOCK_SAMPLES:
            return super().process(audio, out)
        self._received_samples += n
        self._process_pcm(self._handle, audio.tobytes(), n)
        return audio.copy()

    def conceal(
        self, n: int | np.integer[Any], out: Samples | None = None, next_packet: Samples | None = None
    ) -> Samples:
        """The same for the usual loss, where each check also has to be fetched into cold caches."""
        if type(n) is not int or not 0 < n <= BLOCK_SAMPLES or next_packet is not None or self._dtype is not INT16:
            return super().conceal(n, out, next_packet)
        if out is None:
            out = np.empty(n, INT16)
        elif type(out) is not np.ndarray or out.dtype is not INT16 or out.shape != (n,) or not out.flags.carray:
            return super().conceal(n, out)
        self._concealed_samples += n
        self._gap_count += self._fading < self._cross_fade_samples
        self._fading = self._cross_fade_samples
        self._conceal_pcm(self._handle, _pointer_to(out), n, None, 0)
        return out

    def extrapolation(self, n: int) -> Samples:
        floats, out = np.empty(n, FLOAT32), np.empty(n, FLOAT32 if self._dtype is None else self._dtype)
        self._library.concealnet_extrapolation(self._handle, _pointer_to(floats), min(n, _MAX_CALL_SAMPLES))
        store_as_pcm(floats, out)
        return out

    def _forget_audio(self) -> None:
        self._library.concealnet_reset(self._handle)
        self._fading = 0

    def _receive(self, audio: Samples) -> None:
        n, process = len(audio), _function(self._library, "process", audio.dtype)
        if process and self._fading <= 0:
            process(self._handle, audio.tobytes(), n)  # Of all arguments, bytes cost ctypes the least.
            return
        self._fading -= n
        if process and audio.flags.carray:
            process(self._handle, _pointer_to(audio), n)
            return
        played = audio.astype(audio.dtype if process else FLOAT32)
        (process or self._library.concealnet_process_float)(self._handle, _pointer_to(played), n)
        # float64 holds more than C was given, so only what C changed is taken from there.
        np.copyto(audio, played, where=played != audio.astype(played.dtype))

    def _fill(self, out: Samples, next_packet: Samples | None) -> None:
        self._gap_count += self._fading < self._cross_fade_samples
        self._fading = self._cross_fade_samples
        n, conceal = len(out), _function(self._library, "conceal", out.dtype)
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
