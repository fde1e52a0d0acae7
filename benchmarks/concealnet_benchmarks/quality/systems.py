"""The concealers that a run compares."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from concealnet import Concealer
from concealnet.errors import InputError
from concealnet.loading import load_as

from ..harness.call import Playout, System, UnavailableError
from ..harness.playback import pushed, repaired, streamed
from ..peers.baselines import BASELINES
from ..peers.opus import Opus
from ..peers.spandsp import Spandsp
from ..peers.splicing import spliced
from . import MODES, PEERS

_DESCRIPTIONS = {
    "drop": "each gap left out, so that the audio is shorter",
    "zero": "silence in each gap",
    "repeat": "the last packet again",
    "linear": "a straight line across each gap",
    "spandsp": "spandsp's pitch repetition",
}


@dataclass(frozen=True)
class Lineup:
    """Names only, so that each worker process can load the systems for itself."""

    models: tuple[str, ...] = ("default",)
    backends: tuple[str, ...] = ("auto",)
    modes: tuple[str, ...] = MODES
    lookahead_ms: float = 20
    peers: tuple[str, ...] = PEERS
    libopus: Path | None = None
    libspandsp: Path | None = None


@dataclass
class Systems:
    play: dict[str, System] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)  # with the reason

    def add(self, name: str, system: System, description: str) -> None:
        if name in self.play:
            raise InputError(f"two systems would both be called {name}")
        self.play[name], self.descriptions[name] = system, description


@cache
def load_systems(lineup: Lineup) -> Systems:
    systems = Systems()
    for name in (name for name in PEERS if name in lineup.peers):
        try:
            systems.add(name, *_peer(name, lineup))
        except UnavailableError as error:
            systems.missing[name] = str(error)
    short_names = [Path(model).name for model in lineup.models]
    for location, short in zip(lineup.models, short_names, strict=True):
        for backend in lineup.backends:
            model = load_as(Concealer, location, backend)
            model.stream(lookahead_ms=lineup.lookahead_ms)  # A wrong value fails now.
            name = short if short and short_names.count(short) == 1 else location
            name += f"@{backend}" if len(lineup.backends) > 1 else ""
            for mode in lineup.modes:
                suffix, manner, play = _mode(mode, lineup.lookahead_ms)
                description = f"ConcealNet on {model.backend} ({model.precision}), {manner}"
                systems.add(name + suffix, partial(play, model), description)
    return systems


def _peer(name: str, lineup: Lineup) -> tuple[System, str]:
    if name in BASELINES:
        return BASELINES[name], _DESCRIPTIONS[name]
    if name == "spandsp":
        return Spandsp(lineup.libspandsp), _DESCRIPTIONS[name]
    if name.endswith("-spliced"):
        whole = name.removesuffix("-spliced")
        return partial(spliced, _peer(whole, lineup)[0]), f"the gaps of {whole}, spliced into the original"
    deep, fec = name != "opus", name == "opus-fec"
    opus = Opus(lineup.libopus, deep, fec)
    return opus, f"{opus.version} at 64 kbit/s, {'in-band FEC and ' * fec}{'deep' if deep else 'classic'} PLC"


def _mode(mode: str, lookahead_ms: float) -> tuple[str, str, Callable[..., Playout]]:
    """A mode's suffix to the model's name, its description, and how it plays a call."""
    modes: dict[str, tuple[str, str, Callable[..., Playout]]] = {
        "live": ("", "no delay", streamed),
        "lookahead": (
            f"+{lookahead_ms:g}ms",
            f"{lookahead_ms:g} ms of look-ahead",
            partial(streamed, lookahead_ms=lookahead_ms),
        ),
        "next-packet": ("+next", "told the next packet when that arrives", partial(streamed, next_packet=True)),
        "push": ("+push", "each gap once the packet after it has come", pushed),
        "offline": ("+offline", "the whole recording at once", repaired),
    }
    return modes[mode]
