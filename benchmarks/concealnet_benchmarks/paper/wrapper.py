"""The paper's concealment as it is written (Eq. 3 to 6): no fades and no limiter, on many recordings at once."""

from collections.abc import Sequence

import numpy as np

from concealnet import Concealer
from concealnet.dsp.pcm import Floats
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.ops import NUMPY, Array
from concealnet.plc.arithmetic.levels import levelled_step
from concealnet_data.tables.traces import Flags

Lossy = tuple[Floats, Flags]  # audio, and one flag for each sample, True where it was lost


def forward(model: Concealer, recordings: Sequence[Lossy]) -> list[Floats]:
    """`model` is an `lstm` cell on the numpy backend, the only one that takes batches."""
    return _concealed(model, "step", recordings)


def backward(model: Concealer, recordings: Sequence[Lossy]) -> list[Floats]:
    mirrored = [(audio[::-1], lost[::-1]) for audio, lost in recordings]
    return [audio[::-1] for audio in _concealed(model, "backward_step", mirrored)]


def averaged(forwards: Sequence[Floats], backwards: Sequence[Floats]) -> list[Floats]:
    """The paper's bidirectional concealment."""
    return [(ahead + back) / 2 for ahead, back in zip(forwards, backwards, strict=True)]


def _concealed(model: Concealer, entry: str, recordings: Sequence[Lossy]) -> list[Floats]:
    """The cell hears audio divided by a running level, which starts at that of all that was received."""
    count, longest = len(recordings), max(len(audio) for audio, _ in recordings)
    audio, mask = np.zeros((2, count, longest + -longest % FRAME_SAMPLES), np.float32)
    for row, (samples, lost) in enumerate(recordings):
        audio[row, : len(lost)], mask[row, : len(lost)] = np.where(lost, 0, samples), ~lost
    power = NUMPY.sum(audio * audio) / np.maximum(NUMPY.sum(mask), 1)
    run, level_update = model.engine.run[entry], model.settings.level_update
    state: Sequence[Array] = [np.repeat(zeros, count, 0) for zeros in model.engine.initial_state(entry)]
    for start in range(0, longest, FRAME_SAMPLES):
        frame, received = audio[:, start : start + FRAME_SAMPLES], mask[:, start : start + FRAME_SAMPLES]
        prediction, power, state = levelled_step(NUMPY, run, frame, received, power, state, level_update)
        frame += prediction * (1 - received)
    return [row[: len(lost)] for row, (_, lost) in zip(audio, recordings, strict=True)]
