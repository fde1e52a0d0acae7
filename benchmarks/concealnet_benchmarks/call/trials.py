"""Plays calls through each receiver, on the same packets, and scores them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from concealnet.dsp.pcm import Pcm, as_float32
from concealnet.errors import InputError
from concealnet.loading import load_as
from concealnet.plc.concealer import Concealer
from concealnet.rtp import Receiver
from concealnet_data.audio.reading import read_mono, resample
from concealnet_data.progress import tqdm

from ..harness.call import Call, as_pcm
from ..harness.clips import Passage
from ..harness.machine import fresh_processes
from ..harness.metrics import MAX_SECONDS, METRICS
from ..peers.neteq import play_neteq
from .alignment import delays_seconds
from .networks import NETWORKS, TICK_SECONDS, Ticks
from .senders import PACKET_MS, SENDERS, Sender

OURS, NETEQ, DELAY = "ConcealNet", "NetEQ", "delay_ms"
SETTLING_SECONDS = 3  # not scored: both receivers are still learning the network
CALL_SECONDS = SETTLING_SECONDS + MAX_SECONDS


@dataclass(frozen=True)
class Plan:
    codecs: tuple[str, ...]
    networks: tuple[str, ...]
    metrics: tuple[str, ...]
    model: str = "default"
    seed: int = 0
    neteq: Path | None = None  # its driver


@dataclass(frozen=True)
class Trial:
    speaker: str  # the call's first
    codec: str
    network: str
    receiver: str
    scores: dict[str, float]


def group_into_calls(passages: Sequence[Passage], count: int) -> list[list[Passage]]:
    """Each call is one speaker's passages, followed by the next speaker's where those are too short."""
    speakers = {speaker: rank for rank, speaker in enumerate(dict.fromkeys(each.speaker for each in passages))}
    calls: list[list[Passage]] = [[]]
    for passage in sorted(passages, key=lambda each: speakers[each.speaker]):
        if sum(each.seconds for each in calls[-1]) < CALL_SECONDS:
            calls[-1].append(passage)
        elif passage.speaker != calls[-1][-1].speaker:
            calls.append([passage])
    calls = [call for call in calls if sum(each.seconds for each in call) >= CALL_SECONDS]
    if not calls:
        raise InputError(f"a call takes {CALL_SECONDS} s of speech, and there is less than that to score")
    return calls[:count]


def run_trials(plan: Plan, calls: Sequence[Sequence[Passage]], jobs: int | None) -> list[Trial]:
    with fresh_processes(jobs) as pool:
        results = pool.map(partial(score_call, plan), range(len(calls)), calls)
        return [trial for call in tqdm(results, "Calls", len(calls), leave=False, disable=None) for trial in call]


def score_call(plan: Plan, number: int, passages: Sequence[Passage]) -> list[Trial]:
    trials = []
    for codec in plan.codecs:
        sender = SENDERS[codec]
        audio = call_audio(passages, sender.sample_rate)
        datagrams = sender.datagrams(audio)
        for network in plan.networks:
            ticks = carry(datagrams, network, plan.seed, number)
            played = {OURS: through_receiver(_concealer(plan.model), sender, ticks)}
            if plan.neteq:
                played[NETEQ] = through_neteq(plan.neteq, sender, ticks)
            for receiver, heard in played.items():
                scores = score(audio, heard, sender.sample_rate, plan.metrics)
                trials.append(Trial(passages[0].speaker, codec, network, receiver, scores))
    return trials


def call_audio(passages: Sequence[Passage], sample_rate: int) -> Pcm:
    parts = [read_mono(each.path, sample_rate, each.start_seconds, each.seconds) for each in passages]
    return as_pcm(np.resize(np.concatenate(parts), CALL_SECONDS * sample_rate))


def carry(datagrams: Sequence[bytes], network: str, seed: int, number: int) -> Ticks:
    """Every codec meets the same losses and delays."""
    rng = np.random.default_rng([seed, number, list(NETWORKS).index(network)])
    return NETWORKS[network].carry(datagrams, PACKET_MS / 1000, rng)


def through_receiver(model: Concealer, sender: Sender, ticks: Ticks) -> Pcm:
    rate = sender.sdp.decoded_rate
    receiver, played = Receiver(model, rate, {sender.sdp.payload_type: sender.new_codec()}), []
    for datagrams in ticks:
        for datagram in datagrams:
            receiver.push(datagram)
        played.append(receiver.pull(round(TICK_SECONDS * rate)))
    return _at_scored_rate(np.concatenate(played), sender)


def through_neteq(program: Path, sender: Sender, ticks: Ticks) -> Pcm:
    return _at_scored_rate(play_neteq(program, sender.sdp, ticks), sender)


def _at_scored_rate(played: Pcm, sender: Sender) -> Pcm:
    """NetEQ plays Opus only at 48 kHz. So does our receiver here, because resampling alone moves PLCMOS."""
    rate = sender.sdp.decoded_rate
    return played if rate == sender.sample_rate else as_pcm(resample(as_float32(played), rate, sender.sample_rate))


def score(sent: Pcm, played: Pcm, sample_rate: int, metrics: Sequence[str]) -> dict[str, float]:
    """The metrics hear what was played from the scored speech's first word to its last."""
    sent, played = sent[SETTLING_SECONDS * sample_rate :], played[SETTLING_SECONDS * sample_rate :]
    delays = delays_seconds(sent, played, sample_rate)
    if not len(delays):
        return dict.fromkeys((*metrics, DELAY), math.nan)
    heard = played[round(delays[0] * sample_rate) : len(sent) + round(delays[-1] * sample_rate)]
    call = Call(sent, sample_rate, PACKET_MS, np.zeros(0, bool))
    return {**{name: METRICS[name].score(call, heard) for name in metrics}, DELAY: 1000 * float(delays.mean())}


@cache
def _concealer(model: str) -> Concealer:
    return load_as(Concealer, model, "auto")
