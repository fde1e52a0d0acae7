"""A model that conceals lost audio, live or offline."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..dsp.pcm import MODEL_RATE, Samples, check_rate
from ..errors import InputError, ModelError
from ..nn.backends.native import NativeGraphs
from ..nn.model import Model
from .arithmetic.rates import prepare_tables
from .interpolation import MAX_GAP_SAMPLES
from .native import NativeStream
from .repairer import Repairer
from .settings import HISTORY_SAMPLES, StreamSettings, at_rate
from .stream import Stream
from .synthesizer import Synthesizer

MAX_LOOKAHEAD_MS = 100


@dataclass(frozen=True, eq=False)
class Concealer(Model):
    settings: StreamSettings = field(init=False, repr=False)

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "settings", StreamSettings(**self.manifest["stream"]))
        except (TypeError, ValueError) as error:
            raise ModelError(f"the manifest's stream settings are wrong: {error}") from None

    def stream(self, sample_rate: int = MODEL_RATE, lookahead_ms: float = 0) -> Stream:
        """A new call. With `lookahead_ms`, the output is that much late, and gaps are concealed from both sides."""
        sample_rate = check_rate(sample_rate)
        if isinstance(lookahead_ms, bool) or not isinstance(lookahead_ms, int | float | np.integer | np.floating):
            raise TypeError(f"lookahead_ms must be a number, not {type(lookahead_ms).__name__}")
        if not 0 <= lookahead_ms <= MAX_LOOKAHEAD_MS:
            raise InputError(f"lookahead_ms must be from 0 to {MAX_LOOKAHEAD_MS}, not {lookahead_ms}")
        delay, graphs = round(float(lookahead_ms) * sample_rate / 1000), self.engine.run
        if not delay and isinstance(graphs, NativeGraphs) and graphs.stream_settings == self.manifest["stream"]:
            return NativeStream(graphs.library, sample_rate)
        prepare_tables(sample_rate)
        return Stream(Synthesizer(self.engine, self.settings, sample_rate), sample_rate, delay)

    def repair(self, audio: Samples, lost: NDArray[np.bool_], sample_rate: int = MODEL_RATE) -> Samples:
        """Conceals a whole recording from both sides. `lost` has one bool a sample, True where it was lost."""
        return self.repairer(sample_rate).whole(audio, lost)

    def repairer(self, sample_rate: int = MODEL_RATE) -> Repairer:
        """What `repair` does, for a recording that comes in blocks."""
        if "gap_plan" not in self.engine.run:
            return Repairer(self.stream(sample_rate, MAX_LOOKAHEAD_MS))
        stream = self.stream(sample_rate)
        return Repairer(stream, *(at_rate(n, stream.sample_rate) for n in (MAX_GAP_SAMPLES, HISTORY_SAMPLES)))


def play_through(stream: Stream, audio: Samples, lost: NDArray[np.bool_]) -> Samples:
    """Runs a recording through a new `stream`, and returns the output with its delay taken out."""
    return Repairer(stream).whole(audio, lost)
