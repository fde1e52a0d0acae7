"""Fits a personal profile, and writes it as a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from concealnet.descriptors.extractor import BLOCK_SAMPLES, NARROWBAND_HZ
from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.adaptation import ChannelCompensator, ChannelModel
from concealnet.emotion.cells.layers import DIMENSIONS, prefixed
from concealnet.emotion.cells.profile import EMOTION
from concealnet.emotion.model import EmotionEstimator
from concealnet.emotion.profile import BLOCK_SECONDS, BlockFeatures, Profile
from concealnet.errors import InputError
from concealnet.nn.backends import numpy_engine
from concealnet.nn.cell import Weights
from concealnet.nn.folder import MANIFEST_FILE, ModelFolder, build_cell, open_folder
from concealnet_data.audio.reading import read_mono
from concealnet_data.outputs import check_apart, check_folder_free, new_folder
from concealnet_data.simulation.degrade import Audio
from concealnet_data.tables.features import FEATURE_SUFFIXES, FeatureBlocks, read_features
from concealnet_data.tables.labels import Doubles, Labels, read_labels
from concealnet_data.tables.traces import Flags

from ..graph_tv import denoise, fixed_lag_response
from ..pepm import Pepm, Scaler, fit_pepm, fit_regression, refined
from ..saving import new_manifest, write_weights
from ..sync import MAX_LAG, reaction_lag
from .channels import fit_channel

MIN_LABELLED_SECONDS = 30
HISTORY_STEPS = 160
_MAX_DELAY_STEPS = 25
_LIVE_AGREEMENT = 0.9997  # CCC between the fixed-lag and the offline estimates, which sets the delay
_MISALIGNMENT_STEPS = 150  # how far either way labels are tried
_ALIGNMENT_GAIN = 0.25
_CHANCE_CCC, _CHANCE_SECONDS = 0.5, 200  # the best of all offsets can reach this by chance, and more on shorter labels
_WEAK_CCC = 0.15


@dataclass(frozen=True)
class ProfileSummary:
    """The tuples are (arousal, valence)."""

    labelled_seconds: float
    delay_seconds: float
    reaction_lag_seconds: tuple[float, ...]
    held_out_ccc: tuple[float, ...]
    rank: tuple[int, ...]

    def __str__(self) -> str:
        facts = zip(DIMENSIONS, self.held_out_ccc, self.reaction_lag_seconds, strict=True)
        text = f"Fitted on {self.labelled_seconds:g} s. Readings come {self.delay_seconds:g} s late."
        for name, score, lag in facts:
            text += f"\n{name}: cross-validated CCC {score:.2f}; labels trail the voice by {lag:g} s"
        return text


def audio_features(
    audio: Floats, emotion: ModelFolder | None = None, bandwidth_hz: int = NARROWBAND_HZ
) -> tuple[FeatureBlocks, Flags]:
    """The descriptors of `audio` at 16 kHz, as a profile's stream computes them, and which blocks are speech.

    A profile keeps to the telephone's band, because no compensation brings back what a line has cut off.
    """
    estimator = EmotionEstimator(numpy_engine(emotion.cell, emotion.weights())) if emotion else None
    features = BlockFeatures(bandwidth_hz, estimator)
    blocks = audio[: len(audio) - len(audio) % BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES).astype(np.float32)
    updates = [features.update(block) for block in blocks]
    values = np.array([row for _, row in updates], np.float64).reshape(-1, len(features.names))
    return FeatureBlocks(features.names, values), np.array([speech for speech, _ in updates], bool)


@dataclass(frozen=True)
class ProfileInputs:
    """The features, and how a stream makes the regression's input of them. Imported ones have no `channel`."""

    features: FeatureBlocks
    compensated: Doubles
    channel: ChannelModel | None = None
    emotion: ModelFolder | None = None

    @classmethod
    def of(
        cls, audio: Audio, features: FeatureBlocks, speech: Flags, emotion: ModelFolder | None = None
    ) -> "ProfileInputs":
        """From `audio_features`, which must have found speech."""
        channel = fit_channel(audio, features.values, speech, lambda other: audio_features(other, emotion)[0].values)
        compensated = ChannelCompensator(channel).run(features.values, speech).astype(np.float64)
        return cls(features, compensated, channel, emotion)

    def fit(self, targets: Doubles) -> Pepm:
        return refined(fit_pepm(self.compensated, targets), self.compensated, targets)


def fixed_lag_weights(pepm: Pepm, delay_steps: int) -> Weights:
    """The profile cell's weights. A feature's lag lets its denoiser see that much further ahead, at no added delay."""
    filters = [
        [
            fixed_lag_response(HISTORY_STEPS, *graph, delay_steps + lag)
            for graph, lag in zip(denoiser.graphs, one.lags, strict=True)
        ]
        for denoiser, one in zip(pepm.denoisers, pepm.regressions, strict=True)
    ]
    weights = {
        "mean": pepm.scaler.mean,
        "scale": pepm.scaler.scale,
        "filters": np.transpose(filters),
        "regression.kernel": np.column_stack([one.kernel for one in pepm.regressions]),
        "regression.bias": np.array([one.bias for one in pepm.regressions]),
    }
    return {name: np.ascontiguousarray(values, np.float32) for name, values in weights.items()}


def _live_delay(pepm: Pepm, features: Doubles) -> int:
    """The shortest at which the fixed-lag form follows the offline one."""
    offline = pepm.predict(features)
    scores = np.pad(pepm.scaler(features), ((HISTORY_STEPS - 1, 0), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(scores, HISTORY_STEPS, axis=0)
    for delay in range(_MAX_DELAY_STEPS + 1):
        weights = fixed_lag_weights(pepm, delay)
        live = np.einsum("tfh,hfd->td", windows[delay:], weights["filters"] * weights["regression.kernel"])
        live = (live + weights["regression.bias"]).clip(-1, 1)
        settled = slice(len(offline) // 4, len(live))  # The two forms start differently.
        if min(map(ccc, live[settled].T, offline[settled].T)) >= _LIVE_AGREEMENT:
            break
    return delay


def live_form(pepm: Pepm, inputs: ProfileInputs) -> tuple[dict[str, Any], Weights]:
    """The manifest and the weights of the profile that streams `pepm`."""
    delay, emotion = _live_delay(pepm, inputs.compensated), inputs.emotion
    weights = fixed_lag_weights(pepm, delay)
    config: dict[str, Any] = {"features": inputs.features.names, "history_steps": HISTORY_STEPS, "delay_steps": delay}
    config["imported"] = inputs.channel is None
    if inputs.channel:
        config["channel"] = {name: values.tolist() for name, values in vars(inputs.channel).items()}
        config["bandwidth_hz"] = NARROWBAND_HZ
    if emotion:
        config["emotion"] = {name: emotion.manifest[name] for name in ("cell", "config")}
        weights = {**weights, **prefixed(EMOTION, emotion.weights())}
    training = {
        "data": emotion.manifest["training"]["data"] if emotion else [],
        "feature_means": weights["mean"].tolist(),
        "feature_spreads": weights["scale"].tolist(),
        "graphs": {name: one.graphs for name, one in zip(DIMENSIONS, pepm.denoisers, strict=True)},
        "lag_steps": {name: one.lags.tolist() for name, one in zip(DIMENSIONS, pepm.regressions, strict=True)},
    }
    return new_manifest("profile", config, {}, training), weights


def live_profile(pepm: Pepm, inputs: ProfileInputs) -> Profile:
    """As `fit_profile` would write it, but in memory."""
    manifest, weights = live_form(pepm, inputs)
    return Profile(manifest, numpy_engine(build_cell("profile", manifest["config"]), weights))


def _read_inputs(source: Path, labels: Labels, with_emotion: bool) -> ProfileInputs:
    if source.suffix.lower() in FEATURE_SUFFIXES:
        if with_emotion:
            raise InputError(f"{source} holds features, but the emotion model needs audio")
        features = read_features(source)
        labels.check_fit(len(features.values) * BLOCK_SECONDS, source)
        return ProfileInputs(features, features.values)
    audio, emotion = read_mono(source), open_folder("emotion") if with_emotion else None
    labels.check_fit(len(audio) / MODEL_RATE, source)
    features, speech = audio_features(audio, emotion)
    if not speech.any():
        raise InputError(f"{source} holds no speech" + (" that the emotion model recognizes" if emotion else ""))
    return ProfileInputs.of(audio, features, speech, emotion)


def fit_profile(
    source: Path, labels_path: Path, output: Path, with_emotion: bool = False, force: bool = False
) -> ProfileSummary:
    """`source` is one speaker's recording, or its features as CSV or ARFF.

    `with_emotion` adds the shipped emotion model's readings to the features, and that model to the folder.
    """
    check_folder_free(output, MANIFEST_FILE, force)
    check_apart([output], [source, labels_path])
    labels = read_labels(labels_path)
    inputs = _read_inputs(source, labels, with_emotion)
    targets = labels.blocks(BLOCK_SECONDS, len(inputs.features.values)).mean(axis=1)
    labelled = targets[~np.isnan(targets[:, 0])]
    _check_labelled(labelled, labels_path, source)
    pepm = inputs.fit(targets)
    # Lags are judged before compensation, which is a high-pass filter and so would advance the features.
    scores = Scaler.of(inputs.features.values)(inputs.features.values)
    _check_alignment(pepm, scores, targets, labels_path)

    manifest, weights = live_form(pepm, inputs)
    summary = ProfileSummary(
        _seconds(len(labelled)),
        _seconds(manifest["config"]["delay_steps"]),
        tuple(_seconds(reaction_lag(scores, column)) for column in targets.T),
        tuple(round(one.held_out_ccc, 3) for one in pepm.regressions),
        tuple(one.rank for one in pepm.regressions),
    )
    for name, score in zip(DIMENSIONS, summary.held_out_ccc, strict=True):
        if score < _WEAK_CCC:
            logging.getLogger(__name__).warning(
                "%s hardly follows the voice (CCC %.2f); check that %s labels this recording", name, score, labels_path
            )
    manifest["training"] |= asdict(summary)
    with new_folder(output, MANIFEST_FILE, force) as folder:
        write_weights(folder, manifest, weights)
    return summary


def _seconds(blocks: int) -> float:
    return round(blocks * BLOCK_SECONDS, 1)


def _check_labelled(labelled: Doubles, labels: Path, source: Path) -> None:
    if len(labelled) * BLOCK_SECONDS < MIN_LABELLED_SECONDS:
        raise InputError(
            f"{labels} is too short: it labels {_seconds(len(labelled)):g} s of {source.name}, and a profile needs "
            f"{MIN_LABELLED_SECONDS} s, better 150; its times must be in seconds"
        )
    for name, column in zip(DIMENSIONS, labelled.T, strict=True):
        if np.ptp(column) < 1e-6:
            raise InputError(f"{labels}: {name} is constant at {column[0]:g}, so there is nothing to fit it to")


def _check_alignment(pepm: Pepm, scores: Doubles, targets: Doubles, labels: Path) -> None:
    """Raises if the labels fit far better at an offset that SYNC cannot take up."""
    reach, denoised = min(_MISALIGNMENT_STEPS, len(scores) // 3), denoise(scores, 1, 4)
    offsets: Sequence[int] = range(-reach, max(reach, MAX_LAG) + 1)
    for name, column, fitted in zip(DIMENSIONS, targets.T, pepm.regressions, strict=True):
        offset = reaction_lag(denoised, column, offsets)
        moved = np.pad(column, len(offsets), constant_values=np.nan)[len(offsets) + offset :][: len(column)]
        seconds = np.count_nonzero(~np.isnan(moved)) * BLOCK_SECONDS
        if 0 <= offset <= MAX_LAG or seconds < MIN_LABELLED_SECONDS:
            continue
        better = fit_regression(scores, denoised, moved).held_out_ccc
        by_chance = _CHANCE_CCC * max(_CHANCE_SECONDS / seconds, 1) ** 0.5
        if better >= max(by_chance, fitted.held_out_ccc + _ALIGNMENT_GAIN):
            side = "behind" if offset > 0 else "ahead of"
            raise InputError(
                f"{labels} is misaligned: {name} runs {_seconds(abs(offset)):g} s {side} the voice, where a rater is "
                f"0 to {_seconds(MAX_LAG):g} s behind; count times from the recording's start"
            )
