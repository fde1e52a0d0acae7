"""The shipped emotion cell: causal convolutions, a speech detector, and two memories that only speech can change.

Everything before the memories looks back a fixed time, so tones and music leave no trace once they have passed.
"""

from collections.abc import Sequence

import numpy as np

from ...nn.cell import Cell, Weights, dense_shapes
from ...nn.ops import Array, Ops
from .layers import (
    ABOVE_SUBNORMAL,
    MIN_WEIGHT,
    PYRAMID_LAYERS,
    SPEECH_THRESHOLD,
    STEP_FRAMES,
    Dropout,
    causal_convolution,
    dense_rows,
    new_emotion_cell,
    pyramid,
    pyramid_shapes,
    step_moments,
)
from .voice_features import (
    BANDS,
    FRAME_FEATURES,
    HOP,
    WINDOW,
    compressed,
    floored_spectra,
    frame_features,
    harmonic_flux,
    scaled,
)

_FEATURES = FRAME_FEATURES + BANDS + 2  # with the harmonic flux and the dynamics
_FLUX_LAG = 3  # frames
_EARLIER_SAMPLES = WINDOW + (_FLUX_LAG - 1) * HOP

# Levels are natural logarithms of energy, so a unit is 4.3 dB.
_LEVEL_LIMIT = 40.0  # no level lies this far from 0
_PEAK_STEPS, _FLOOR_STEPS = 8, 14
_DYNAMICS_RANGE = 12.0
_BELOW_PEAK_SCALE, _ABOVE_FLOOR_SCALE = (-0.45, 1.5), (0.4, -1.6)
_RELATIVE_LEVEL_RANGE = (0.25, 4.0)

_CONTEXT_STEPS = 4
_DETECTOR_STEPS, _DETECTOR_INPUTS, _DETECTOR_UNITS = 8, 16, 32
_GATE_RAMP = 0.25  # the gate opens over this much probability above the threshold
_SPEAKER_FORGETTING = 1 / 40  # each step of speech; a time constant of 8 s
_SPEAKER_PRIOR_STEPS = 4.0  # shrinks the deviations while little of the speaker is known
_MIN_FORGETTING, _MAX_FORGETTING = 0.06, 0.999  # of the utterance: it fades without a pause too, and has a logarithm
_FORGET_BIAS = -2.0  # so that training starts with a memory of about a second


def front_end(ops: Ops, audio: Array, state: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The last feature is the frame's level, and the only one that gain changes."""
    joined = ops.concat([state[0], audio])
    spectra, roots = floored_spectra(ops, joined)
    timbre_and_pitch, changes, energy = frame_features(ops, spectra[:, _FLUX_LAG - 1 :], roots[:, _FLUX_LAG - 1 :])
    features = [*timbre_and_pitch, *changes, harmonic_flux(ops, roots, _FLUX_LAG), ops.log(energy)]
    return ops.concat(features), [joined[:, -_EARLIER_SAMPLES:]]


def _below_recent_peak(ops: Ops, levels: Array, earlier: Array) -> tuple[Array, Array]:
    """How far `levels` [batch, steps, frames] lie below their peak since `earlier` began: [batch, frames, 1]."""
    batch, kept = earlier.shape
    levels = levels + _LEVEL_LIMIT  # so that a state of zeros holds no peak
    own = ops.max(levels)
    peaks = ops.concat([earlier, ops.reshape(own, (batch, -1))])
    # OpenVINO cannot compile the maximum of a whole concatenation.
    recent = ops.maximum(ops.max(ops.frames(peaks[:, :-1], kept, 1)), own)
    below = ops.minimum(recent - levels, _DYNAMICS_RANGE)
    return ops.reshape(below, (batch, -1, 1)), peaks[:, -kept:]


def _decaying_sums(ops: Ops, x: Array, weight: Array, keep: Array, totals: Array) -> tuple[Array, Array, Array]:
    """sums[t] = keep[t] * sums[t - 1] + weight[t] * x[t], the same sums of the weights alone, and the next `totals`."""
    batch, steps, channels = x.shape
    sums, carried = ops.concat([x * weight, weight]), keep
    if steps > 1:  # Training unrolls the recursion as one product.
        decayed = ops.cumsum(ops.reshape(ops.log(keep), (batch, 1, steps)))
        column = ops.transpose(decayed, (0, 2, 1))
        sums = (ops.exp(ops.minimum(column - decayed, 0.0)) * np.tri(steps, dtype=np.float32)) @ sums
        carried = ops.exp(column)
    sums = sums + ops.reshape(totals, (batch, 1, -1)) * carried
    return sums[..., :channels], sums[..., channels:], ops.reshape(sums[:, -1:], (batch, -1)) + ABOVE_SUBNORMAL


def _detect_speech(ops: Ops, weights: Weights, x: Array, earlier: Array) -> tuple[Array, Array]:
    """The logit of speech. It needs a long context, because a moment of music can sound like a vowel."""
    context, earlier = causal_convolution(
        ops, weights, "detector", dense_rows(ops, weights, "detector.input", x), earlier
    )
    return dense_rows(ops, weights, "speech.output", ops.concat([x, ops.relu(context)])), earlier


def _deviation_from_speaker(ops: Ops, x: Array, level: Array, gate: Array, totals: Array) -> tuple[Array, Array]:
    """`x` and `level`, less their means over the speech so far."""
    values = ops.concat([x, level])
    sums, count, totals = _decaying_sums(ops, values, gate, 1.0 - gate * _SPEAKER_FORGETTING, totals)
    deviation = (values * count - sums) / (count + _SPEAKER_PRIOR_STEPS)
    return ops.concat([deviation[..., :-1], compressed(ops, deviation[..., -1:], *_RELATIVE_LEVEL_RANGE)]), totals


def _utterance_mean(ops: Ops, x: Array, controls: Array, gate: Array, totals: Array) -> tuple[Array, Array]:
    """A weighted mean of `x`, and how much speech it covers. `controls` are the logits of weight and forgetting."""
    weight, forget = ops.sigmoid(controls[..., :1]), ops.sigmoid(controls[..., 1:] + _FORGET_BIAS)
    keep = 1.0 - gate * scaled(forget, _MAX_FORGETTING - _MIN_FORGETTING, _MIN_FORGETTING)
    sums, count, totals = _decaying_sums(ops, x, gate * weight, keep, totals)
    return ops.concat([sums / (count + MIN_WEIGHT), ops.tanh(count * 0.5)]), totals


def network(
    ops: Ops, weights: Weights, features: Array, state: Sequence[Array], dropout: Dropout
) -> tuple[Array, list[Array]]:
    peaks, floors, context, detector, speaker, utterance = state[PYRAMID_LAYERS:]
    levels = ops.reshape(features[..., -1:], (features.shape[0], -1, STEP_FRAMES))
    below_peak, peaks = _below_recent_peak(ops, levels, peaks)
    above_floor, floors = _below_recent_peak(ops, 0.0 - levels, floors)
    frames = ops.concat(
        [features[..., :-1], scaled(below_peak, *_BELOW_PEAK_SCALE), scaled(above_floor, *_ABOVE_FLOOR_SCALE)]
    )

    x, next_state = pyramid(ops, weights, frames, state, dropout)
    residual, context = causal_convolution(ops, weights, "context", x, context)
    x = ops.relu(x + residual)
    speech, detector = _detect_speech(ops, weights, x, detector)
    gate = ops.minimum(ops.relu(ops.sigmoid(speech) - SPEECH_THRESHOLD) * (1 / _GATE_RAMP), 1.0)
    controls, x = dense_rows(ops, weights, "controls.output", x), dropout(x)

    deviation, speaker = _deviation_from_speaker(ops, x, ops.max(levels), gate, speaker)
    summary, utterance = _utterance_mean(
        ops, ops.concat([x, deviation, step_moments(ops, frames)]), controls, gate, utterance
    )
    hidden = ops.relu(dense_rows(ops, weights, "dense", ops.concat([x, summary])))
    outputs = dense_rows(ops, weights, "output", hidden)
    next_state += [peaks, floors, context, detector, speaker, utterance]
    return ops.concat([outputs[..., :2], speech, outputs[..., 2:]]), next_state


def build(channels: Sequence[int], dense_units: int, classes: int = 0) -> Cell:
    """`classes` is the number of extra outputs for training."""
    weights, state = pyramid_shapes(_FEATURES, channels)
    units = channels[-1]
    pooled = 2 * units + 1 + 2 * _FEATURES
    weights |= dense_shapes("context", _CONTEXT_STEPS * units, units)
    weights |= dense_shapes("detector.input", units, _DETECTOR_INPUTS)
    weights |= dense_shapes("detector", _DETECTOR_STEPS * _DETECTOR_INPUTS, _DETECTOR_UNITS)
    weights |= dense_shapes("speech.output", units + _DETECTOR_UNITS, 1)
    weights |= dense_shapes("controls.output", units, 2)
    weights |= dense_shapes("dense", units + pooled + 1, dense_units)
    weights |= dense_shapes("output", dense_units, 2 + classes)
    state |= {
        "peaks": (_PEAK_STEPS - 1,),
        "floors": (_FLOOR_STEPS - 1,),
        "context": ((_CONTEXT_STEPS - 1) * units,),
        "detector": ((_DETECTOR_STEPS - 1) * _DETECTOR_INPUTS,),
        "speaker": (units + 2,),
        "utterance": (pooled + 1,),
    }
    return new_emotion_cell(weights, front_end, network, {"samples": (_EARLIER_SAMPLES,)}, state)
