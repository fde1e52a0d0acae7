"""How far level, line, noise and rooms move a personal profile's mean reading."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from concealnet.emotion.model import mean_of_speech
from concealnet.emotion.profile import BLOCK_SECONDS
from concealnet_data.corpora.ratings import RatedClip
from concealnet_training.emotion.profile import ProfileInputs, audio_features, live_profile

from ..graph_tv.trials import load_track, long_tracks
from .damage import CLEAN, Damage

_MIN_TRACK_SECONDS = 60
_FITTED_SHARE = 2 / 3


def profile_moves(clips: Sequence[RatedClip], damages: Mapping[str, Damage], seed: int) -> dict[str, list[float]]:
    """For each condition and speaker, the larger move of the two dimensions.

    A profile is fitted on the start of a track, and hears only the rest. If it withholds all of its readings, it counts
    as moved by 1.
    """
    moves = defaultdict(list)
    for index, own in enumerate(long_tracks(clips, _MIN_TRACK_SECONDS)):
        rng = np.random.default_rng([seed, index])
        audio, labels = load_track(own, rng)
        fitted, unseen = np.split(audio, [round(_FITTED_SHARE * len(audio))])
        features, speech = audio_features(fitted)
        if not speech.any():
            continue
        inputs = ProfileInputs.of(fitted, features, speech)
        profile = live_profile(inputs.fit(labels.blocks(BLOCK_SECONDS, len(speech)).mean(axis=1)), inputs)
        means = {name: mean_of_speech(profile.track(damage(unseen, rng))) for name, damage in damages.items()}
        clean = means.pop(CLEAN)
        for name, mean in means.items():
            moves[name].append(float(np.abs(np.subtract(mean, clean)).max()) if mean and clean else 1.0)
    return dict(moves)
