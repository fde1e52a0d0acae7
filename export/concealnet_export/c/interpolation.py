"""The routines that source/interpolation.c calls, for a cell with the whole-gap network."""

from math import prod

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.dsp.resampling import resampler
from concealnet.nn.ops import Array
from concealnet.plc.arithmetic import interpolation
from concealnet.plc.cells.interpolator.edges import edge_errors, joined
from concealnet.plc.cells.interpolator.stft import HOP
from concealnet.plc.cells.interpolator.synthesis import BLOCK_SAMPLES, MAX_BLOCKS, SEGMENT_SAMPLES
from concealnet.plc.settings import HISTORY_SAMPLES, at_rate

from .compiler.tracing import TRACING
from .program import Program, packed, unpacked

ops = TRACING


def add_gap_at_model_rate(program: Program) -> None:
    """The plan is all that `gap_plan` returns. Most gaps fit one block, and are spared a join of the longest."""
    shapes = program.outputs_of("gap_plan")
    sides_shape, longest = (1, 2, HISTORY_SAMPLES), MAX_BLOCKS * BLOCK_SAMPLES + HOP

    def plan(sides: Array, lengths: Array) -> list[Array]:
        return [packed(program.graph("gap_plan")(ops.reshape(sides, sides_shape), lengths))]

    def frames(place: Array, plan: Array, segment: Array) -> list[Array]:
        return [segment + program.graph("gap_frames")(place, *unpacked(plan, shapes)[:-1])[0]]

    def join(synthesis: Array, sides: Array, gain: Array, length: Array, plan: Array) -> list[Array]:
        sides = ops.reshape(sides, sides_shape)
        errors = edge_errors(ops, synthesis, sides, length)
        (corrections,) = program.graph("gap_join")(errors, unpacked(plan, shapes)[-1])
        return [interpolation.spliced(ops, joined(ops, synthesis, corrections, length), sides, length) * gain]

    (floats,) = program.routine("gap_plan", plan, sides=prod(sides_shape), lengths=3)
    program.routine("gap_frames", frames, place=2, plan=floats, segment=SEGMENT_SAMPLES)
    for name, samples in (("gap_join_block", SEGMENT_SAMPLES), ("gap_join", longest)):
        program.routine(name, join, synthesis=samples, sides=prod(sides_shape), gain=1, length=1, plan=floats)
    program.sizes |= {"PLAN_FLOATS": floats, "HOP": HOP, "BLOCK_SAMPLES": BLOCK_SAMPLES, "SYNTHESIS_SAMPLES": longest}
    program.sizes["GAP_SCRATCH"] = max(n for name, n in program.module.scratch_floats.items() if "gap_" in name)


def add_gap_at_rate(program: Program, rate: int, history: int) -> None:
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
