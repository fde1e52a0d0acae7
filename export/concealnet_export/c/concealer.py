"""The routines that source/concealer.c and its helpers call, put together from the stream's own arithmetic."""

from collections.abc import Iterable
from functools import partial
from math import prod

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE, MODEL_RATE
from concealnet.dsp.resampling import resampler
from concealnet.nn.backends import numpy_engine
from concealnet.nn.cell import FRAME_SAMPLES
from concealnet.nn.ops import Array
from concealnet.plc.arithmetic import joins, levels, rates
from concealnet.plc.settings import HISTORY_SAMPLES, StreamSettings
from concealnet.plc.synthesizer import Synthesizer

from .compiler.tracing import TRACING
from .interpolation import add_gap_at_model_rate, add_gap_at_rate
from .program import Program, packed, unpacked

ops = TRACING


def add_concealer(program: Program, sample_rates: Iterable[int]) -> None:
    folder = program.folder
    settings, entries = StreamSettings(**folder.manifest["stream"]), folder.cell.entries
    if "onset" in entries:
        _onset_predictor(program)
    else:
        _streaming_predictor(program, settings.level_update)

    def limit_and_fade(frame: Array, position: Array, ceiling: Array, gain: Array) -> tuple[Array, Array]:
        frame, gain = levels.limited(ops, frame, ceiling, gain)
        places = position + np.arange(FRAME_SAMPLES, dtype=np.float32)
        fade = ops.take(settings.fade[None, : settings.fade_end_samples + 2 * FRAME_SAMPLES], places)
        return levels.saturated(ops, frame) * fade, gain

    def peak_ceiling(real: Array) -> list[Array]:
        if settings.max_overshoot:
            return [levels.peak_ceiling(ops, real, settings.max_overshoot)]
        return [np.full((1, 1), INT16_SCALE)]

    def clip(audio: Array, peak: Array) -> list[Array]:
        return [levels.saturated(ops, levels.clipped(ops, audio, peak))]

    program.routine("limiter_ceiling", lambda history: [levels.limiter_ceiling(ops, history)], history=HISTORY_SAMPLES)
    program.routine("clip", clip, audio=FRAME_SAMPLES, peak=1)
    program.routine("limit_and_fade", limit_and_fade, frame=FRAME_SAMPLES, position=1, ceiling=1, gain=1)
    program.common += program.module.scratch_floats
    program.sizes |= {
        "HAS_ONSET": int("onset" in entries),
        "HAS_INTERPOLATOR": int("gap_plan" in entries),
        "MODEL_RATE": MODEL_RATE,
        "FRAME_SAMPLES": FRAME_SAMPLES,
        "HISTORY_SAMPLES": HISTORY_SAMPLES,
        "FADE_END_SAMPLES": settings.fade_end_samples,
        "NOISE_BLOCKS": rates.NOISE_BLOCKS,
    }
    if "gap_plan" in entries:
        add_gap_at_model_rate(program)
    engine = numpy_engine(folder.cell, {})
    for rate in sorted(sample_rates, reverse=True):  # A lower rate's noise tables are a stretch of a higher one's.
        synthesizer = Synthesizer(engine, settings, rate)
        program.rates.append({"hertz": rate, "history": synthesizer.history_samples})
        program.rate_routine("peak_ceiling", peak_ceiling, real=synthesizer.history_samples)
        _cross_fade(program, synthesizer.cross_fade)
        if rate != MODEL_RATE:
            _resampling(program, rate, synthesizer.history_samples)
        if schedule := synthesizer.whole_gap_schedule:
            add_gap_at_rate(program, rate, synthesizer.history_samples)
        else:
            schedule = synthesizer.schedule
            _merge(program, rate, synthesizer)
        program.rates[-1] |= {
            "merge_window": schedule.merge_window,
            "least_gap": schedule.blend,
            "least_future": schedule.least_future,
            "scratch": program.scratch_floats(lambda name: not name.startswith("gap_")),
        }


def _onset_predictor(program: Program) -> None:
    """The state is the gain that scales frames back, and then what `stride` takes."""
    shapes = [(1,), *program.folder.cell.entries["stride"].inputs.values()]

    def onset(history: Array, backward: Array) -> tuple[Array, Array]:
        history, gain = levels.levelled(ops, history)
        frames, *state = program.graph("onset")(history, backward)
        return frames * gain, packed([gain, *state])

    def stride(state: Array) -> tuple[Array, Array]:
        gain, *inputs = unpacked(state, shapes)
        frames, *changed = program.graph("stride")(*inputs)
        return frames * gain, packed([gain, *changed])  # The rest stays as it is.

    first, state = program.routine("onset", onset, history=HISTORY_SAMPLES, backward=1)
    later, _ = program.routine("stride", stride, state=state)
    program.sizes |= {"ONSET_SAMPLES": first, "PREDICTED_SAMPLES": later, "STATE_FLOATS": state}


def _streaming_predictor(program: Program, level_update: float) -> None:
    """The state is the running power, and then the cell's."""
    spec = program.folder.cell.entries["step"]
    shapes = [(1,), *(spec.inputs[name] for name in spec.state)]
    floats = sum(map(prod, shapes))

    def step(entry: str, frame: Array, received: Array, row: Array) -> tuple[Array, Array]:
        power, *before = unpacked(row, shapes)
        _, power, state = levels.levelled_step(ops, program.graph(entry), frame, received, power, before, level_update)
        return state[0] * ops.sqrt(power), packed([power, *state])

    for entry in ("step", "backward_step"):
        program.routine(entry, partial(step, entry), frame=FRAME_SAMPLES, received=FRAME_SAMPLES, state=floats)
    program.sizes |= {"PREDICTED_SAMPLES": FRAME_SAMPLES, "STATE_FLOATS": floats}


def _cross_fade(program: Program, ramp: Array) -> None:
    def cross_fade(tail: Array, received: Array) -> list[Array]:
        return [levels.saturated(ops, joins.cross_faded(tail, received, ramp))]

    program.rates[-1]["overlap"] = len(ramp)
    program.rate_routine("cross_fade", cross_fade, tail=len(ramp), received=len(ramp))


def _resampling(program: Program, rate: int, history: int) -> None:
    up = resampler(MODEL_RATE, rate)
    padded = up.block_in + 2 * up.margin
    program.rates[-1] |= {"block": up.block_out, "low_block": up.block_in, "margin": up.margin}
    program.rate_routine("to_model_rate", lambda x: [rates.history_at_model_rate(ops, x, rate)], history=history)
    program.rate_routine("to_stream_rate", lambda x: [rates.block_at_stream_rate(ops, x, rate)], padded=padded)
    if rate > MODEL_RATE:
        high_band = partial(rates.high_band, ops, sample_rate=rate)
        program.rate_routine("high_band", high_band, history=history, low_history=HISTORY_SAMPLES)
        inputs = {"block": up.block_out, "padded": padded, "noise": up.block_out, "treble_level": 1, "gain": 1}
        program.rate_routine("add_high_band", partial(rates.with_high_band, ops), **inputs)


def _merge(program: Program, rate: int, synthesizer: Synthesizer) -> None:
    schedule, samples = synthesizer.schedule, synthesizer.merge_samples
    window, graph = schedule.merge_window, "merge" in program.folder.cell.entries

    def merge(playing: Array, beyond: Array, backward: Array, future: Array, lengths: Array) -> list[Array]:
        signals = joins.merge_input(ops, playing, ops.concat([playing, beyond]), backward, future)
        estimate = joins.merged(ops, program.graph("merge") if graph else None, signals, lengths, rate)
        return [joins.blended(ops, playing, estimate, lengths[:, 1:2], rate)]

    beyond = samples - window
    program.rates[-1]["beyond"] = beyond
    program.rate_routine("merge", merge, playing=window, beyond=beyond, backward=window, future=beyond, lengths=3)
