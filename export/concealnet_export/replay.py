"""Runs a model in closed loop on real input, to compare graphs with it and to record golden vectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from concealnet.dsp.pcm import MODEL_RATE
from concealnet.emotion.end_to_end import EndToEnd
from concealnet.emotion.model import EmotionModel
from concealnet.emotion.profile import Profile
from concealnet.loading import assemble
from concealnet.nn.backends import Engine
from concealnet.nn.ops import Array
from concealnet.plc.concealer import Concealer, play_through
from concealnet_data.simulation.markov import MarkovLoss

from .golden.stimuli import record_streams
from .golden.streams import as_vectors

_GOLDEN_SAMPLES = MODEL_RATE
_PROFILE_STEPS = 200
_GOLDEN_CALL = 9  # late enough for the state to be far from zero
_KEPT_CALLS = 400


@dataclass(frozen=True)
class Replay:
    """`results` is what the graphs contributed. `golden` is a short stream's inputs and output."""

    results: Mapping[str, Array]
    golden: Mapping[str, Array]

    @property
    def emotion(self) -> Array | None:
        """[readings, 2], from a model that gives any."""
        return self.results.get("emotion", self.results.get("estimates"))


def _lost(audio: Array) -> Array:
    return MarkovLoss(0.5, 0.8).samples(len(audio), 320, np.random.default_rng(0))


def _replay_concealer(model: Concealer, audio: Array) -> Replay:
    lost = _lost(audio)
    live, repaired = play_through(model.stream(), audio, lost), model.repair(audio, lost)
    results = {"live": live[lost], "two-sided": repaired[lost]}
    if "stride" in (run := model.engine.run):  # Ports step a frame at a time, which a stream then never does.
        stepping = replace(model, engine=replace(model.engine, run={**run, "stride": run["step"]}))
        results["stepped"] = play_through(stepping.stream(), audio, lost)[lost]
    if "gap_plan" in run:  # Then only look-ahead merges.
        results["look-ahead"] = play_through(model.stream(lookahead_ms=20), audio, lost)[lost]
    golden = {"audio": audio * ~lost, "lost": lost, "output": live}
    return Replay(results, {name: values[:_GOLDEN_SAMPLES] for name, values in golden.items()})


def _replay_emotion(model: EmotionModel, audio: Array) -> Replay:
    readings, opening = (
        np.array([(one.arousal, one.valence, one.speech) for one in model.track(heard)], np.float32)
        for heard in (audio, audio[:_GOLDEN_SAMPLES])
    )
    return Replay({"emotion": readings[:, :2]}, {"audio": audio[:_GOLDEN_SAMPLES], "readings": opening})


def _replay_profile(model: Profile, audio: Array) -> Replay:
    """Its features are drawn around the speaker's own, which no bundled recording would be."""
    mean, scale = (np.array(model.manifest["training"][name]) for name in ("feature_means", "feature_spreads"))
    features = (mean + scale * np.random.default_rng(0).standard_normal((_PROFILE_STEPS, len(mean)))).astype(np.float32)
    estimates = model.estimate(features)
    results = {"estimates": estimates} | ({} if model.imported else dict(_replay_emotion(model, audio).results))
    return Replay(results, {"features": features, "estimates": estimates})


def _replay_end_to_end(model: EndToEnd, audio: Array) -> Replay:
    lost = _lost(audio)
    concealed, readings = model.run(audio * ~lost, lost)
    opening = {"audio": (audio * ~lost)[:_GOLDEN_SAMPLES], "lost": lost[:_GOLDEN_SAMPLES]}
    golden = dict(zip(("output", "readings"), model.run(**opening), strict=True))
    return Replay({"concealed": concealed[lost], "emotion": readings[:, :2]}, opening | golden)


_REPLAYS: dict[str, Callable[[Any, Array], Replay]] = {
    "concealer": _replay_concealer,
    "emotion": _replay_emotion,
    "profile": _replay_profile,
    "end-to-end": _replay_end_to_end,
}


def replay(manifest: Mapping[str, Any], engine: Engine, speech: Array) -> Replay:
    return _REPLAYS[manifest["kind"]](assemble(manifest, engine), speech)


def recorded_calls(manifest: Mapping[str, Any], engine: Engine, speech: Array) -> dict[str, list[list[Array]]]:
    """The inputs of each entry point's calls in a replay, thinned out evenly if there are many."""
    calls: dict[str, list[list[Array]]] = {name: [] for name in engine.run}

    def record(name: str, *inputs: Array) -> Sequence[Array]:
        calls[name].append([np.array(tensor) for tensor in inputs])
        return engine.run[name](*inputs)

    replay(manifest, replace(engine, run={name: partial(record, name) for name in engine.run}), speech)
    return {name: made[:: len(made) // _KEPT_CALLS + 1] for name, made in calls.items()}


def golden_vectors(manifest: Mapping[str, Any], engine: Engine, speech: Array, played: Replay) -> dict[str, Array]:
    """A short stream as `stream/NAME`, and one call of each entry point as `ENTRY/in/NAME` and `ENTRY/out/NAME`.

    A concealer adds its golden streams. `played` is the replay of `speech` on `engine`.
    """
    vectors = {f"stream/{name}": values for name, values in played.golden.items()}
    if isinstance(model := assemble(manifest, engine), Concealer):
        vectors |= as_vectors(record_streams(model, speech))
    for name, calls in recorded_calls(manifest, engine, speech).items():
        entry, inputs = engine.cell.entries[name], calls[: _GOLDEN_CALL + 1][-1]
        for side, names, tensors in (("in", entry.inputs, inputs), ("out", entry.outputs, engine.run[name](*inputs))):
            vectors |= {f"{name}/{side}/{one}": np.array(tensor) for one, tensor in zip(names, tensors, strict=True)}
    return vectors
