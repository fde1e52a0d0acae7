"""One speaker's track through each condition and each method: trained on its first half, scored on its second."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.svm import SVR

from concealnet.descriptors.extractor import WIDEBAND_HZ
from concealnet.dsp.concordance import ccc
from concealnet.emotion.adaptation import ChannelCompensator
from concealnet.emotion.profile import BLOCK_SECONDS
from concealnet.errors import InputError
from concealnet.nn.folder import ModelFolder, open_folder
from concealnet_data.audio.reading import read_mono
from concealnet_data.corpora.constructed import constructed_track
from concealnet_data.corpora.ratings import RatedClip, open_rated_corpus
from concealnet_data.simulation.degrade import Audio, Surroundings, add_noise, open_surroundings, reverberate
from concealnet_data.simulation.microphone import phone_response
from concealnet_data.tables.features import FeatureBlocks
from concealnet_data.tables.labels import Doubles, Labels
from concealnet_training.emotion.profile import ProfileInputs, audio_features, live_profile
from concealnet_training.pepm import LagFinder, Pepm, Scaler, fit_pepm, fit_regression
from concealnet_training.sync import Lags, delayed, reaction_lag, sync

RAW = "raw"
SNRS_DB = (12, 9, 6, 3, 0)
TRAINING_SHARES = (0.2, 0.3, 0.4, 0.5)  # of the track; all end where the scored half begins
MIN_TRACK_SECONDS = 150
_MIN_LABELLED_SHARE = 0.7  # of each half
_SMOOTHING_BLOCKS = 5
_NOISE_LOOP_SAMPLES = 150_001


@dataclass(frozen=True)
class Degradation:
    microphone: Audio
    microphone_kind: str
    surroundings: Surroundings

    @classmethod
    def of(cls, microphone: Path | None, noise: Path | None, rooms: Path | None) -> "Degradation":
        response, kind = (read_mono(microphone), "measured") if microphone else (phone_response(), "modelled phone")
        return cls(response, kind, open_surroundings(noise, rooms, "test"))

    def versions(self, audio: Audio, rng: np.random.Generator) -> Iterator[tuple[str, Audio]]:
        """As in the paper's Fig. 1, the phone records everything but the raw track."""
        yield RAW, audio
        yield "phone", reverberate(audio, self.microphone)
        if self.surroundings.rooms:
            yield "room", reverberate(self.surroundings.in_room(audio, rng), self.microphone)
        # As in the paper, one noise lasts the whole track.
        recorded = self.surroundings.noise
        noise = recorded.draw(_NOISE_LOOP_SAMPLES, rng) if recorded else rng.standard_normal(len(audio), np.float32)
        for snr_db in SNRS_DB:
            noisy = add_noise(audio, np.resize(noise, len(audio)), snr_db)
            yield f"noise {snr_db} dB", reverberate(noisy, self.microphone)


@dataclass
class Trial:
    """Every pair is (arousal, valence)."""

    speaker: str
    constructed: bool
    ccc: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # by condition, then method
    lag_seconds: list[float] = field(default_factory=list)  # this and the rest are on the raw track
    delay_seconds: float = 0.0
    by_training_share: list[list[float]] = field(default_factory=list)
    labels: list[list[float]] = field(default_factory=list)  # of the scored half
    estimates: list[list[float]] = field(default_factory=list)


def long_tracks(clips: Iterable[RatedClip], seconds: float) -> list[list[RatedClip]]:
    """Each recording that is labelled over time, and each speaker's rated clips, that last `seconds` or more."""
    groups: defaultdict[object, list[RatedClip]] = defaultdict(list)
    for clip in clips:
        groups[clip.path if isinstance(clip.rating, Labels) else clip.speaker].append(clip)
    return [group for group in groups.values() if sum(clip.seconds for clip in group) >= seconds]


def choose_tracks(data: Path, splits: Sequence[str], most: int | None) -> list[list[RatedClip]]:
    clips = [clip for clip in open_rated_corpus(data).clips if isinstance(clip, RatedClip) and clip.split in splits]
    tracks = long_tracks(clips, MIN_TRACK_SECONDS)[:most]
    if len(tracks) < 2:
        raise InputError(f"{data} needs two speakers with {MIN_TRACK_SECONDS} s of rated speech in {', '.join(splits)}")
    return tracks


def load_track(clips: Sequence[RatedClip], rng: np.random.Generator) -> tuple[Audio, Labels]:
    rating = clips[0].rating
    return (read_mono(clips[0].path), rating) if isinstance(rating, Labels) else constructed_track(clips, rng)


def run_trial(clips: Sequence[RatedClip], degradation: Degradation, with_emotion: bool, seed: Sequence[int]) -> Trial:
    rng = np.random.default_rng(seed)
    audio, labels = load_track(clips, rng)
    trial = Trial(clips[0].speaker, constructed=labels is not clips[0].rating)
    emotion = open_folder("emotion") if with_emotion else None
    for condition, version in degradation.versions(audio, rng):
        features, speech = audio_features(version, bandwidth_hz=WIDEBAND_HZ)
        half = len(speech) // 2
        targets = labels.blocks(BLOCK_SECONDS, len(speech)).mean(axis=1)
        if min(np.isfinite(part[:, 0]).mean() for part in (targets[:half], targets[half:])) < _MIN_LABELLED_SHARE:
            raise InputError(f"{labels.source} leaves too much of its recording unlabelled for this experiment")
        pepm = fit_pepm(features.values[:half], targets[:half])
        estimates = _offline_estimates(pepm, features.values, targets[:half])
        estimates["profile"], estimates["live"], delay_seconds = _profile_estimates(version, targets[:half])
        if emotion:
            estimates["+emotion"] = _profile_estimates(version, targets[:half], emotion)[0]
        trial.ccc[condition] = {name: _score(estimate, targets) for name, estimate in estimates.items()}
        if condition == RAW:
            scores = pepm.scaler(features.values[:half])
            trial.lag_seconds = [reaction_lag(scores, column) * BLOCK_SECONDS for column in targets[:half].T]
            trial.delay_seconds = delay_seconds
            trial.labels, trial.estimates = np.nan_to_num(targets[half:]).tolist(), estimates["SGP"][half:].tolist()
            for share in TRAINING_SHARES:
                part = slice(half - round(2 * share * half), half)
                smaller = fit_pepm(features.values[part], targets[part]) if part.start else pepm
                trial.by_training_share.append(_score(smaller.predict(features.values), targets))
    return trial


def _score(estimates: Doubles, targets: Doubles) -> list[float]:
    rows = (np.arange(len(targets)) >= len(targets) // 2) & ~np.isnan(targets[:, 0])
    return list(map(ccc, estimates[rows].T, targets[rows].T))


def _no_lags(features: Doubles, labels: Doubles) -> Lags:
    return np.zeros(features.shape[1], np.intp)


def _smooth(scores: Doubles) -> Doubles:
    return np.asarray(uniform_filter1d(scores, _SMOOTHING_BLOCKS, axis=0))


def _offline_estimates(pepm: Pepm, features: Doubles, training_targets: Doubles) -> dict[str, Doubles]:
    """S is SYNC, G the graph denoiser, a second S a moving average in its place, and P is PLS regression."""
    scores, estimates = pepm.scaler(features), {}
    training = scores[: len(training_targets)]
    variants: dict[str, tuple[Callable[[Doubles], Doubles], LagFinder]] = {
        "P": (np.copy, _no_lags),
        "GP": (pepm.denoisers[0], _no_lags),
        "SP": (np.copy, sync),
        "SSP": (_smooth, sync),
    }
    for name, (denoiser, find_lags) in variants.items():
        fits = [fit_regression(training, denoiser(training), column, find_lags) for column in training_targets.T]
        estimates[name] = np.column_stack([fit(denoiser(scores)) for fit in fits])
    columns = []
    for regression, column in zip(pepm.regressions, training_targets.T, strict=True):
        seen, whole = (delayed(pepm.denoisers[0](part), regression.lags) for part in (training, scores))
        scaler, rows = Scaler.of(seen), ~np.isnan(column)
        columns.append(SVR(C=1, gamma="auto").fit(scaler(seen)[rows], column[rows]).predict(scaler(whole)))
    return {**estimates, "SGP": pepm.predict(features), "SVR": np.column_stack(columns)}


def _profile_estimates(
    audio: Audio, training_targets: Doubles, emotion: ModelFolder | None = None
) -> tuple[Doubles, Doubles, float]:
    """Runs `profile fit` on the track's start. Returns its offline and live estimates of the whole, and its delay."""
    (features, speech), count = audio_features(audio, emotion), len(training_targets)
    if not speech[:count].any():
        raise InputError("no speech was found in a track's first half")
    inputs = ProfileInputs.of(audio, FeatureBlocks(features.names, features.values[:count]), speech[:count], emotion)
    pepm = inputs.fit(training_targets)
    assert inputs.channel
    compensated = ChannelCompensator(inputs.channel).run(features.values, speech)
    offline, profile = pepm.predict(compensated.astype(np.float64)), live_profile(pepm, inputs)
    return offline, np.asarray(profile.estimate(features.values)), profile.delay_seconds
