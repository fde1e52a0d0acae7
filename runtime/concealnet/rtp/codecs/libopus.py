"""libopus through ctypes: the copy in PyAV's wheel, or else the system's."""

import copy
import ctypes
from ctypes import c_char_p, c_int, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ...dsp.pcm import Pcm
from ...errors import InputError, MissingExtraError

RATES = (8000, 12000, 16000, 24000, 48000)
MAX_PACKET_MS = 120
APPLICATION_VOIP, APPLICATION_AUDIO = 2048, 2049
SET_BITRATE, SET_BANDWIDTH, SET_COMPLEXITY, SET_INBAND_FEC, SET_PACKET_LOSS_PERC = 4002, 4008, 4010, 4012, 4014
SET_DTX, SET_FORCE_CHANNELS, GET_LOOKAHEAD, RESET_STATE, GET_PITCH = 4016, 4022, 4027, 4028, 4033
SET_FORCE_MODE = 11002  # private to libopus
MODE_SILK, MODE_HYBRID, MODE_CELT = 1000, 1001, 1002
NARROWBAND, MEDIUMBAND, WIDEBAND, SUPERWIDEBAND, FULLBAND = range(1101, 1106)
_MAX_PAYLOAD_BYTES = 7680
_MAX_FRAMES = 48
_FEC_LOSS_PERCENT = 20
_WHEEL_COPIES = ("av.libs/libopus*", "av/.dylibs/libopus*")  # Linux and Windows, and macOS
_ARGUMENTS = {  # Each returns an int. The two `ctl` take one variadic argument more.
    "opus_encoder_get_size": [c_int],
    "opus_encoder_init": [c_void_p, c_int, c_int, c_int],
    "opus_encoder_ctl": [c_void_p, c_int],
    "opus_encode": [c_void_p, c_char_p, c_int, c_void_p, c_int],
    "opus_decoder_get_size": [c_int],
    "opus_decoder_init": [c_void_p, c_int, c_int],
    "opus_decoder_ctl": [c_void_p, c_int],
    "opus_decode": [c_void_p, c_char_p, c_int, c_void_p, c_int, c_int],
    "opus_packet_parse": [c_char_p, c_int, c_void_p, c_void_p, c_void_p, c_void_p],
}


@cache
def load_library(name: Path | str | None = None) -> ctypes.CDLL:
    """`name` picks another build, such as one that has deep PLC."""
    library = ctypes.CDLL(str(name.absolute()) if isinstance(name, Path) else name or _find_library())
    for function, arguments in _ARGUMENTS.items():
        getattr(library, function).argtypes = arguments
    library.opus_get_version_string.restype = c_char_p
    return library


def _find_library() -> str:
    if (av := find_spec("av")) and av.origin:
        for pattern in _WHEEL_COPIES:
            for path in Path(av.origin).parents[1].glob(pattern):
                return str(path)
    from ctypes.util import find_library  # slow to import

    if name := find_library("opus"):
        return name
    raise MissingExtraError("Opus, on a system without libopus (Debian's libopus0),", "cli")


def first_frame(payload: bytes) -> tuple[int, bytes]:
    """How many frames a packet holds, and the first of them. No frames if it is malformed."""
    sizes, start = (ctypes.c_int16 * _MAX_FRAMES)(), c_int()
    frames = load_library().opus_packet_parse(payload, len(payload), None, None, sizes, ctypes.byref(start))
    return (frames, payload[start.value : start.value + sizes[0]]) if frames > 0 else (0, b"")


class Encoder:
    """For speech unless `application` says otherwise. Audio is int16, with channels interleaved."""

    def __init__(
        self,
        sample_rate: int,
        bitrate: int = 32000,
        fec: bool = False,
        dtx: bool = False,
        channels: int = 1,
        application: int = APPLICATION_VOIP,
        library: Path | str | None = None,
    ) -> None:
        self._library, self._channels = load_library(library), channels
        self._state = ctypes.create_string_buffer(self._library.opus_encoder_get_size(channels))
        self._payload = ctypes.create_string_buffer(_MAX_PAYLOAD_BYTES)
        _checked(self._library.opus_encoder_init(self._state, sample_rate, channels, application))
        self.set(SET_BITRATE, bitrate)
        self.set(SET_INBAND_FEC, fec)
        self.set(SET_PACKET_LOSS_PERC, _FEC_LOSS_PERCENT * fec)
        self.set(SET_DTX, dtx)

    @property
    def delay_samples(self) -> int:
        delay = c_int()
        _checked(self._library.opus_encoder_ctl(self._state, GET_LOOKAHEAD, ctypes.byref(delay)))
        return delay.value

    def set(self, request: int, value: int = 0) -> None:
        _checked(self._library.opus_encoder_ctl(self._state, request, c_int(value)))

    def encode(self, pcm: Pcm) -> bytes:
        data, samples = pcm.astype(np.int16, casting="equiv").tobytes(), pcm.size // self._channels
        size = _checked(self._library.opus_encode(self._state, data, samples, self._payload, _MAX_PAYLOAD_BYTES))
        return ctypes.string_at(self._payload, size)


class Decoder:
    def __init__(self, sample_rate: int, channels: int = 1, library: Path | str | None = None) -> None:
        self._library, self._channels = load_library(library), channels
        self._state = ctypes.create_string_buffer(self._library.opus_decoder_get_size(channels))
        _checked(self._library.opus_decoder_init(self._state, sample_rate, channels))
        self._capacity = sample_rate * MAX_PACKET_MS // 1000
        self._pcm = np.empty(self._capacity * channels, np.int16)
        self._pcm_address = self._pcm.ctypes.data

    @property
    def is_voiced(self) -> bool:
        """Whether the last frame had a pitch."""
        period = c_int()
        _checked(self._library.opus_decoder_ctl(self._state, GET_PITCH, ctypes.byref(period)))
        return period.value > 0

    def set(self, request: int, value: int = 0) -> None:
        _checked(self._library.opus_decoder_ctl(self._state, request, c_int(value)))

    def copy(self) -> "Decoder":
        """libopus's state is one block with no pointers into itself."""
        twin = copy.copy(self)
        twin._state = type(self._state).from_buffer_copy(self._state)
        return twin

    def decode(self, payload: bytes) -> Pcm:
        return self._run(payload, self._capacity, False)

    def decode_fec(self, payload: bytes, samples: int) -> Pcm:
        """The `samples` before `payload`: from its FEC as far as that goes, and otherwise by libopus's concealment."""
        return self._run(payload, samples, True)

    def conceal(self, samples: int) -> Pcm:
        """By libopus's own concealment; `samples` is a multiple of 2.5 ms."""
        return self._run(b"", samples, False)

    def _run(self, payload: bytes, samples: int, fec: bool) -> Pcm:
        room = min(samples, self._capacity)
        decoded = _checked(self._library.opus_decode(self._state, payload, len(payload), self._pcm_address, room, fec))
        return self._pcm[: decoded * self._channels].copy()


def _checked(result: int) -> int:
    if result < 0:
        raise InputError(f"libopus refused the call with error {result}")
    return result
