"""How well gaps are found without a trace, and whether anything else is taken for one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from concealnet.dsp.pcm import INT16_SCALE, Pcm, store_as_pcm
from concealnet.plc.repairer import runs
from concealnet.rtp.codecs import g711
from concealnet_apps.repair.dropouts import with_dropouts
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.corpus import Clip
from concealnet_data.simulation.markov import MarkovLoss

_LOSS = MarkovLoss(0.5, 0.9)
_PACKETS_A_SECOND = 50
_SPEECH_POWER = 1e-3  # a gap is inside speech if the packets on both sides are within 30 dB of the clip's loudest
_MUTE_SECONDS, _LEAD_IN_SECONDS = 0.5, 0.2
CODINGS: dict[str, tuple[int, Callable[[Pcm], Pcm]]] = {
    "16-bit, 16 kHz": (16000, lambda audio: audio),
    "16-bit, 48 kHz": (48000, lambda audio: audio),
    "mu-law, 8 kHz": (8000, lambda audio: g711.decode_ulaw(g711.encode_ulaw(audio))),
    "A-law, 8 kHz": (8000, lambda audio: g711.decode_alaw(g711.encode_alaw(audio))),
}


@dataclass(frozen=True)
class DetectionScore:
    clips: int
    gaps: int
    gaps_found: int
    speech_gaps: int
    speech_gaps_found: int
    clean_clips_touched: int
    muted_clips_touched: int  # each has a silent lead-in, and a mute in its middle


def score_detection(clips: Sequence[Clip], seed: int) -> dict[str, DetectionScore]:
    """By coding. Packets of 20 ms are zeroed by a Markov chain before the audio is coded."""
    rng = np.random.default_rng(seed)
    counts = {name: Counter[str]() for name in CODINGS}
    for clip in tqdm(clips, unit=" clips", leave=False, disable=None):
        for name, (rate, code) in CODINGS.items():
            floats = read_mono(clip.path, rate)
            audio = np.empty(len(floats), np.int16)
            store_as_pcm(floats, audio)
            counts[name].update(_counts(audio, rate, code, rng))
    return {name: DetectionScore(**count) for name, count in counts.items()}


def _counts(audio: Pcm, rate: int, code: Callable[[Pcm], Pcm], rng: np.random.Generator) -> dict[str, int]:
    def detected(samples: Pcm) -> NDArray[np.bool_]:
        blocks = with_dropouts([code(samples)[:, None] / INT16_SCALE], rate)
        return np.concatenate([block.lost[:, 0] for block in blocks])

    packet = rate // _PACKETS_A_SECOND
    packets = audio[: len(audio) // packet * packet].reshape(-1, packet)
    power, lost = np.square(packets, dtype=np.float64).mean(axis=1), _LOSS.packets(len(packets), rng)
    found = detected((packets * ~lost[:, None]).ravel()).reshape(-1, packet)
    gaps = [(start, stop) for start, stop, is_lost in runs(lost) if is_lost and stop < len(lost)]
    loud = power >= power.max(initial=0) * _SPEECH_POWER
    in_speech = [(start, stop) for start, stop in gaps if loud[start - 1] and loud[stop]]

    muted = np.concatenate([np.zeros(round(_LEAD_IN_SECONDS * rate), np.int16), audio])
    muted[len(muted) // 2 :][: round(_MUTE_SECONDS * rate)] = 0
    return {
        "clips": 1,
        "gaps": len(gaps),
        "gaps_found": sum(bool(found[start:stop].all()) for start, stop in gaps),
        "speech_gaps": len(in_speech),
        "speech_gaps_found": sum(bool(found[start:stop].all()) for start, stop in in_speech),
        "clean_clips_touched": int(detected(audio).any()),
        "muted_clips_touched": int(detected(muted).any()),
    }
