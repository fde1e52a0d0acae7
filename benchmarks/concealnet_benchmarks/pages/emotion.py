"""Arousal and valence of one call's takes, as SVG paths."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

import concealnet
from concealnet.emotion.cells.layers import DIMENSIONS

from ..call import Call, Pcm
from .listening import WIDTH, svg_path


@dataclass(frozen=True)
class Curve:
    title: str
    dimension: str
    original: str
    line: str
    error: float  # the mean distance from the original's readings of speech


def emotion_curves(call: Call, takes: Mapping[str, Pcm]) -> list[Curve]:
    """Empty if the original has no speech."""
    model = concealnet.load("emotion")
    original = model.track(call.audio, call.sample_rate)
    spoken = [index for index, reading in enumerate(original) if reading.speech]
    x = np.array([original[index].time for index in spoken]) * call.sample_rate / len(call.audio) * WIDTH
    heard, curves = {title: model.track(audio, call.sample_rate) for title, audio in takes.items()}, []
    for name in DIMENSIONS if spoken else ():
        for title, readings in heard.items():
            before, after = (
                np.array([getattr(some[index], name) for index in spoken]) for some in (original, readings)
            )
            error = float(np.abs(after - before).mean())
            curves.append(Curve(title, name, svg_path(x, before), svg_path(x, after), error))
    return curves
