"""The routines that source/emotion.c calls."""

from collections.abc import Iterable
from functools import partial
from math import prod

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.dsp.resampling import resampler
from concealnet.emotion.cells.layers import SPEECH_THRESHOLD, STEP_SAMPLES
from concealnet.emotion.tracker import SILENCE_RMS
from concealnet.nn.ops import Array
from concealnet.plc.arithmetic import levels

from .compiler.tracing import TRACING
from .program import Program, packed, unpacked

ops = TRACING


def add_tracker(program: Program, sample_rates: Iterable[int]) -> None:
    spec = program.folder.cell.entries["step"]
    shapes = [spec.inputs[name] for name in spec.state]
    floats = sum(map(prod, shapes))

    def step(audio: Array, row: Array) -> tuple[Array, Array]:
        """Returns arousal, valence and whether it is speech, as `Tracker` does, and the state."""
        emotion, speech, *state = program.graph("step")(audio, *unpacked(row, shapes))
        level = levels.rms_level(ops, audio - ops.sum(audio) * (1 / STEP_SAMPLES))
        is_speech = (speech > SPEECH_THRESHOLD) * (level > SILENCE_RMS)
        return packed([ops.minimum(ops.maximum(emotion, -1), 1), is_speech]), packed(state)

    program.routine("step", step, audio=STEP_SAMPLES, state=floats)
    program.sizes |= {"STEP_SAMPLES": STEP_SAMPLES, "STATE_FLOATS": floats}
    for rate in sample_rates:
        samples = STEP_SAMPLES * rate // MODEL_RATE
        program.rates.append({"hertz": rate, "step": samples})
        if rate != MODEL_RATE:
            down = resampler(rate, MODEL_RATE)
            program.rates[-1]["kept"] = 2 * down.margin
            convert = partial(lambda down, audio: [ops.polyphase(audio, down.matrix, down.block_in)], down)
            program.rate_routine("to_model_rate", convert, audio=samples + 2 * down.margin)
        program.rates[-1]["scratch"] = program.scratch_floats()
