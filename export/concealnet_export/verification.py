"""Compares graphs with the trained model, in closed loop."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from concealnet.dsp.agreement import agreement_db
from concealnet.errors import ConcealNetError
from concealnet.loading import assemble
from concealnet.nn.backends import Engine, graph_engine, graph_name, numpy_engine
from concealnet.nn.folder import ModelFolder
from concealnet.nn.ops import Array
from concealnet_data.audio.reading import bundled_speech

from .bounds import Fidelity, within_bounds
from .replay import golden_vectors, recorded_calls, replay

# One pitch cycle chosen differently, for which a rounding error is enough, can bring a replay down to 25 dB.
MIN_AGREEMENT_DB = {"float32": 40.0, "float16": 40.0, "int8": 15.0, "full-int8": 15.0, "16x8": 20.0}
_LOSSLESS_DB = 80.0


class ExportError(ConcealNetError):
    """A graph disagrees with the model that it was made from."""


class Verifier:
    """Agreement is always that on the bundled clip. Calls and losses are those on `speech`."""

    def __init__(self, source: ModelFolder, speech: Array) -> None:
        self._manifest, self._speech, self._clip = source.manifest, speech, bundled_speech()
        self._trained = numpy_engine(source.cell, source.weights())
        self._reference = replay(self._manifest, self._trained, self._clip)

    def golden_vectors(self) -> dict[str, Array]:
        return golden_vectors(self._manifest, self._trained, self._clip, self._reference)

    def calls(self) -> dict[str, list[list[Array]]]:
        return recorded_calls(self._manifest, self._trained, self._speech)

    def agrees(self, backend: str, precision: str, graphs: Mapping[str, bytes]) -> bool:
        engine = graph_engine(self._trained.cell, backend, precision, graphs)
        return self._agreement_db(engine) >= MIN_AGREEMENT_DB[precision]

    def loses_little(self, backend: str, precision: str, graphs: Mapping[str, bytes]) -> bool:
        """At most half of each bound, because so short a check can miss as much again."""
        losses = self._losses(graph_engine(self._trained.cell, backend, precision, graphs))
        return within_bounds({name: 2 * loss for name, loss in losses.items()})

    def verify(self, backend: str, precision: str, graphs: Mapping[str, bytes]) -> dict[str, Any]:
        """Raises if the graphs disagree. Returns what the manifest says of how well they do."""
        engine = graph_engine(self._trained.cell, backend, precision, graphs)
        agreement = self._agreement_db(engine)
        if agreement < MIN_AGREEMENT_DB[precision]:
            raise ExportError(
                f"the {graph_name(backend, precision)} graph disagrees with the trained model in closed loop "
                f"({agreement:.1f} dB, below {MIN_AGREEMENT_DB[precision]:.0f} dB), so nothing was written"
            )
        losses = self._losses(engine) if agreement < _LOSSLESS_DB else {}
        return {
            "agreement_db": round(agreement, 1),
            "loss": {name: round(loss, 4) for name, loss in losses.items()},
            "within_bounds": within_bounds(losses),
        }

    def _agreement_db(self, engine: Engine) -> float:
        try:
            results = replay(self._manifest, engine, self._clip).results
        except RuntimeError:  # How LiteRT reports an index that has left its table.
            return -math.inf
        return min(agreement_db([expected], [results[name]]) for name, expected in self._reference.results.items())

    def _losses(self, engine: Engine) -> dict[str, float]:
        return self._float_fidelity.losses(self._fidelity(engine))

    @cached_property
    def _float_fidelity(self) -> Fidelity:
        return self._fidelity(self._trained)

    def _fidelity(self, engine: Engine) -> Fidelity:
        emotion = None if self._reference.emotion is None else replay(self._manifest, engine, self._speech).emotion
        return Fidelity.of(assemble(self._manifest, engine), self._speech, emotion)
