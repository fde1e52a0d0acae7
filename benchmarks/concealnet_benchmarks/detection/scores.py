"""How well gaps are found without a trace, and whether anything else is taken for one."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np
from numpy.random import Generator

from concealnet.dsp.pcm import Floats, Pcm
from concealnet_apps.repair.detection.recording import detect_gaps
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.corpus import Clip
from concealnet_data.progress import tqdm
from concealnet_data.simulation.markov import MarkovLoss
from concealnet_data.tables.traces import Flags, lost_samples, spans_of

from ..harness.call import UnavailableError, as_pcm
from ..harness.losses import Condition
from .codings import CODINGS
from .sounds import SOUNDS, espeak, gated

_COMMON_LOSS = Condition(MarkovLoss(0.5, 0.9), 20)
_OTHER_LOSSES = (
    (MarkovLoss(0.1, 0.99), 20),
    (MarkovLoss(0.8, 0.9), 20),
    *((MarkovLoss(0.3, 0.95), ms) for ms in (10, 30, 40, 60)),
)
_SPEECH_POWER = 1e-3  # A gap is inside speech if the packets on both sides are within 30 dB of the clip's loudest.
_FOUND_SHARE = 0.9  # of a gap's samples
_MUTE_SECONDS, _LEAD_IN_SECONDS = 0.5, 0.2

Source = Callable[[int, Generator], Floats]  # audio at a rate


@dataclass(frozen=True)
class DetectionScore:
    gaps: int = 0
    gaps_found: int = 0
    speech_gaps: int = 0
    speech_gaps_found: int = 0
    invented_gaps: int = 0  # in damaged clips: spans of which most was received
    clean_clips: int = 0
    clean_clips_touched: int = 0


def score_detection(clips: Sequence[Clip], seed: int) -> dict[str, DetectionScore]:
    """By condition. Each has as many trials as there are clips. Those that name no coding take all in turn."""
    rng, counts, unavailable = np.random.default_rng(seed), defaultdict[str, Counter[str]](Counter), set[str]()
    for clip, coding_in_turn in zip(tqdm(clips, unit=" clips", leave=False, disable=None), cycle(CODINGS)):
        for name, source, coding, loss in _trials(clip, coding_in_turn):
            try:
                count = _counts(as_pcm(source(CODINGS[coding][0], rng)), coding, loss, rng)
                counts[name].update(count)
            except UnavailableError as error:
                unavailable.add(str(error))
    for cause in sorted(unavailable):
        logging.getLogger(__name__).warning("%s, so the trials that need it are left out", cause)
    return {name: DetectionScore(**count) for name, count in counts.items()}


def _trials(clip: Clip, coding: str) -> list[tuple[str, Source, str, Condition | None]]:
    """(the condition's name, audio, coding, loss)"""
    speech = partial(_speech, clip)
    return [
        *((name, speech, name, loss) for name in CODINGS for loss in (_COMMON_LOSS, None)),
        *(
            (f"{chain.loss_rate:.0%} of {ms} ms packets", speech, coding, Condition(chain, ms))
            for chain, ms in _OTHER_LOSSES
        ),
        ("lead-in and mute", partial(_muted, clip), coding, None),
        *(("noise gate", partial(_gated, clip), coding, loss) for loss in (_COMMON_LOSS, None)),
        ("espeak-ng", espeak, coding, _COMMON_LOSS),
        *((name, sound, coding, None) for name, sound in SOUNDS.items()),
    ]


def _speech(clip: Clip, rate: int, _: Generator) -> Floats:
    return read_mono(clip.path, rate)


def _gated(clip: Clip, rate: int, rng: Generator) -> Floats:
    return gated(read_mono(clip.path, rate), rate, rng)


def _muted(clip: Clip, rate: int, _: Generator) -> Floats:
    audio = np.pad(read_mono(clip.path, rate), (round(_LEAD_IN_SECONDS * rate), 0))
    audio[len(audio) // 2 :][: round(_MUTE_SECONDS * rate)] = 0
    return audio


def _detected(audio: Pcm, coding: str) -> Flags:
    """For each sample, as it was before the coding."""
    rate, store = CODINGS[coding]
    stored, stored_rate = store(audio, rate)
    (spans,) = detect_gaps([stored[:, None].astype(np.float64)], stored_rate, 1)
    return lost_samples(np.rint(spans * (rate / stored_rate)).astype(np.int64), 0, len(audio))


def _counts(audio: Pcm, coding: str, loss: Condition | None, rng: Generator) -> dict[str, int]:
    if not loss:
        return {"clean_clips": 1, "clean_clips_touched": int(_detected(audio, coding).any())}
    call = loss.call(audio, CODINGS[coding][0], rng)
    flagged = _detected(call.zero_filled, coding)
    power = np.array([np.square(audio[start:stop], dtype=np.float64).mean() for start, stop, _ in call.packets])
    loud = power >= power.max() * _SPEECH_POWER
    gaps = [(first, after) for first, after in spans_of(call.lost) if after < len(call.lost)]
    found = np.array(
        [flagged[call.packets[first][0] : call.packets[after][0]].mean() >= _FOUND_SHARE for first, after in gaps], bool
    )
    in_speech = np.array([loud[first - 1] and loud[after] for first, after in gaps], bool)
    return {
        "gaps": len(gaps),
        "gaps_found": int(found.sum()),
        "speech_gaps": int(in_speech.sum()),
        "speech_gaps_found": int((found & in_speech).sum()),
        "invented_gaps": sum(bool(call.lost_samples[start:stop].mean() < 0.5) for start, stop in spans_of(flagged)),
    }
