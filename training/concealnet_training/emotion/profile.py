"""Fits a personal profile, and writes it as a model folder."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from concealnet.descriptors.extractor import BLOCK_SAMPLES
from concealnet.dsp.concordance import ccc
from concealnet.dsp.pcm import MODEL_RATE, Floats
from concealnet.emotion.cells.layers import DIMENSIONS, prefixed
from concealnet.emotion.cells.profile import EMOTION
from concealnet.emotion.model import EmotionEstimator
from concealnet.emotion.profile import BLOCK_SECONDS, BlockFeatures
from concealnet.errors import InputError
from concealnet.nn.backends import numpy_engine
from concealnet.nn.cell import Weights
from concealnet.nn.folder import MANIFEST_FILE, ModelFolder, open_folder
from concealnet_data.audio.reading import read_mono
from concealnet_data.outputs import check_apart, check_folder_free, new_folder
from concealnet_data.tables.features import FEATURE_SUFFIXES, FeatureBlocks, read_features
from concealnet_data.tables.labels import Doubles, read_labels

from ..graph_tv import denoise, fixed_lag_response
from ..pepm import Pepm, fit_pepm, fit_regression, refined
from ..saving import new_manifest, write_weights
from ..sync import MAX_LAG, reaction_lag

MIN_LABELLED_SECONDS = 30
HISTORY_STEPS = 160
_MAX_DELAY_STEPS = 25
_LIVE_AGREEMENT = 0.9997  # CCC between the fixed-lag and the offline estimates, which sets the delay
_MISALIGNMENT_STEPS = 150  # how far either way labels are tried
_ALIGNED_CCC, _ALIGNMENT_GAIN = 0.5, 0.25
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
        lines = [
            f"{name}: cross-validated CCC {score:.2f}; labels trail the voice by {lag:g} s"
            for name, score, lag in facts
        ]
        return "\n".join(
            [f"Fitted on {self.labelled_seconds:g} s. Readings come {self.delay_seconds:g} s late.", *lines]
        )


def audio_features(audio: Floats, emotion: ModelFolder | None = None) -> tuple[FeatureBlocks, int]:
    """What a profile's stream computes from `audio` at 16 kHz, and how many of the blocks are speech."""
    features = BlockFeatures(EmotionEstimator(numpy_engine(emotion.cell, emotion.weights())) if emotion else None)
    blocks = audio[: len(audio) - len(audio) % BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)
    updates = [features.update(block) for block in blocks]
    values = np.array([row for _, row in updates], np.float64).reshape(-1, len(features.names))
    return FeatureBlocks(features.names, values), sum(speech for speech, _ in updates)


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


def live_form(pepm: Pepm, features: FeatureBlocks, imported: bool = False) -> tuple[dict[str, Any], Weights]:
    """The profile cell's configuration and weights, at the shortest delay at which it follows the offline form."""
    offline = pepm.predict(features.values)
    scores = np.pad(pepm.scaler(features.values), ((HISTORY_STEPS - 1, 0), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(scores, HISTORY_STEPS, axis=0)
    for delay in range(_MAX_DELAY_STEPS + 1):
        weights = fixed_lag_weights(pepm, delay)
        live = np.einsum("tfh,hfd->td", windows[delay:], weights["filters"] * weights["regression.kernel"])
        live = (live + weights["regression.bias"]).clip(-1, 1)
        settled = slice(len(offline) // 4, len(live))  # The two forms start differently.
        if min(map(ccc, live[settled].T, offline[settled].T)) >= _LIVE_AGREEMENT:
            break
    config = {"features": features.names, "history_steps": HISTORY_STEPS, "delay_steps": delay, "imported": imported}
    return config, weights


def fit_profile(
    source: Path, labels_path: Path, output: Path, with_emotion: bool = False, force: bool = False
) -> ProfileSummary:
    """`source` is one speaker's recording, or its features as CSV or ARFF.

    `with_emotion` adds the shipped emotion model's readings to the features, and that model to the folder.
    """
    check_folder_free(output, MANIFEST_FILE, force)
    check_apart([output], [source, labels_path])
    labels, imported = read_labels(labels_path), source.suffix.lower() in FEATURE_SUFFIXES
    if imported and with_emotion:
        raise InputError(f"{source} holds features, but the emotion model needs audio")
    emotion = open_folder("emotion") if with_emotion else None
    if imported:
        features = read_features(source)
        labels.check_fit(len(features.values) * BLOCK_SECONDS, source)
    else:
        audio = read_mono(source)
        labels.check_fit(len(audio) / MODEL_RATE, source)
        features, spoken = audio_features(audio, emotion)
        if not spoken:
            raise InputError(f"{source} holds no speech")
    targets = labels.blocks(BLOCK_SECONDS, len(features.values)).mean(axis=1)
    labelled = targets[~np.isnan(targets[:, 0])]
    _check_labelled(labelled, labels_path, source)
    pepm = refined(fit_pepm(features.values, targets), features.values, targets)
    scores = pepm.scaler(features.values)
    _check_alignment(pepm, scores, targets, labels_path)

    config, weights = live_form(pepm, features, imported)
    if emotion:
        config["emotion"] = {name: emotion.manifest[name] for name in ("cell", "config")}
        weights = {**weights, **prefixed(EMOTION, emotion.weights())}
    summary = ProfileSummary(
        _seconds(len(labelled)),
        _seconds(config["delay_steps"]),
        tuple(_seconds(reaction_lag(scores, column)) for column in targets.T),
        tuple(round(one.held_out_ccc, 3) for one in pepm.regressions),
        tuple(one.rank for one in pepm.regressions),
    )
    for name, score in zip(DIMENSIONS, summary.held_out_ccc, strict=True):
        if score < _WEAK_CCC:
            logging.getLogger(__name__).warning(
                "%s hardly follows the voice (CCC %.2f); check that %s labels this recording", name, score, labels_path
            )
    training = {
        **asdict(summary),
        "data": emotion.manifest["training"]["data"] if emotion else [],
        "feature_means": pepm.scaler.mean.astype(np.float32).tolist(),
        "feature_spreads": pepm.scaler.scale.astype(np.float32).tolist(),
        "graphs": {name: one.graphs for name, one in zip(DIMENSIONS, pepm.denoisers, strict=True)},
        "lag_steps": {name: one.lags.tolist() for name, one in zip(DIMENSIONS, pepm.regressions, strict=True)},
    }
    with new_folder(output, MANIFEST_FILE, force) as folder:
        write_weights(folder, new_manifest("profile", config, {}, training), weights)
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
        if 0 <= offset <= MAX_LAG or np.count_nonzero(~np.isnan(moved)) * BLOCK_SECONDS < MIN_LABELLED_SECONDS:
            continue
        better = fit_regression(scores, denoised, moved).held_out_ccc
        if better >= max(_ALIGNED_CCC, fitted.held_out_ccc + _ALIGNMENT_GAIN):
            side = "behind" if offset > 0 else "ahead of"
            raise InputError(
                f"{labels} is misaligned: {name} runs {_seconds(abs(offset)):g} s {side} the voice, where a rater is "
                f"0 to {_seconds(MAX_LAG):g} s behind; count times from the recording's start"
            )
