"""What happens to a recording between the loss and the repair."""

from collections.abc import Callable
from functools import partial

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE, Floats, Pcm
from concealnet.rtp.codecs import g711
from concealnet_data.audio.reading import resample

from ..harness.call import as_pcm
from .programs import audio_from

Store = Callable[[Pcm, int], tuple[Floats, int]]  # audio and its rate -> the same as a file gives them back


def _unchanged(audio: Pcm, rate: int) -> tuple[Floats, int]:
    return audio / INT16_SCALE, rate


def _ulaw(audio: Pcm, rate: int) -> tuple[Floats, int]:
    return _unchanged(g711.decode_ulaw(g711.encode_ulaw(audio)), rate)


def _alaw(audio: Pcm, rate: int) -> tuple[Floats, int]:
    return _unchanged(g711.decode_alaw(g711.encode_alaw(audio)), rate)


def _resampled(new_rate: int, then: Store, audio: Pcm, rate: int) -> tuple[Floats, int]:
    return then(as_pcm(resample(audio.astype(np.float32) / INT16_SCALE, rate, new_rate)), new_rate)


def _dithered(audio: Pcm, rate: int) -> tuple[Floats, int]:
    """Turned down by 1 dB, with the triangular dither that editors add."""
    dither = np.random.default_rng(0).triangular(-1, 0, 1, len(audio))
    return np.rint(audio * 10 ** (-1 / 20) + dither) / INT16_SCALE, rate


def _coded(codec: str, suffix: str, kbit_s: int, audio: Pcm, rate: int) -> tuple[Floats, int]:
    command = f"ffmpeg -f s16le -ar {rate} -ac 1 -i - -c:a {codec} -b:a {kbit_s}k"
    return audio_from(command.split(), suffix, rate, audio.astype("<i2").tobytes()), rate


# By name, the rate at which packets are lost, and how the recording is then stored.
CODINGS: dict[str, tuple[int, Store]] = {
    "16-bit, 16 kHz": (16000, _unchanged),
    "16-bit, 48 kHz": (48000, _unchanged),
    "mu-law, 8 kHz": (8000, _ulaw),
    "A-law, 8 kHz": (8000, _alaw),
    "resampled, 16 to 44.1 kHz": (16000, partial(_resampled, 44100, _unchanged)),
    "resampled, 8 to 16 kHz": (8000, partial(_resampled, 16000, _unchanged)),
    "resampled, 16 to 8 kHz A-law": (16000, partial(_resampled, 8000, _alaw)),
    "dithered": (16000, _dithered),
    "MP3, 16 kHz, 32 kbit/s": (16000, partial(_coded, "libmp3lame", ".mp3", 32)),
    "MP3, 44.1 kHz, 128 kbit/s": (16000, partial(_resampled, 44100, partial(_coded, "libmp3lame", ".mp3", 128))),
    "AAC, 16 kHz, 32 kbit/s": (16000, partial(_coded, "aac", ".m4a", 32)),
    "AAC, 48 kHz, 96 kbit/s": (16000, partial(_resampled, 48000, partial(_coded, "aac", ".m4a", 96))),
    "Opus, 24 kbit/s": (16000, partial(_resampled, 48000, partial(_coded, "libopus", ".webm", 24))),
    "Opus, 64 kbit/s": (16000, partial(_resampled, 48000, partial(_coded, "libopus", ".webm", 64))),
}
