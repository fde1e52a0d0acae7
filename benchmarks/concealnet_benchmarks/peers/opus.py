"""libopus's own concealment (classic, deep, or in-band FEC), after coding at a rate that costs next to no quality."""

from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Pcm
from concealnet.errors import InputError
from concealnet.rtp.codecs import libopus

from ..harness.call import Call, Playout, UnavailableError, as_pcm
from ..harness.timing import Timer, cpu_times_us
from .library import library_location

_MODES = {MODEL_RATE: libopus.MODE_SILK, 48000: libopus.MODE_HYBRID}
_BITRATE, _ENCODER_COMPLEXITY, _EXPECTED_LOSS_PERCENT = 64000, 10, 20
_DEEP_PLC_COMPLEXITY = 5  # Above this, the decoder enhances received speech too.
_SILK_FRAMES_MS = (60, 40, 20, 10)


class Opus:
    """Only decoding is timed. With `fec`, a gap's last frame is decoded from its coarser copy in the next one."""

    def __init__(self, path: Path | None = None, deep: bool = False, fec: bool = False) -> None:
        self._library = library_location("opus", path, "opus_decode")
        self._deep, self._fec = deep, fec
        self.version: str = libopus.load_library(self._library).opus_get_version_string().decode()
        if deep and not self._has_deep_plc():
            raise UnavailableError(f"{self.version} has no deep PLC; give a build that has it with --libopus")

    def __call__(self, call: Call, timer: Timer = cpu_times_us) -> Playout:
        return self._decoded(call, self._deep, timer)

    def _has_deep_plc(self) -> bool:
        """A build without it may accept the setting all the same, so this listens for a difference."""
        buzz = as_pcm(np.arange(MODEL_RATE // 5) % 100 / 400 - 0.125)
        probe = Call(buzz, MODEL_RATE, 20, np.isin(np.arange(10), [7, 8]))
        try:
            return not np.array_equal(self._decoded(probe, deep=False).audio, self._decoded(probe, deep=True).audio)
        except InputError:  # The setting is unknown before 1.5.
            return False

    def _decoded(self, call: Call, deep: bool, timer: Timer = cpu_times_us) -> Playout:
        if call.sample_rate not in _MODES:
            raise UnavailableError("Opus is compared at 16 and 48 kHz only")
        frame_ms = next((ms for ms in _SILK_FRAMES_MS if call.packet_ms % ms == 0), None)
        if frame_ms is None:
            raise UnavailableError(f"SILK frames of 10 ms or more cannot make a packet of {call.packet_ms:g} ms")
        frame, per_packet = frame_ms * call.sample_rate // 1000, int(call.packet_ms // frame_ms)
        arrives = np.concatenate([[True], np.repeat(~call.lost, per_packet)])
        payloads = _encoded(self._library, call.audio.tobytes(), call.sample_rate, self._fec, frame, len(arrives))
        received = [payload if arrived else None for payload, arrived in zip(payloads, arrives, strict=True)]
        decoder, frames = libopus.Decoder(call.sample_rate, library=self._library), list[Pcm]()
        if deep:
            decoder.set(libopus.SET_COMPLEXITY, _DEEP_PLC_COMPLEXITY)

        def decode(payload: bytes | None, following: bytes | None) -> None:
            if payload:
                frames.append(decoder.decode(payload))
            else:
                frames.append(
                    decoder.decode_fec(following, frame) if following and self._fec else decoder.conceal(frame)
                )

        cpu_us = timer([partial(decode, *pair) for pair in pairwise([*received, None])])
        return Playout(np.concatenate(frames[1:])[: len(call.audio)], cpu_us[1:].reshape(-1, per_packet).sum(axis=1))


@lru_cache(4)  # Encoding costs more than all the decoding, and is the same for every mask.
def _encoded(library: str, pcm: bytes, sample_rate: int, fec: bool, frame: int, frames: int) -> list[bytes]:
    """The first frame is a lead-in that takes up the codec's delay, so each later one decodes to its own samples."""
    # The VOIP application high-passes, which any waveform score would hold against it.
    encoder = libopus.Encoder(sample_rate, _BITRATE, fec, application=libopus.APPLICATION_AUDIO, library=library)
    encoder.set(libopus.SET_COMPLEXITY, _ENCODER_COMPLEXITY)
    encoder.set(libopus.SET_PACKET_LOSS_PERC, _EXPECTED_LOSS_PERCENT)
    encoder.set(libopus.SET_FORCE_MODE, _MODES[sample_rate])
    audio, lead = np.frombuffer(pcm, np.int16), frame - encoder.delay_samples
    padded = np.pad(audio, (lead, frames * frame - lead - len(audio)))
    return [encoder.encode(row) for row in padded.reshape(frames, frame)]
