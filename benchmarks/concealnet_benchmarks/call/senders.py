"""Codes speech as RTP, in each of the benchmark's codecs."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from concealnet.dsp.pcm import MODEL_RATE, Pcm
from concealnet.rtp import PCMU, Codec, g722, l16, opus
from concealnet.rtp.codecs.ffmpeg.g722 import encode_g722
from concealnet.rtp.codecs.g711 import encode_ulaw
from concealnet.rtp.codecs.libopus import Encoder

from ..peers.neteq import SdpFormat

PACKET_MS = 20
_OPUS_BITRATE = 32000


@dataclass(frozen=True)
class Sender:
    title: str
    sample_rate: int  # of the speech that is sent, and of what is scored
    sdp: SdpFormat
    new_codec: Callable[[], Codec]
    encode: Callable[[Pcm], list[bytes]]  # a whole call's audio -> its payloads

    def datagrams(self, audio: Pcm) -> list[bytes]:
        kind, ticks = self.sdp.payload_type, self.sdp.clock_rate * PACKET_MS // 1000
        return [
            struct.pack("!BBHII", 0x80, kind, at, at * ticks, 1) + each for at, each in enumerate(self.encode(audio))
        ]


def _cut(coded: bytes, bytes_a_second: int) -> list[bytes]:
    size = bytes_a_second * PACKET_MS // 1000
    return [coded[start : start + size] for start in range(0, len(coded), size)]


def _opus_payloads(audio: Pcm, fec: bool) -> list[bytes]:
    encoder = Encoder(MODEL_RATE, _OPUS_BITRATE, fec)
    return [encoder.encode(frame) for frame in audio.reshape(-1, MODEL_RATE * PACKET_MS // 1000)]


_OPUS = SdpFormat(111, "opus", 48000, 2, 48000)
SENDERS = {
    "l16": Sender(
        "L16, 16 kHz",
        MODEL_RATE,
        SdpFormat(96, "L16", MODEL_RATE, 1, MODEL_RATE),
        partial(l16, MODEL_RATE),
        lambda audio: _cut(audio.astype(">i2").tobytes(), 2 * MODEL_RATE),
    ),
    "pcmu": Sender(
        "PCMU", 8000, SdpFormat(0, "PCMU", 8000, 1, 8000), lambda: PCMU, lambda audio: _cut(encode_ulaw(audio), 8000)
    ),
    "g722": Sender(
        "G.722",
        MODEL_RATE,
        SdpFormat(9, "G722", 8000, 1, MODEL_RATE),
        g722,
        lambda audio: _cut(encode_g722(audio), 8000),
    ),
    "opus": Sender("Opus, 32 kbit/s", MODEL_RATE, _OPUS, opus, partial(_opus_payloads, fec=False)),
    "opus-fec": Sender("Opus with FEC", MODEL_RATE, _OPUS, opus, partial(_opus_payloads, fec=True)),
}
