"""What each RTP payload type carries, and the one table of those that can be played."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from concealnet.dsp.pcm import SAMPLE_RATES
from concealnet.errors import InputError, MissingExtraError
from concealnet.rtp import Codec, amr, amr_wb, g722, g729, gsm, ilbc, l16, l24, opus, red
from concealnet.rtp.codecs.pcm import pcma, pcmu

_MAX_CHANNELS = 8
# By SDP's names. The first take their rate and channels from it; the others are mono, at a rate of their own.
_PCM_CODECS: dict[str, Callable[[int, int], Codec]] = {"PCMU": pcmu, "PCMA": pcma, "L16": l16, "L24": l24}
_MONO_CODECS: dict[str, Callable[[], Codec]] = {
    "G722": g722,
    "G729": g729,
    "G729A": g729,
    "AMR": amr,
    "AMR-WB": amr_wb,
    "GSM": gsm,
    "ILBC": ilbc,
}
_PLAYABLE = ", ".join(["OPUS", *_PCM_CODECS, *_MONO_CODECS]) + " and RED"


@dataclass(frozen=True)
class PayloadFormat:
    """As SDP's rtpmap gives it. Only packets show the last two: see `identification`."""

    name: str
    clock_rate: int = 8000
    channels: int = 1
    media: str = "audio"
    is_stereo_opus: bool = False  # Its rtpmap always says 2 channels.
    red_primary: "tuple[int, PayloadFormat] | None" = None

    def __str__(self) -> str:
        return f"{self.name}/{self.clock_rate}" + f"/{self.channels}" * (self.channels > 1)

    @property
    def title(self) -> str:
        return f"{self.red_primary[1].name} in RED" if self.red_primary else self.name

    @property
    def is_signal(self) -> bool:
        """DTMF and comfort noise take sequence numbers, but hold no audio."""
        return self.name in ("TELEPHONE-EVENT", "TONE", "CN")

    def in_stereo(self) -> "PayloadFormat":
        """For a stream whose Opus has a stereo packet. Other formats stay as they are."""
        if self.red_primary:
            return replace(self, red_primary=(self.red_primary[0], self.red_primary[1].in_stereo()))
        return replace(self, is_stereo_opus=self.name == "OPUS")

    def codec(self) -> Codec | None:
        """None if it cannot be played; `refusal` says why."""
        try:
            return _codec(self)
        except MissingExtraError:
            return None


@lru_cache(256)  # A format inside and outside RED must give the same codec, to share its decoder.
def _codec(payload_format: PayloadFormat) -> Codec | None:
    name, rate, channels = payload_format.name, payload_format.clock_rate, payload_format.channels
    if name == "OPUS":
        return opus(channels=1 + payload_format.is_stereo_opus)
    if name in _MONO_CODECS and channels == 1:
        return _MONO_CODECS[name]()
    if name in _PCM_CODECS and rate in SAMPLE_RATES and 1 <= channels <= _MAX_CHANNELS:
        return _PCM_CODECS[name](rate, channels)
    if payload_format.red_primary and (primary := _codec(payload_format.red_primary[1])):
        return red(primary, payload_format.red_primary[0])
    return None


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
    if payload_format.codec() is None and not payload_format.is_signal and payload_format.name != "RED":
        raise InputError(f"--payload {text}: {refusal(int(kind), payload_format)}")
    return int(kind), payload_format


def refusal(payload_type: int, payload_format: PayloadFormat | None) -> str:
    """Why a payload type without a codec cannot be played."""
    if payload_format is None:
        return (
            f"no SDP says what payload type {payload_type} is; "
            f"if it is one of {_PLAYABLE}, say so, as in --payload {payload_type}=L16/16000"
        )
    if payload_format.red_primary:
        return refusal(*payload_format.red_primary)
    if payload_format.name == "RED":
        return "it is RED around a payload type that no SDP names; name that one too with --payload"
    try:
        _codec(payload_format)
    except MissingExtraError as error:
        return str(error)
    return f"it is {payload_format}, and only {_PLAYABLE} can be decoded, at the usual rates and channels"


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
