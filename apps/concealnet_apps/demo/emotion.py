"""Arousal and valence of one call's takes, as SVG paths."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import concealnet
from concealnet.dsp.pcm import MODEL_RATE, Samples
from concealnet.emotion.cells.layers import DIMENSIONS

from .listening import WIDTH, svg_path


@dataclass(frozen=True)
class Curve:
    title: str
    dimension: str
    original: str
    line: str
    error: float  # the mean distance from the original's readings of speech


def emotion_curves(sent: Samples, takes: Mapping[str, Samples]) -> list[Curve]:
    """For 16 kHz audio. Empty if the original has no speech."""
    model = concealnet.load("emotion")
    original = model.track(sent)
    spoken = [index for index, reading in enumerate(original) if reading.speech]
    x = np.array([original[index].time for index in spoken]) * MODEL_RATE / len(sent) * WIDTH
    tracked, curves = {title: model.track(audio) for title, audio in takes.items()}, []
    for name in DIMENSIONS if spoken else ():
        for title, readings in tracked.items():
            before, after = (
                np.array([getattr(some[index], name) for index in spoken]) for some in (original, readings)
            )
            error = float(np.abs(after - before).mean())
            curves.append(Curve(title, name, svg_path(x, before), svg_path(x, after), error))
    return curves
