"""What each RTP payload type carries, and the decoders for those that can be played."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from concealnet.dsp.pcm import SAMPLE_RATES, Pcm
from concealnet.errors import InputError
from concealnet.rtp import PCMA, PCMU, Codec, l16
from concealnet.rtp.codecs import Decoder

PLAYABLE = "PCMU, PCMA, L16 and G722"
_G722_RATE = 16000
_MAX_CHANNELS = 8


@dataclass(frozen=True)
class PayloadFormat:
    """As SDP's rtpmap gives it."""

    name: str
    clock_rate: int = 8000
    channels: int = 1
    media: str = "audio"

    def __str__(self) -> str:
        return f"{self.name}/{self.clock_rate}" + f"/{self.channels}" * (self.channels > 1)

    @property
    def is_signal(self) -> bool:
        """DTMF and comfort noise take sequence numbers, but hold no audio."""
        return self.name in ("TELEPHONE-EVENT", "TONE", "CN")

    @property
    def bytes_a_tick(self) -> int:
        """For the formats that have a codec."""
        return self.channels * (2 if self.name == "L16" else 1)

    def codec(self) -> Codec | None:
        if self.name == "G722":  # Its RTP clock runs at half its sample rate, whatever SDP says.
            return Codec("G722", _G722_RATE, _new_g722_decoder, _G722_RATE // 2) if self.channels == 1 else None
        laws = {law.name: partial(Codec, law.name, new_decoder=law.new_decoder) for law in (PCMU, PCMA)}
        if self.clock_rate not in SAMPLE_RATES or not 1 <= self.channels <= _MAX_CHANNELS:
            return None
        if self.name in laws:
            return laws[self.name](self.clock_rate, channels=self.channels)
        return l16(self.clock_rate, self.channels) if self.name == "L16" else None


def parse_format(text: str, media: str = "audio") -> PayloadFormat | None:
    """NAME/RATE[/CHANNELS]"""
    match = re.fullmatch(r"([\w.+-]{1,40})/(\d{1,9})(?:/(\d{1,3}))?", text.strip(), re.ASCII)
    return PayloadFormat(match[1].upper(), int(match[2]), int(match[3] or 1), media) if match else None


def parse_mapping(text: str) -> tuple[int, PayloadFormat]:
    """TYPE=NAME/RATE[/CHANNELS], as a user gives it."""
    kind, _, rest = text.partition("=")
    payload_format = parse_format(rest)
    if not kind.isdecimal() or int(kind) > 127 or payload_format is None:
        raise InputError(f"--payload takes a type and its format, such as 97=L16/16000, not {text!r}")
    if payload_format.codec() is None and not payload_format.is_signal:
        raise InputError(f"--payload {text}: only {PLAYABLE} can be decoded, at the usual sample rates")
    return int(kind), payload_format


def refusal(payload_type: int, payload_format: PayloadFormat | None) -> str:
    """Why a payload type without a codec cannot be played."""
    if payload_format:
        return f"it is {payload_format}, and only {PLAYABLE} can be decoded"
    return (
        f"no SDP says what payload type {payload_type} is; "
        f"if it is one of {PLAYABLE}, say so, as in --payload {payload_type}=L16/16000"
    )


def _new_g722_decoder() -> Decoder:
    import av  # Slow to import, and absent on 32-bit Arm.

    context = av.CodecContext.create("g722", "r")
    assert isinstance(context, av.AudioCodecContext)
    context.sample_rate, context.layout = _G722_RATE, "mono"

    def decode(payload: bytes) -> Pcm:
        frames = context.decode(av.Packet(payload))
        return np.concatenate([np.frombuffer(bytes(frame.planes[0]), np.int16, frame.samples) for frame in frames])

    return decode


_VIDEO = {25: "CELB", 26: "JPEG", 28: "NV", 31: "H261", 32: "MPV", 33: "MP2T", 34: "H263"}
_NARROW_BAND = {0: "PCMU", 3: "GSM", 4: "G723", 5: "DVI4", 7: "LPC", 8: "PCMA", 9: "G722", 12: "QCELP", 13: "CN"}
STATIC_FORMATS = {  # RFC 3551, tables 4 and 5
    **{kind: PayloadFormat(name) for kind, name in (_NARROW_BAND | {15: "G728", 18: "G729"}).items()},
    **{kind: PayloadFormat("DVI4", rate) for kind, rate in {6: 16000, 16: 11025, 17: 22050}.items()},
    **{kind: PayloadFormat(name, 90000, media="video") for kind, name in _VIDEO.items()},
    10: PayloadFormat("L16", 44100, 2),
    11: PayloadFormat("L16", 44100),
    14: PayloadFormat("MPA", 90000),
}
