"""WebRTC's jitter buffer and concealer, NetEQ, from Debian's libwebrtc (libtgowt-dev)."""

import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from concealnet.dsp.pcm import Pcm
from concealnet.errors import ConcealNetError
from concealnet.rtp.packet import parse

from ..harness.call import UnavailableError

HEADERS = Path("/usr/include/tg_owt")
_FLAGS = ("-std=c++17", "-O1", "-DNDEBUG", "-DWEBRTC_POSIX", "-DWEBRTC_LINUX")
_LIBRARIES = (
    "tg_owt",
    "opus",
    "absl_strings",
    "absl_throw_delegate",
    "absl_bad_optional_access",
    "absl_bad_variant_access",
)


class SdpFormat(NamedTuple):
    payload_type: int
    name: str
    clock_rate: int
    channels: int
    decoded_rate: int  # NetEQ plays at its decoder's rate


def build_neteq(folder: Path) -> Path:
    """Compiles the driver, which takes a few seconds."""
    if not (HEADERS.is_dir() and shutil.which("g++")):
        raise UnavailableError("it needs Debian's libtgowt-dev and g++")
    program, libraries = folder / "neteq", [f"-l{name}" for name in _LIBRARIES]
    command = ["g++", *_FLAGS, f"-I{HEADERS}", str(Path(__file__).with_suffix(".cc")), "-o", str(program), *libraries]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UnavailableError(f"its driver does not compile: {done.stderr.strip()[-400:]}")
    return program


def play_neteq(program: Path, sdp: SdpFormat, ticks: Iterable[Sequence[bytes]]) -> Pcm:
    """`ticks` holds the datagrams that arrive before each 10 ms is pulled."""
    commands = []
    for datagrams in ticks:
        for packet in filter(None, (parse(datagram, 0) for datagram in datagrams)):
            commands.append(
                b"push %d %d %d %b\n" % (packet.sequence, packet.timestamp, len(packet.payload), packet.payload)
            )
        commands.append(b"pull\n")
    done = subprocess.run([str(program), *map(str, sdp)], input=b"".join(commands), capture_output=True)
    if done.returncode:
        raise ConcealNetError(f"NetEQ failed on {sdp.name}: {done.stderr.decode(errors='replace').strip()}")
    return np.frombuffer(done.stdout, np.int16)
