"""spandsp's concealer, which repeats the last pitch period. Asterisk and FreeSWITCH use it; it is tuned for 8 kHz."""

from ctypes import CDLL, c_int, c_void_p
from functools import partial
from pathlib import Path

import numpy as np

from ..harness.call import Call, Playout, UnavailableError
from ..harness.timing import cpu_times_us
from .library import library_location

_SIGNATURES: dict[str, tuple[type, list[type]]] = {  # each function's result type and argument types
    "plc_init": (c_void_p, [c_void_p]),
    "plc_rx": (c_int, [c_void_p, c_void_p, c_int]),
    "plc_fillin": (c_int, [c_void_p, c_void_p, c_int]),
    "plc_free": (c_int, [c_void_p]),
}
_MIN_FILL_SAMPLES = 32  # plc_fillin writes up to a quarter of a pitch period, however little it is asked for


class Spandsp:
    def __init__(self, path: Path | None = None) -> None:
        self._library = CDLL(library_location("spandsp", path, "plc_fillin"))
        for name, signature in _SIGNATURES.items():
            function = getattr(self._library, name)
            function.restype, function.argtypes = signature

    def __call__(self, call: Call) -> Playout:
        library = self._library
        audio = np.pad(call.zero_filled, (0, _MIN_FILL_SAMPLES))
        if call.packet_ms * call.sample_rate < 1000 * _MIN_FILL_SAMPLES:
            raise UnavailableError(f"spandsp needs packets of at least {_MIN_FILL_SAMPLES} samples")
        state = library.plc_init(None)
        steps = [
            partial(library.plc_fillin if lost else library.plc_rx, state, audio[start:].ctypes.data, stop - start)
            for start, stop, lost in call.packets
        ]
        cpu_us = cpu_times_us(steps)
        library.plc_free(state)
        return Playout(audio[: len(call.audio)], cpu_us)
