"""Scores our Opus path beside libopus's classic and deep PLC, on the same packets with the same losses."""

import ctypes.util
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE, Pcm
from concealnet.plc.concealer import Concealer
from concealnet.rtp import ConcealingDecoder, opus
from concealnet.rtp.codecs import libopus
from concealnet_data.progress import tqdm
from concealnet_data.simulation.markov import STANDARD_CHAINS

from ..harness.call import Call, UnavailableError
from ..harness.clips import FULL_BAND_RATE, Line, Passage
from ..harness.intervals import estimate
from ..harness.losses import Condition
from ..harness.metrics import METRICS
from ..harness.tables import aligned, figure
from ..harness.timing import Stopwatch
from ..peers.opus import Opus

OURS, ONE_SIDE, CLASSIC, DEEP = "ConcealNet", "ConcealNet, one side", "Classic PLC", "Deep PLC"
_METRICS = ("plcmos", "pesq")
_PACKETS_A_SECOND = 50
_DEEP_PLC_COMPLEXITY = 5
Payloads = Sequence[bytes | None]  # None where one is lost
Decode = Callable[[int, Payloads], Pcm]  # at a sample rate
Scores = dict[str, list[list[float]]]  # by system: for each clip, its metrics and then CPU microseconds a packet


@dataclass(frozen=True)
class OpusSender:
    title: str
    sample_rate: int
    bitrate: int
    mode: int
    fec: bool = False

    def payloads(self, audio: Pcm) -> list[bytes]:
        encoder = libopus.Encoder(self.sample_rate, self.bitrate, self.fec)
        encoder.set(libopus.SET_FORCE_MODE, self.mode)
        frame = self.sample_rate // _PACKETS_A_SECOND
        return [encoder.encode(each) for each in np.pad(audio, (0, -len(audio) % frame)).reshape(-1, frame)]


SENDERS = (
    OpusSender("SILK, 16 kHz, 32 kbit/s", MODEL_RATE, 32000, libopus.MODE_SILK),
    OpusSender("SILK with FEC", MODEL_RATE, 32000, libopus.MODE_SILK, fec=True),
    OpusSender("Hybrid, 48 kHz, 32 kbit/s", FULL_BAND_RATE, 32000, libopus.MODE_HYBRID),
    OpusSender("Hybrid with FEC", FULL_BAND_RATE, 32000, libopus.MODE_HYBRID, fec=True),
    OpusSender("CELT, 48 kHz, 64 kbit/s", FULL_BAND_RATE, 64000, libopus.MODE_CELT),
)


def compare(
    passages: Sequence[Passage],
    model: Concealer,
    library: Path | None,
    seed: int = 0,
    senders: Sequence[OpusSender] = SENDERS,
) -> str:
    """A table. `library` is the peer's libopus, by default the system's. A peer that is missing is named as such."""
    systems: dict[str, Decode] = {OURS: partial(from_both_sides, model), ONE_SIDE: partial(from_one_side, model)}
    notes = []
    for name, complexity in ((CLASSIC, 0), (DEEP, _DEEP_PLC_COMPLEXITY)):
        try:
            notes.append(f"{name}: {Opus(library, deep=name == DEEP).version}")
            systems[name] = partial(by_libopus, library or ctypes.util.find_library("opus"), complexity)
        except UnavailableError as error:
            notes.append(f"{name} is missing: {error}")
    rows = [["Sender", "Decoder", *(METRICS[name].title for name in _METRICS), "us a packet"]]
    for sender in tqdm(senders, "Opus", leave=False, disable=None):
        rows += _rows(sender.title, score_sender(sender, passages, systems, seed), [each.speaker for each in passages])
    return "\n".join([aligned(rows, labels=2), *notes])


def score_sender(sender: OpusSender, passages: Sequence[Passage], systems: dict[str, Decode], seed: int) -> Scores:
    """Each clip meets one of the standard chains, in turn."""
    line, scores = Line(seed=seed, full_band=sender.sample_rate == FULL_BAND_RATE), defaultdict(list)
    for index, passage in enumerate(passages):
        call = line.call(passage, Condition(STANDARD_CHAINS[index % len(STANDARD_CHAINS)]))
        payloads = _arrived(sender.payloads(call.audio), call)
        for name, decode in systems.items():
            with Stopwatch() as cpu:
                played = decode(sender.sample_rate, payloads)[: len(call.audio)]
            quality = [METRICS[metric].score(call, played) for metric in _METRICS]
            scores[name].append([*quality, 1e6 * cpu.seconds / len(payloads)])
    return scores


def _arrived(payloads: list[bytes], call: Call) -> Payloads:
    """The last always arrives, so that every gap has an end."""
    return [*(None if lost else each for each, lost in zip(payloads[:-1], call.lost, strict=False)), payloads[-1]]


def from_both_sides(model: Concealer, sample_rate: int, payloads: Payloads) -> Pcm:
    """As `repair` does, or a receiver that has the packets after a gap in hand."""
    decoder, lost, played = ConcealingDecoder(model, opus(sample_rate)), 0, []
    for index, payload in enumerate(payloads):
        if payload is None:
            lost += sample_rate // _PACKETS_A_SECOND
            continue
        following = filter(None, takewhile(bool, payloads[index + 1 : index + 3]))
        played += [piece.audio for piece in decoder.decode(payload, lost, following=following)]
        lost = 0
    return np.concatenate(played)


def from_one_side(model: Concealer, sample_rate: int, payloads: Payloads) -> Pcm:
    """Fills each lost packet before the next has come, and so without FEC."""
    decoder, lost, played = ConcealingDecoder(model, opus(sample_rate)), 0, []
    for payload in payloads:
        if payload is None:
            played.append(decoder.conceal(sample_rate // _PACKETS_A_SECOND))
            lost += len(played[-1])
        else:
            played += [piece.audio for piece in decoder.decode(payload, lost)]
            lost = 0
    return np.concatenate(played)


def by_libopus(library: Path | str | None, complexity: int, sample_rate: int, payloads: Payloads) -> Pcm:
    """It is given the next packet too, and uses its FEC if there is any."""
    decoder, frame = libopus.Decoder(sample_rate, library=library), sample_rate // _PACKETS_A_SECOND
    if complexity:
        decoder.set(libopus.SET_COMPLEXITY, complexity)
    return np.concatenate(
        [
            decoder.decode(payload) if payload else decoder.decode_fec(following or b"", frame)
            for payload, following in zip(payloads, [*payloads[1:], None], strict=True)
        ]
    )


def _rows(title: str, scores: Scores, speakers: Sequence[str]) -> list[list[str]]:
    scored = np.isfinite(list(scores.values())).all(axis=(0, 2))
    values = {name: np.array(each)[scored] for name, each in scores.items()}
    rows = [[title, name, *map(figure, each.mean(axis=0), (2, 2, 0))] for name, each in values.items()]
    if DEEP in values:
        speakers = [speakers[index] for index in np.flatnonzero(scored).tolist()]
        leads = [estimate(column, speakers) for column in (values[OURS] - values[DEEP]).T[: len(_METRICS)]]
        cells = [f"{lead.mean:+.2f} +- {figure(lead.half_width, 2)}" for lead in leads]
        rows.append([title, f"{OURS} less deep PLC", *cells, ""])
    return rows
