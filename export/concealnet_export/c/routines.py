"""The functions that the schedulers in source/ call, put together from the runtime's own arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from math import prod

import numpy as np

from concealnet.dsp.pcm import INT16_SCALE, MODEL_RATE
from concealnet.dsp.resampling import resampler
from concealnet.emotion.cells.layers import SPEECH_THRESHOLD, STEP_SAMPLES
from concealnet.emotion.tracker import SILENCE_RMS
from concealnet.nn.backends import Run, numpy_engine
from concealnet.nn.cell import FRAME_SAMPLES, Shape
from concealnet.nn.folder import ModelFolder
from concealnet.nn.ops import Array
from concealnet.plc.arithmetic import interpolation, joins, levels, rates
from concealnet.plc.cells.interpolator.edges import edge_errors, joined
from concealnet.plc.cells.interpolator.stft import HOP
from concealnet.plc.cells.interpolator.synthesis import BLOCK_SAMPLES, MAX_BLOCKS, SEGMENT_SAMPLES
from concealnet.plc.settings import HISTORY_SAMPLES, StreamSettings, at_rate
from concealnet.plc.synthesizer import Synthesizer

from .lowering import Module
from .tracing import TRACING, Learned, Node, call

ops = TRACING


@dataclass
class Program:
    """A model's compiled functions, and the tables by which its scheduler finds them.

    `routines` and each of `rates` are initialisers of the structs in source/concealer.h or source/emotion.h.
    """

    folder: ModelFolder
    prefix: str
    external_graphs: bool
    module: Module
    sizes: dict[str, int] = field(default_factory=dict)  # macros
    routines: dict[str, str] = field(default_factory=dict)
    rates: list[dict[str, int | str]] = field(default_factory=list)
    graphs: dict[str, list[Shape]] = field(default_factory=dict)  # those in use, with their outputs' shapes

    def graph(self, entry: str) -> Run:
        """Compiles one of the cell's entry points at its first use."""
        spec = self.folder.cell.entries[entry]
        name = f"{self.prefix}_graph_{entry}" if self.external_graphs else f"graph_{entry}"
        if entry not in self.graphs:
            weights = {key: values.view(Learned) for key, values in self.folder.weights().items()}
            function, inputs = partial(spec.function, ops, weights), {k: (1, *v) for k, v in spec.inputs.items()}
            if self.external_graphs:
                self.graphs[entry] = [out.shape for out in function(*(Node("input", (), s) for s in inputs.values()))]
            else:
                self.graphs[entry] = self.module.add(name, function, inputs)
        return call(name, self.graphs[entry])

    def outputs_of(self, entry: str) -> list[Shape]:
        """Without their batch axis."""
        self.graph(entry)
        return [shape[1:] for shape in self.graphs[entry]]

    def routine(self, name: str, function: Callable[..., Sequence[Array]], **floats: int) -> list[int]:
        """Each input is one row of so many floats. Returns the outputs' sizes."""
        self.routines[name] = f"routine_{name}"
        shapes = self.module.add(self.routines[name], function, {key: (1, n) for key, n in floats.items()})
        return list(map(prod, shapes))

    def rate_routine(self, name: str, function: Callable[..., Sequence[Array]], **floats: int) -> None:
        """The same, for the last of `rates`."""
        rate = self.rates[-1]
        rate[name] = compiled = f"{name}_{rate['hertz']}"
        self.module.add(compiled, function, {key: (1, n) for key, n in floats.items()})

    def scratch_floats(self, wanted: Callable[[str], bool] = bool) -> int:
        """The most that any `wanted` routine needs at the last of `rates`."""
        named = [*self.routines.items(), *self.rates[-1].items()]
        return max(self.module.scratch_floats[to] for name, to in named if isinstance(to, str) and wanted(name))


def compiled(folder: ModelFolder, sample_rates: Iterable[int], external_graphs: bool = False) -> Program:
    is_concealer = folder.manifest["kind"] == "concealer"
    prefix = "concealnet" if is_concealer else "concealnet_emotion"
    program = Program(folder, prefix, external_graphs, Module(prefix))
    (_concealer if is_concealer else _emotion)(program, sample_rates)
    return program


def _packed(tensors: Sequence[Array]) -> Array:
    return ops.concat([ops.reshape(tensor, (1, -1)) for tensor in tensors])


def _unpacked(row: Array, shapes: Sequence[Shape]) -> list[Array]:
    stops = accumulate(map(prod, shapes))
    return [ops.reshape(row[:, end - prod(shape) : end], (1, *shape)) for end, shape in zip(stops, shapes, strict=True)]


def _concealer(program: Program, sample_rates: Iterable[int]) -> None:
    folder = program.folder
    settings, entries = StreamSettings(**folder.manifest["stream"]), folder.cell.entries
    if "onset" in entries:
        _onset_predictor(program)
    else:
        _streaming_predictor(program, settings.level_update)

    def limit_and_fade(frame: Array, position: Array, ceiling: Array, gain: Array) -> tuple[Array, Array]:
        frame, gain = levels.limited(ops, frame, ceiling, gain)
        fade = settings.fade[None, : settings.fade_end_samples + 2 * FRAME_SAMPLES]
        return frame * ops.take(fade, position + np.arange(FRAME_SAMPLES, dtype=np.float32)), gain

    def peak_ceiling(real: Array) -> list[Array]:
        if settings.max_overshoot:
            return [levels.peak_ceiling(ops, real, settings.max_overshoot)]
        return [np.full((1, 1), INT16_SCALE)]

    def clip(audio: Array, peak: Array) -> list[Array]:
        return [levels.saturated(ops, levels.clipped(ops, audio, peak))]

    program.routine("limiter_ceiling", lambda history: [levels.limiter_ceiling(ops, history)], history=HISTORY_SAMPLES)
    program.routine("clip", clip, audio=FRAME_SAMPLES, peak=1)
    program.routine("limit_and_fade", limit_and_fade, frame=FRAME_SAMPLES, position=1, ceiling=1, gain=1)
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
        _gap_at_model_rate(program)
    engine = numpy_engine(folder.cell, {})
    for rate in sample_rates:
        synthesizer = Synthesizer(engine, settings, rate)
        program.rates.append({"hertz": rate, "history": synthesizer.history_samples})
        program.rate_routine("peak_ceiling", peak_ceiling, real=synthesizer.history_samples)
        _cross_fade(program, synthesizer.cross_fade)
        if rate != MODEL_RATE:
            _resampling(program, rate, synthesizer.history_samples)
        if schedule := synthesizer.whole_gap_schedule:
            _gap_at_rate(program, rate, synthesizer.history_samples)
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
        return frames * gain, _packed([gain, *state])

    def stride(state: Array) -> tuple[Array, Array]:
        gain, *inputs = _unpacked(state, shapes)
        frames, *changed = program.graph("stride")(*inputs)
        return frames * gain, _packed([gain, *changed])  # The rest stays as it is.

    first, state = program.routine("onset", onset, history=HISTORY_SAMPLES, backward=1)
    later, _ = program.routine("stride", stride, state=state)
    program.sizes |= {"ONSET_SAMPLES": first, "PREDICTED_SAMPLES": later, "STATE_FLOATS": state}


def _streaming_predictor(program: Program, level_update: float) -> None:
    """The state is the running power, and then the cell's."""
    spec = program.folder.cell.entries["step"]
    shapes = [(1,), *(spec.inputs[name] for name in spec.state)]
    floats = sum(map(prod, shapes))

    def step(entry: str, frame: Array, received: Array, packed: Array) -> tuple[Array, Array]:
        power, *before = _unpacked(packed, shapes)
        _, power, state = levels.levelled_step(ops, program.graph(entry), frame, received, power, before, level_update)
        return state[0] * ops.sqrt(power), _packed([power, *state])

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


def _gap_at_model_rate(program: Program) -> None:
    """The plan is all that `gap_plan` returns. The synthesis always has room for the longest gap."""
    shapes = program.outputs_of("gap_plan")
    sides_shape, longest = (1, 2, HISTORY_SAMPLES), MAX_BLOCKS * BLOCK_SAMPLES + HOP

    def plan(sides: Array, lengths: Array) -> list[Array]:
        return [_packed(program.graph("gap_plan")(ops.reshape(sides, sides_shape), lengths))]

    def frames(place: Array, plan: Array, segment: Array) -> list[Array]:
        return [segment + program.graph("gap_frames")(place, *_unpacked(plan, shapes)[:-1])[0]]

    def join(synthesis: Array, sides: Array, gain: Array, length: Array, plan: Array) -> list[Array]:
        sides = ops.reshape(sides, sides_shape)
        errors = edge_errors(ops, synthesis, sides, length)
        (corrections,) = program.graph("gap_join")(errors, _unpacked(plan, shapes)[-1])
        return [interpolation.spliced(ops, joined(ops, synthesis, corrections, length), sides, length) * gain]

    (floats,) = program.routine("gap_plan", plan, sides=prod(sides_shape), lengths=3)
    program.routine("gap_frames", frames, place=2, plan=floats, segment=SEGMENT_SAMPLES)
    program.routine("gap_join", join, synthesis=longest, sides=prod(sides_shape), gain=1, length=1, plan=floats)
    program.sizes |= {"PLAN_FLOATS": floats, "HOP": HOP, "BLOCK_SAMPLES": BLOCK_SAMPLES, "SYNTHESIS_SAMPLES": longest}
    program.sizes["GAP_SCRATCH"] = max(
        program.module.scratch_floats[f"routine_gap_{x}"] for x in ("plan", "frames", "join")
    )


def _gap_at_rate(program: Program, rate: int, history: int) -> None:
    up, margin = resampler(MODEL_RATE, rate), history - at_rate(HISTORY_SAMPLES, rate)

    def sides(past: Array, future: Array) -> list[Array]:
        both = interpolation.sides_at_model_rate(ops, past, future, rate)
        return [both.levelled, both.gain, *[both.margins] * bool(margin)]

    program.rate_routine("gap_sides", sides, past=history, future=history)
    if margin:
        program.rate_routine("gap_ease", lambda *both: [interpolation.eased_in(*both)], edge=margin, predicted=margin)
    if rate > MODEL_RATE:

        def fade_noise(noise: Array, place: Array, side: Array) -> list[Array]:
            return [noise * interpolation.noise_share(ops, up.block_out, place[:, :1], place[:, 1:], side)]

        program.rate_routine("gap_fade_noise", fade_noise, noise=up.block_out, place=2, side=1)
    of_the_rate = program.scratch_floats(lambda name: name == "clip" or name not in program.routines)
    program.rates[-1] |= {"edge": margin, "gap_scratch": of_the_rate}


def _emotion(program: Program, sample_rates: Iterable[int]) -> None:
    spec = program.folder.cell.entries["step"]
    shapes = [spec.inputs[name] for name in spec.state]
    floats = sum(map(prod, shapes))

    def step(audio: Array, packed: Array) -> tuple[Array, Array]:
        """Returns arousal, valence and whether it is speech, as `Tracker` does, and the state."""
        emotion, speech, *state = program.graph("step")(audio, *_unpacked(packed, shapes))
        level = levels.rms_level(ops, audio - ops.sum(audio) * (1 / STEP_SAMPLES))
        is_speech = (speech > SPEECH_THRESHOLD) * (level > SILENCE_RMS)
        return _packed([ops.minimum(ops.maximum(emotion, -1), 1), is_speech]), _packed(state)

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
