"""The emotion objectives' losses, written against `Ops`."""

from dataclasses import dataclass

from concealnet.nn.ops import Array, Ops

from .call_examples import Targets

_TINY = 1e-6


def _total(ops: Ops, x: Array) -> Array:
    """[..., channels] -> [channels]"""
    return ops.sum(ops.transpose(ops.reshape(x, (-1, x.shape[-1])), (1, 0)))[:, 0]


def _mean(ops: Ops, x: Array, weight: Array) -> Array:
    return _total(ops, x * weight) / (_total(ops, weight) + _TINY)


def ccc_loss(ops: Ops, target: Array, estimate: Array, weight: Array) -> Array:
    """1 - CCC over every reading of a batch, [..., 2] with weights [..., 1], averaged over the two dimensions."""
    centred_target, centred_estimate = (x - _mean(ops, x, weight) for x in (target, estimate))
    covariance = _mean(ops, centred_target * centred_estimate, weight)
    squared_error = _mean(ops, (target - estimate) * (target - estimate), weight)
    return 1.0 - ops.sum(covariance / (squared_error + 2.0 * covariance + _TINY))[0]


def _binary_cross_entropy(ops: Ops, target: Array, logit: Array) -> Array:
    return ops.relu(logit) - logit * target + ops.log(1.0 + ops.exp(ops.minimum(logit, -logit)))


def _cross_entropy(ops: Ops, shares: Array, logits: Array) -> Array:
    """Summed over the two halves of the last axis, which are a distribution each."""
    halves = ops.reshape(logits, (*logits.shape[:-1], 2, -1))
    halves = halves - ops.max(halves)
    surprise = ops.log(ops.sum(ops.exp(halves))) - halves
    return ops.sum(shares * ops.reshape(surprise, shares.shape))


def _utterance_means(ops: Ops, x: Array, utterance: Array, weight: Array) -> tuple[Array, Array]:
    """For each step, the mean of `x` over its utterance, and a weight with which each utterance counts once."""
    apart = utterance - ops.transpose(utterance, (0, 2, 1))
    same = ops.relu(1.0 - apart * apart)
    count = same @ weight + _TINY
    return same @ (x * weight) / count, weight / count


@dataclass(frozen=True)
class CallLoss:
    """The weights of the terms. The rest of the CCC loss, beside `mean_share`, is on single readings."""

    mean_share: float = 0.0  # of the CCC loss is on each utterance's mean reading
    opening: float = 0.0  # the added weight of the mean of a call's first utterance
    speech: float = 1.0  # flagging speech
    classes: float = 0.0  # naming the heard and the acted emotion, where a corpus has them
    neutral_bias: float = 0.0  # the square of neutral speech's mean valence, which leaves utterances free to differ

    def __call__(self, ops: Ops, outputs: Array, targets: Targets) -> Array:
        """`outputs` are the cell's network's, [batch, steps, outputs]."""
        means, weight = _utterance_means(
            ops, ops.concat([targets.ratings, outputs]), targets.utterance, targets.is_rated
        )
        weight = weight * (1.0 + self.opening * ops.relu(1.0 - targets.utterance))
        total = (1 - self.mean_share) * ccc_loss(ops, targets.ratings, outputs[..., :2], targets.is_rated)
        total += self.mean_share * ccc_loss(ops, means[..., :2], means[..., 2:4], weight)
        flagging = _binary_cross_entropy(ops, targets.is_speech, outputs[..., 2:3])
        total += self.speech * _mean(ops, flagging, flagging * 0.0 + 1.0)[0]
        if outputs.shape[-1] > 3:
            total += self.classes * _mean(ops, _cross_entropy(ops, targets.emotions, means[..., 5:]), weight)[0]
        neutral, weight = _utterance_means(ops, outputs[..., 1:2], targets.utterance, targets.is_neutral)
        bias = _mean(ops, neutral, weight)[0]
        return total + self.neutral_bias * bias * bias
